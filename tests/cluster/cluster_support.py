"""Inputs for the cluster tests, and a real Dask cluster on loopback."""

import json
import subprocess
import sys
import time
from pathlib import Path

import h5py
import numpy as np
from support import ENVIRONMENT

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def write_inputs(tool, signals, size=200):
    """points.h5, values.h5 and labels.h5. The third class occurs only in the last column of labels."""
    random = np.random.default_rng(0)
    points = random.random((size, 2))
    values = np.sin(points[:, :1] * np.linspace(2, 9, signals)) + 0.3 * random.standard_normal((size, signals))
    labels = np.where(random.random((size, 3)) < 0.3, points[:, :1] > [0.3, 0.5, 0.7], np.nan)
    labels[:3, -1] = 7
    tool.write("points.h5", points=points)
    tool.write("values.h5", values=values)
    tool.write("labels.h5", labels=labels)
    return values


def assert_same_result(found, expected):
    """Two result files have the same attributes, datasets, shapes and types, and the same numbers to rounding."""
    with h5py.File(found) as one, h5py.File(expected) as other:
        assert dict(one.attrs) == dict(other.attrs)
        assert {k: (v.shape, v.dtype) for k, v in one.items()} == {k: (v.shape, v.dtype) for k, v in other.items()}
        for name, dataset in other.items():
            if dataset.dtype.kind == "f":
                np.testing.assert_allclose(one[name][...], dataset[...], rtol=1e-4, atol=1e-4, err_msg=name)
            else:
                np.testing.assert_array_equal(one[name][...], dataset[...], err_msg=name)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class Cluster:
    """A scheduler and its workers, as processes in a folder of their own."""

    def __init__(self, folder, env=None):
        from distributed import Client

        self.folder, self.file, self.processes = Path(folder), Path(folder) / "scheduler.json", []
        self.scheduler = self._start("scheduler", "--port", "0", env=env)
        try:
            self.client = Client(scheduler_file=self.file, timeout=120, set_as_default=False)
        except BaseException:
            self.scheduler.kill()
            raise
        self.address = json.loads(self.file.read_text())["address"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.close(timeout=1)
        for process in self.processes:
            process.kill()
            process.wait()

    def start_worker(self, *arguments, env=None):
        return self._start("worker", "--nthreads", "1", "--no-nanny", "--local-directory", ".", *arguments, env=env)

    def wait_for(self, count):
        wait_until(lambda: len(self.client.nthreads()) == count)

    def _start(self, role, *arguments, env):
        command = [sys.executable, "-m", "dask", role, *LOOPBACK, "--scheduler-file", self.file, *arguments]
        with open(self.folder / "log", "a") as log:
            process = subprocess.Popen(command, cwd=self.folder, env=ENVIRONMENT | (env or {}), stdout=log, stderr=log)
        self.processes.append(process)
        return process


def write_shared_inputs(tool, kind):
    """Columns that the default models together, or (`mixed`) that differ in their noise. Returns the arguments."""
    random = np.random.default_rng(0)
    points = random.random((12 if kind == "series" else 150, 2))
    if kind == "series":
        values = points @ random.normal(size=(2, 5000)).cumsum(axis=1) + 0.3 * random.normal(size=(12, 5000))
        values[random.random(values.shape) < 0.2] = np.nan
    elif kind == "cells":
        values = random.poisson(random.gamma(0.7, 2, (2, 300))[(points[:, 0] > 0.5).astype(int)])
    else:
        values = np.sin(5 * points[:, [0, 1, 0]]) + 0.2 * random.normal(size=(150, 3))
        values[:, 0], values[9, 1], values[:, 2] = random.poisson(np.exp(values[:, 0])), 50, np.nan
    files = tool.write(f"{kind}-points.h5", points=points), tool.write(f"{kind}.h5", values=values)
    return "denoise", *files, "--errors", *["--separate"] * (kind == "mixed")
