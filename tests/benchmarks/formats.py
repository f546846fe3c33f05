"""What each file format adds to a job, with pandas as the yardstick for CSV.

The timed process does what `denoise` does with its files, and no estimating: it starts, reads three coordinates and one
signal, and writes the signal. So what a format adds is not lost in the noise of seconds of computing.
"""

from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import scipy.io
from plyfile import PlyData, PlyElement
from scipy import sparse
from timing import header, python, row, write

JOB = """
import os, sys
from tightframe_cli.io.inputs import match_rows, open_columns, read_geometry
from tightframe_cli.io.model import ResultBlock, ResultHeader
from tightframe_cli.io.results import output_format, write_result
from tightframe_cli.io.sources import open_inputs
from tightframe_cli.io.options import InputOptions

with open_inputs(*sys.argv[1:3]) as (first, second):
    rows = read_geometry(first, InputOptions(), second).rows
    with open_columns(second, "values", InputOptions(), rows) as columns:
        columns, _ = match_rows(rows, columns)
        kept = {name: getattr(columns, name) for name in ("names", "flat", "layout", "taken")}
        header = ResultHeader(columns.rows, columns.count, {}, "", **kept)
        blocks = [ResultBlock(columns.read(slice(0, columns.count)))]
        write_result(sys.argv[3], output_format(sys.argv[3], None), header, blocks, second)
os._exit(0)
"""
PIVOT = """
import os, time, pandas
start = time.perf_counter()
pandas.read_csv("long.csv", parse_dates=["time"]).pivot(index="station", columns="time", values="v")
print(time.perf_counter() - start, file=open("pivot.txt", "a"))
"""
PANDAS = """
import time, numpy
start = time.perf_counter()
import pandas
imported = time.perf_counter()
table = pandas.read_csv("a.csv")
read = time.perf_counter()
table[["v"]].to_csv("pandas.csv", index=False)
print(imported - start, read - imported, time.perf_counter() - read, file=open("seconds.txt", "a"))
"""
JOBS = {
    "HDF5 to HDF5": ("a.h5", "a.h5", "r.h5"),
    "CSV to HDF5": ("a.csv::x,y,z", "a.csv::v", "r.h5"),
    "CSV with text ids to HDF5": ("ids.csv::x,y,z", "ids.csv::v", "r.h5"),
    "edge list (3 edges a row) to HDF5": ("edges.csv", "a.h5", "r.h5"),
    "Matrix Market (3 edges a row) to HDF5": ("a.mtx", "a.h5", "r.h5"),
    "MATLAB to HDF5": ("a.mat::P", "a.mat::v", "r.h5"),
    "long CSV (100 stations) to HDF5": ("stations.csv", "long.csv", "r.h5"),
    "long CSV to long CSV": ("stations.csv", "long.csv", "r.csv"),
    "Parquet to Parquet": ("a.parquet::x,y,z", "a.parquet::v", "r.parquet"),
    "HDF5 to CSV": ("a.h5", "a.h5", "r.csv"),
    ".npz to .npy": ("a.npz", "a.npz", "r.npy"),
    "AnnData to AnnData": ("a.h5ad::obsm/X_pca", "a.h5ad::X", "r.h5ad"),
    "PLY (2 faces a row) to PLY": ("a.ply", "a.ply::v", "r.ply"),
}


def save_inputs(count):
    rng = np.random.default_rng(0)
    points, values = rng.random((count, 3)), rng.normal(size=count)
    write("a.h5", points=points, values=values)
    np.savez("a.npz", points=points, values=values)
    scipy.io.savemat("a.mat", {"P": points, "v": values})
    table = pd.DataFrame(np.column_stack([points, values]), columns=list("xyzv"))
    table.to_csv("a.csv", index=False)
    table.to_parquet("a.parquet")
    stations = table[["x", "y"]][:100].assign(station=[f"S{number}" for number in range(100)])
    stations.to_csv("stations.csv", index=False)
    times = pd.DataFrame({"time": pd.date_range("2020", periods=count // 100, freq="h")})
    stations[["station"]].merge(times, how="cross").assign(v=values.round(2)).to_csv("long.csv", index=False)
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


def of_formats():
    seconds = {name: [] for name in JOBS}
    for count in 500, 1_000_000:
        save_inputs(count)
        for name, files in JOBS.items():
            seconds[name].append(python(JOB, *files).seconds)
    python(PANDAS)
    python(PIVOT)
    importing, reading, writing = np.loadtxt("seconds.txt", ndmin=2).min(axis=0)

    header("Files", "500 rows", "1,000,000 rows")
    for name, times in seconds.items():
        row(name, *(f"{each:.2f} s" for each in times))
    header("A million rows of CSV", "Adds to the job", "pandas", "Ratio")
    for title, name, peer in (
        ("Reading, beside `read_csv`", "CSV to HDF5", reading),
        ("The same, with pandas' import", "CSV to HDF5", importing + reading),
        (
            "A long table, beside `read_csv` and `pivot`",
            "long CSV (100 stations) to HDF5",
            np.loadtxt("pivot.txt").min(),
        ),
        ("Writing, beside `to_csv`", "HDF5 to CSV", writing),
    ):
        added = seconds[name][1] - seconds["HDF5 to HDF5"][1]
        row(title, f"{added:.2f} s", f"{peer:.2f} s", f"{added / peer:.2f}")
