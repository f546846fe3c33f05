"""`denoise --scheduler` with one and with two one-thread workers on loopback, timed as whole processes.

Usage: python tests/benchmarks/cluster.py [--points N] [--signals N] [options of denoise; default: --method frame]

Exits with 1 unless two workers are 1.7 times as fast as one and the client's memory is level in the signals.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np
import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))
sys.path.insert(0, str(Path(__file__).parents[1] / "cluster"))

from cluster_support import Cluster
from support import COMMAND, Tool

SPEED_UP, MEMORY_GROWTH = 1.7, 1.15
# A child's peak memory starts from its parent's, so a small process stands between the two.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
"""


def write_values(path, points, signals):
    random = np.random.default_rng(1)
    with h5py.File(path, "w") as file:
        values = np.sin(points @ random.normal(0, 6, (2, signals))) + random.normal(0, 0.5, (len(points), signals))
        file["values"] = values.astype(np.float32)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=20_000)
    parser.add_argument("--signals", type=int, default=1000)
    sizes, options = parser.parse_known_args()
    options = options or ["--method", "frame"]
    many, few = sizes.signals, sizes.signals // 4
    with tempfile.TemporaryDirectory() as folder, Cluster(folder) as cluster:
        tool = Tool(Path(folder))
        points = np.random.default_rng(0).random((sizes.points, 2))
        tool("build-frame", tool.write("points.h5", points=points), "-o", "frame.h5")
        for signals in (2, few, many):
            write_values(tool.folder / f"{signals}.h5", points, signals)

        def run(signals):
            command = [COMMAND, "denoise", "frame.h5", f"{signals}.h5", "--scheduler", cluster.address, *options]
            printed = subprocess.check_output([sys.executable, "-c", MEASURE, *command, "-qo", "out.h5"], cwd=folder)
            return [float(number) for number in printed.split()]

        def cpu_so_far():
            scheduler, *workers = (sum(psutil.Process(process.pid).cpu_times()[:2]) for process in cluster.processes)
            return np.array([scheduler, sum(workers)])

        print(f"{sizes.points:,} points, {' '.join(options)}")
        print("workers  signals  seconds  client MiB  CPU seconds of client, scheduler, workers")
        seconds, memory = {}, {}
        for workers, jobs in ((1, [many]), (2, [many, few])):
            cluster.start_worker()
            cluster.wait_for(workers)
            run(2)  # a new worker first imports SciPy
            for signals in jobs:
                before = cpu_so_far()
                wall, client, peak = run(signals)
                cpu = ", ".join(f"{each:.1f}" for each in (client, *cpu_so_far() - before))
                seconds[workers, signals], memory[workers, signals] = wall, peak
                print(f"{workers:7}  {signals:7}  {wall:7.1f}  {peak:10.0f}  {cpu}", flush=True)
    speed_up, growth = seconds[1, many] / seconds[2, many], memory[2, many] / memory[2, few]
    print(f"two workers against one: {speed_up:.2f} times as fast (at least {SPEED_UP})")
    print(f"client memory, {many} signals against {few}: {growth:.2f} times (at most {MEMORY_GROWTH})")
    return int(speed_up < SPEED_UP or growth > MEMORY_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
