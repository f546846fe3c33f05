"""`denoise --scheduler` with one and with two one-thread Dask workers on loopback."""

import sys
from pathlib import Path

import numpy as np
from timing import HERE, header, row, tightframe, write

sys.path.extend([str(HERE.parent), str(HERE.parent / "cluster")])

from cluster_support import Cluster

POINTS, MANY, FEW = 20_000, 1000, 250


def on_workers():
    rng = np.random.default_rng(0)
    write("points.h5", points=(points := rng.random((POINTS, 2))))
    tightframe("build-frame points.h5 -o frame.h5", repeats=1)
    for signals in 2, FEW, MANY:
        values = np.sin(points @ rng.normal(0, 6, (2, signals))) + rng.normal(0, 0.5, (POINTS, signals))
        write(f"{signals}.h5", values=values.astype(np.float32))

    methods, costs = ("auto", "frame"), {}
    with Cluster(Path.cwd()) as cluster:
        for workers, sizes in (1, [2, MANY]), (2, [2, MANY, FEW]):  # with 2 signals, a new worker imports SciPy
            cluster.start_worker()
            cluster.wait_for(workers)
            for method in methods:
                for signals in sizes:
                    line = f"denoise frame.h5 {signals}.h5 --method {method} --scheduler {cluster.address} -o result.h5"
                    costs[method, workers, signals] = tightframe(line, repeats=1)

    header("`--method`", "One worker", "Two", "Times faster", f"Client's memory, {FEW} signals", f"{MANY:,} signals")
    for method in methods:
        one, two, few = costs[method, 1, MANY], costs[method, 2, MANY], costs[method, 2, FEW]
        times = f"{one.seconds:.1f} s", f"{two.seconds:.1f} s", f"{one.seconds / two.seconds:.2f}"
        row(f"`{method}`", *times, *(f"{1024 * cost.gib:.0f} MiB" for cost in (few, two)))
