"""Wall time of whole processes: `classify` beside GraphLearning, and growing trees beside building the graph.

`python tests/benchmarks/classification.py [classify|trees]` runs one part, or both.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import graphlearning
import h5py
import numpy as np
import scipy.sparse as sp

TIGHTFRAME = Path(sys.executable).with_name("tightframe")
RIVAL = Path(__file__).resolve().with_name("graphlearning_job.py")
POINTS, DIMENSIONS, CLASSES = 70_000, 50, 10


def seconds(folder, *command, repeats=1):
    """The shortest of the runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run(command, cwd=folder, check=True)
        times.append(time.perf_counter() - start)
    return min(times)


def write(path, **datasets):
    with h5py.File(path, "w") as file:
        file.update(datasets)


def clusters(truth, rng):
    """Overlapping Gaussians. The graph mixes fast, so the rival's iterations end early."""
    return 0.6 * rng.normal(size=(CLASSES, DIMENSIONS))[truth] + rng.normal(size=(POINTS, DIMENSIONS))


def manifolds(truth, rng):
    """Overlapping clusters in five dimensions, bent into fifty."""
    latent = 2 * rng.normal(size=(CLASSES, 5))[truth] + rng.normal(size=(POINTS, 5))
    return np.sin(latent @ rng.normal(size=(5, DIMENSIONS)) / 5) + 0.02 * rng.normal(size=(POINTS, DIMENSIONS))


def rival_graph(frame_path, points, k=10):
    """GraphLearning's default weights on the same exact neighbours, which spares a second search."""
    with h5py.File(frame_path) as file:
        columns, starts = file["adjacency/indices"][...], file["adjacency/indptr"][...]
    rows = np.repeat(np.arange(POINTS), np.diff(starts))
    lengths = np.linalg.norm(points[rows] - points[columns], axis=1)
    nearest = np.lexsort([lengths, rows])[starts[:-1, None] + np.arange(k)]
    found, distances = np.c_[np.arange(POINTS), columns[nearest]], np.c_[np.zeros(POINTS), lengths[nearest]]
    return graphlearning.weightmatrix.knn(None, k, knn_data=(found, distances))


def time_classify(folder):
    print("| Data | Labels | `classify` | Laplace learning | Poisson learning | Times faster |\n" + "|---" * 6 + "|")
    for make in (clusters, manifolds):
        rng = np.random.default_rng(0)
        truth = np.arange(POINTS) % CLASSES
        write(folder / "points.h5", points=(points := make(truth, rng).astype(np.float32)))
        seconds(folder, TIGHTFRAME, "build-frame", "points.h5", "--frame", "haar", "-qo", "frame.h5")
        sp.save_npz(folder / "graph.npz", rival_graph(folder / "frame.h5", points), compressed=False)
        commands = [
            [TIGHTFRAME, "classify", "frame.h5", "labels.h5", "-qo"],
            *([sys.executable, RIVAL, method, "graph.npz", "labels.h5"] for method in ("laplace", "poisson")),
        ]
        for count in (100, 1000):
            write(folder / "labels.h5", labels=np.where(np.arange(POINTS) < count, truth, np.nan))
            times, cells = [], []
            for command in commands:
                times.append(seconds(folder, *command, "result.h5", repeats=2))
                with h5py.File(folder / "result.h5") as file:
                    cells.append(f"{times[-1]:.2f} s, {np.mean((file['estimate'][...] != truth)[count:]):.1%} wrong")
            print(f"| {make.__name__} | {count} | {' | '.join(cells)} | {min(times[1:]) / times[0]:.1f} |", flush=True)


def time_trees(folder):
    print("| Points | `build-graph` | `build-frame --frame haar`, from the points | Ratio |\n" + "|---" * 4 + "|")
    for n in (100_000, 1_000_000):
        write(folder / "points.h5", points=np.random.default_rng(0).random((n, 3)))
        graph = seconds(folder, TIGHTFRAME, "build-graph", "points.h5", "-qo", "graph.h5", repeats=2)
        trees = seconds(folder, TIGHTFRAME, "build-frame", "points.h5", "--frame", "haar", "-qo", "frame.h5")
        print(f"| {n:,} | {graph:.2f} s | {trees:.2f} s | {trees / graph:.1f} |", flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["classify", "trees"]:
        with tempfile.TemporaryDirectory() as folder:
            {"classify": time_classify, "trees": time_trees}[part](Path(folder))
        print()
