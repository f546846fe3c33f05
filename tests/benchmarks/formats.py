"""What each file format adds to a job, with pandas as the yardstick for CSV.

    python tests/benchmarks/formats.py [--rows 1000000] [--repeats 3]

Each figure is the best wall time of a whole process that does what `denoise` does with its files, and no estimating:
it starts, reads three coordinates and one signal, and writes the signal. So the difference from the HDF5 job is what
the format adds to any job, and is not lost in the noise of seconds of computing.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import scipy.io
from plyfile import PlyData, PlyElement
from scipy import sparse

JOB = """
import os, sys
from tightframe_cli.files.inputs import match_rows, open_columns, read_geometry
from tightframe_cli.files.model import ResultBlock, ResultHeader
from tightframe_cli.files.results import output_format, write_result
from tightframe_cli.files.sources import open_source
from tightframe_cli.options import InputOptions

with open_source(sys.argv[1]) as first, open_source(sys.argv[2]) as second:
    rows = read_geometry(first, InputOptions(), second).rows
    with open_columns(second, "values", InputOptions(), rows) as columns:
        columns, _ = match_rows(rows, columns)
        header = ResultHeader(columns.rows, 1, {}, "", columns.names, columns.flat)
        blocks = [ResultBlock(columns.read(slice(0, 1)))]
        write_result(sys.argv[3], output_format(sys.argv[3], None), header, blocks, second)
os._exit(0)
"""
PANDAS = """
import time, numpy
start = time.perf_counter()
import pandas
imported = time.perf_counter()
table = pandas.read_csv("a.csv")
read = time.perf_counter()
table[["v"]].to_csv("pandas.csv", index=False)
print(imported - start, read - imported, time.perf_counter() - read)
"""
JOBS = {
    "HDF5 to HDF5": ("a.h5", "a.h5", "r.h5"),
    "CSV to HDF5": ("a.csv::x,y,z", "a.csv::v", "r.h5"),
    "CSV with text ids to HDF5": ("ids.csv::x,y,z", "ids.csv::v", "r.h5"),
    "edge list (3 edges a row) to HDF5": ("edges.csv", "a.h5", "r.h5"),
    "Matrix Market (3 edges a row) to HDF5": ("a.mtx", "a.h5", "r.h5"),
    "MATLAB to HDF5": ("a.mat::P", "a.mat::v", "r.h5"),
    "HDF5 to CSV": ("a.h5", "a.h5", "r.csv"),
    ".npz to .npy": ("a.npz", "a.npz", "r.npy"),
    "AnnData to AnnData": ("a.h5ad::obsm/X_pca", "a.h5ad::X", "r.h5ad"),
    "PLY (2 faces a row) to PLY": ("a.ply", "a.ply::v", "r.ply"),
}


def save_inputs(count):
    rng = np.random.default_rng(0)
    points, values = rng.random((count, 3)), rng.normal(size=count)
    with h5py.File("a.h5", "w") as file:
        file.update({"points": points, "values": values})
    np.savez("a.npz", points=points, values=values)
    scipy.io.savemat("a.mat", {"P": points, "v": values})
    table = pd.DataFrame(np.column_stack([points, values]), columns=list("xyzv"))
    table.to_csv("a.csv", index=False)
    lines = Path("a.csv").read_text().splitlines()
    Path("ids.csv").write_text("".join(f"{f'S{row}' if row else 'id'},{line}\n" for row, line in enumerate(lines)))
    ends = np.repeat(np.arange(count), 3), rng.integers(count, size=3 * count)
    pd.DataFrame({"source": ends[0], "target": ends[1]}).to_csv("edges.csv", index=False)
    scipy.io.mmwrite("a.mtx", sparse.coo_array((np.ones(3 * count), ends), shape=(count, count)))
    anndata.AnnData(sparse.csr_matrix(values[:, None]), obsm={"X_pca": points}).write_h5ad("a.h5ad")

    faces = np.zeros(2 * count, [("length", "u1"), ("corners", "<i4", 3)])
    faces["length"], faces["corners"] = 3, rng.integers(count, size=(2 * count, 3))
    vertices = PlyElement.describe(table.to_records(index=False), "vertex")
    header = PlyData([vertices], byte_order="<").header.removesuffix("end_header")
    header += f"element face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n"
    Path("a.ply").write_bytes(header.encode() + vertices.data.tobytes() + faces.tobytes())


def run(script, *arguments):
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", script, *arguments], check=True, stdout=subprocess.PIPE)
    return time.perf_counter() - start, done.stdout


def measure(count, repeats):
    """Seconds for each job, and for pandas to be imported, to read and to write."""
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        save_inputs(count)
        seconds = {name: min(run(JOB, *files)[0] for _ in range(repeats)) for name, files in JOBS.items()}
        pandas = np.min([[float(part) for part in run(PANDAS)[1].split()] for _ in range(repeats)], axis=0)
        os.chdir("..")
    return seconds, pandas


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    asked = parser.parse_args()
    small, _ = measure(500, asked.repeats)
    large, (importing, reading, writing) = measure(asked.rows, asked.repeats)
    print(f"| Files | 500 rows | {asked.rows:,} rows |\n|---|---|---|")
    for name in JOBS:
        print(f"| {name} | {small[name]:.2f} s | {large[name]:.2f} s |")
    adds_in, adds_out = (large[name] - large["HDF5 to HDF5"] for name in ("CSV to HDF5", "HDF5 to CSV"))
    print(
        f"\nReading CSV adds {adds_in:.2f} s: {adds_in / reading:.2f} times pandas.read_csv ({reading:.2f} s), and "
        f"{adds_in / (importing + reading):.2f} times that with the import of pandas ({importing:.2f} s).\n"
        f"Writing CSV adds {adds_out:.2f} s: {adds_out / writing:.2f} times DataFrame.to_csv ({writing:.2f} s)."
    )


if __name__ == "__main__":
    main()
