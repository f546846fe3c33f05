"""The whole `reproduce` process beside its 1,000 bare eigendecompositions, and how far its cells are from the paper's.

    python tests/benchmarks/table1.py [--replicates 50]

The eigendecompositions are those of the table's own Laplacians, on one thread. So the cost is compared in processor
time, over all of the command's processes; the wall time shows how well it uses the cores.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import scipy.linalg
from threadpoolctl import threadpool_limits

from tightframe_cli.evaluation.beds import draw_sample
from tightframe_cli.evaluation.table1 import GRAPHS, Experiment
from tightframe_cli.graphs.build import build_graph
from tightframe_cli.graphs.graph import laplacian
from tightframe_cli.options import GraphOptions, Laplacian
from tightframe_cli.resources import usable_cores


def bare_seconds(experiment):
    """The processor time of each eigendecomposition."""
    for bed, seed in experiment.draws():
        points = draw_sample(bed, experiment.n, experiment.sigma, seed).points
        for name in GRAPHS:
            graph, _ = build_graph(points, GraphOptions(graph=name))
            for kind in Laplacian:
                matrix = laplacian(graph.weights, kind).toarray(order="F")
                started = time.process_time()
                scipy.linalg.eigh(matrix, driver="evd", overwrite_a=True, check_finite=False)
                yield time.process_time() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--replicates", type=int, default=50)
    replicates = parser.parse_args().replicates
    with threadpool_limits(1):
        bare = list(bare_seconds(Experiment(replicates=replicates)))

    command = [Path(sys.executable).with_name("tightframe"), "reproduce", "--replicates", str(replicates), "--json"]
    before = os.times()
    cells = json.loads(subprocess.run([*command, "-q"], stdout=subprocess.PIPE, check=True).stdout)
    *_, user, system, wall = (now - then for now, then in zip(os.times(), before, strict=True))
    used = user + system

    print(f"{len(bare):,} eigendecompositions: {sum(bare):.1f} s on one core")
    print(f"reproduce: {used:.1f} s of processor time, {used / sum(bare):.2f} times as much")
    print(f"reproduce: {wall:.1f} s of wall time, with {used / wall:.2f} of {usable_cores()} cores busy")
    for method in dict.fromkeys(cell["method"] for cell in cells if cell["published_mse"]):
        gap = max(abs(cell["mse"] - cell["published_mse"]) for cell in cells if cell["method"] == method)
        print(f"{method}: at most {gap:.3f} from the paper")


if __name__ == "__main__":
    main()
