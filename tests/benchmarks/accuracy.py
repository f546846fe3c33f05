"""The default denoiser beside tuned rivals: `python tests/benchmarks/accuracy.py [options for denoise]`."""

import subprocess
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np
import scipy.sparse as sp
from accuracy_cases import cases
from rivals import best_errors

DRAWS = 6


def denoise(case, noisy, *options):
    """The true and the estimated mean squared error, and the mean σ."""
    with tempfile.TemporaryDirectory() as folder:
        geometry = Path(folder, "points.npy" if case.adjacency is None else "adjacency.npz")
        np.save(geometry, case.points) if case.adjacency is None else sp.save_npz(geometry, case.adjacency)
        np.save(values := Path(folder, "values.npy"), noisy)
        program, result = Path(sys.executable).with_name("tightframe"), Path(folder, "result.h5")
        subprocess.run(
            [program, "denoise", geometry, values, "--separate", "-qo", result, *options, *sys.argv[1:]], check=True
        )
        with h5py.File(result) as file:
            error = np.mean((file["estimate"][...] - case.truth[:, None]) ** 2)
            return error, file["risk"][...].mean(), file["sigma"][...].mean()


def main():
    print("| Case | Low-pass | Wavelets | Total variation | `--sigma 1` | Its SURE | No options | σ found | Ratio |")
    print("|---" * 9 + "|")
    ratios = []
    for number, case in enumerate(cases()):
        noisy = case.truth[:, None] + np.random.default_rng(number).normal(size=(len(case.truth), DRAWS))
        rivals = best_errors(case, noisy).values()
        (told, sure, _), (alone, _, sigma) = denoise(case, noisy, "--sigma", "1"), denoise(case, noisy)
        ratios.append(np.array([told, alone]) / min(rivals))
        errors = " | ".join(f"{error:.3f}" for error in (*rivals, told, sure, alone))
        print(f"| {case.name} | {errors} | {sigma:.2f} | {ratios[-1][1]:.2f} |", flush=True)
    told, alone = np.exp(np.log(ratios).mean(axis=0))
    print(f"\nGeometric mean of the ratio to the best rival: {alone:.2f} with no options, {told:.2f} with --sigma 1")


if __name__ == "__main__":
    main()
