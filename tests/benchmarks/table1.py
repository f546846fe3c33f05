"""The whole `reproduce` process beside the bare eigendecompositions of its own Laplacians, on one thread."""

import time

import scipy.linalg
from threadpoolctl import threadpool_limits
from timing import header, row, tightframe

from tightframe_cli.evaluation.beds import draw_sample
from tightframe_cli.evaluation.table1 import GRAPHS, Experiment
from tightframe_cli.graphs.build import build_graph
from tightframe_cli.graphs.graph import laplacian
from tightframe_cli.options import GraphOptions, Laplacian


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


def beside_eigendecompositions():
    with threadpool_limits(1):
        bare = list(bare_seconds(Experiment()))
    wall, used, _ = tightframe("reproduce", repeats=1)
    header("`reproduce`", "Its processor time", f"{len(bare):,} eigendecompositions", "Ratio", "Cores busy")
    row(f"{wall:.0f} s", f"{used:.0f} s", f"{sum(bare):.0f} s", f"{used / sum(bare):.2f}", f"{used / wall:.2f}")
