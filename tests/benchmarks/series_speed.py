"""Station tables with a fifth missing, as whole processes: `python tests/benchmarks/series_speed.py`."""

import tempfile
from contextlib import chdir

import numpy as np
from networks import scattered, weather
from timing import header, python, read, row, tightframe, write

IMPUTER = """
import h5py, sklearn.experimental.enable_iterative_imputer, sklearn.impute
filled = sklearn.impute.IterativeImputer().fit_transform(h5py.File("values.h5")["values"][...].T).T
h5py.File("result.h5", "w")["estimate"] = filled
"""


def prepare(stations, times):
    """Writes the job, and returns a function that scores the last result at the hidden readings."""
    points, readings = weather(stations, times)
    hidden = scattered(readings.shape, np.random.default_rng(1))
    write("points.h5", points=points)
    write("values.h5", values=np.where(hidden, np.nan, readings))
    return lambda: f"{np.mean((read('result.h5') - readings)[hidden] ** 2):.3g}"


def beside_imputer():
    header("Job", "tightframe", "Memory", "MSE", "IterativeImputer", "Its MSE", "Times faster")
    error = prepare(137, 1461)
    ours, our_error = tightframe("denoise points.h5 values.h5 -o result.h5"), error()
    theirs = python(IMPUTER)
    cells = f"{ours.seconds:.2f} s", f"{ours.gib:.2f} GiB", our_error, f"{theirs.seconds:.1f} s", error()
    row("137 stations by 1,461 days", *cells, f"{theirs.seconds / ours.seconds:.1f}")


def growth():
    header("Stations", "Times", "Time", "CPU time", "Memory", "MSE")
    for stations, times in (50, 10_000), (50, 100_000), (1000, 300), (3200, 300):
        error = prepare(stations, times)
        cost = tightframe("denoise points.h5 values.h5 -o result.h5", repeats=1)
        cells = f"{cost.seconds:.1f} s", f"{cost.cpu_seconds:.1f} s", f"{cost.gib:.2f} GiB", error()
        row(f"{stations:,}", f"{times:,}", *cells)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        beside_imputer()
        growth()
