"""Each kind of input, mutated and truncated, ends in a result or in a message."""

import gzip
import os
import subprocess
import sys
from pathlib import Path

import anndata
import hdf5storage
import numpy as np
import pandas as pd
import scipy.io
from file_support import save, save_hdf5, save_mesh, store
from scipy import sparse

SEEDS = 40


def save_samples():
    """A file of each kind, with the selectors of its geometry and values."""
    rng = np.random.default_rng(0)
    points, values, weights = rng.random((9, 2)), rng.random((9, 2)), sparse.csr_matrix(np.eye(9, k=1))
    table = pd.DataFrame({"id": list("abcdefghi"), "x": points[:, 0], "y": points[:, 1], "t": values[:, 0]}).round(2)
    table.to_csv("a.csv", index=False)
    table.assign(label=["oak", "", "elm"] * 3).to_csv("b.csv", sep=";", decimal=",", encoding="utf-16")
    table.set_index("id").to_hdf("pandas.h5", key="frame")
    save("a.csv.gz", gzip.compress(Path("a.csv").read_bytes(), mtime=0))
    save("edges.txt", "".join(f"{end} {(end + 1) % 9} {{'weight': 2}}\n" for end in range(9)))
    np.savetxt("a.xyz", points, "%.3f", header="x y")
    np.save("a.npy", points)
    np.savez("a.npz", points=points, values=values)
    sparse.save_npz("sparse.npz", weights, compressed=False)
    scipy.io.mmwrite("a.mtx", weights)
    scipy.io.savemat("a.mat", {"P": points, "W": weights, "label": np.array([["a"], ["b"], [""]] * 3, dtype=object)})
    hdf5storage.savemat("b.mat", {"P": points, "v": values}, store_python_metadata=False)
    save_hdf5("a.h5", points=points, values=values)
    store("result.h5", values, list("abcdefghi"))
    anndata.AnnData(sparse.csr_matrix(values), obsp={"connectivities": weights}).write_h5ad("a.h5ad")
    save_mesh("a.ply", side=3)
    save_mesh("text.ply", side=3, text=True)
    whole = ["a.csv.gz", "a.xyz", "a.npy", "a.npz", "sparse.npz", "a.mtx", "a.h5", "pandas.h5"]
    return [(name, "", "") for name in whole] + [
        ("a.csv", "x,y", "t*"),
        ("b.csv", "", "label"),
        ("edges.txt", "", "3"),
        ("a.mat", "W", "P"),
        ("a.mat", "P", "label"),
        ("b.mat", "P", "v"),
        ("result.h5", "estimate", ""),
        ("a.h5ad", "obsp/connectivities", "X"),
        ("a.ply", "", "red"),
        ("text.ply", "", "red"),
    ]


def test_damage_that_hangs_hdf5_or_crashes_scipy_is_refused(tool):
    heap = bytearray(Path(store("result.h5", np.ones(3))).read_bytes())
    heap[heap.index(b"GCOL") + 25] = 8  # the size of the first text
    scipy.io.savemat("a.mat", {"P": np.ones((3, 2))})
    matlab = bytearray(Path("a.mat").read_bytes())
    matlab[176] = 0  # the type of the numbers
    for name in (save("heap.h5", bytes(heap)), save("type.mat", bytes(matlab))):
        assert f"{name} is damaged" in tool.refuses("build-graph", name, "-o", "graph.h5")


def test_no_mutation_crashes_a_reader():
    cases = [part for case in save_samples() for part in case]
    command = [sys.executable, Path(__file__).with_name("mutants.py"), "0", str(SEEDS), *cases]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
    assert (done.returncode, done.stderr) == (0, ""), done.stdout.splitlines()[-1]
    assert len(done.stdout.splitlines()) == SEEDS * len(cases) // 3
