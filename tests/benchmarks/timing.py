"""Timing whole processes, and what all benchmarks print and write."""

import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import h5py

TIGHTFRAME = Path(sys.executable).with_name("tightframe")
HERE = Path(__file__).resolve().parent

# A child's peak memory starts from its parent's, so a small process stands between the two.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20)
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    gib: float


def measure(*command, repeats=3):
    """The fastest of some runs in the current folder. A job of over 10 s runs only once."""
    costs = []
    while len(costs) < repeats and not (costs and costs[0].seconds > 10):
        printed = subprocess.check_output([sys.executable, "-c", MEASURE, *map(str, command)])
        costs.append(Cost(*map(float, printed.split())))
    return min(costs)


def tightframe(line, repeats=3):
    return measure(TIGHTFRAME, *line.split(), *["-q"] * (not line.startswith("-")), repeats=repeats)


def python(script, *arguments, repeats=3):
    """A script in this folder, or else a line of code."""
    program = [HERE / script] if script.endswith(".py") else ["-c", script]
    return measure(sys.executable, *program, *arguments, repeats=repeats)


def write(path, **datasets):
    with h5py.File(path, "w") as file:
        file.update(datasets)


def read(path, dataset="estimate"):
    with h5py.File(path) as file:
        return file[dataset][...]


def header(*titles):
    print()
    row(*titles)
    print("|---" * len(titles) + "|")


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
