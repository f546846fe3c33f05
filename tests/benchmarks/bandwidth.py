"""How near one step of the Chebyshev recurrence comes to the speed at which this machine reads memory."""

import timeit
from functools import partial

import numpy as np
from timing import header, row

from tightframe_cli.evaluation.beds import draw_sample
from tightframe_cli.execution import parallel
from tightframe_cli.graphs.build import build_graph
from tightframe_cli.graphs.graph import laplacian
from tightframe_cli.operators.recurrence import SLICE, Recurrence, add_product
from tightframe_cli.options import GraphKind, GraphOptions, Laplacian

POINTS = 4_000_000  # far more than any cache holds


def gigabytes_a_second(size, task, length, step):
    return size / 1e9 / min(timeit.repeat(lambda: parallel.for_slices(task, length, step), number=1, repeat=7))


def of_sparse_product():
    graph, _ = build_graph(draw_sample("swiss-roll", POINTS, 1, 0).points, GraphOptions(graph=GraphKind.WKNN))
    matrix = Recurrence.of(laplacian(graph.weights, Laplacian.UNNORM), 40).doubled
    stored, plain = matrix.data.nbytes + matrix.indices.nbytes + matrix.indptr.nbytes, np.ones(2**27, np.float32)
    header("Threads", "Reading an array", "Product with 1 column", "With 4 columns")
    for threads in 1, 2:
        with parallel.use_threads(threads):
            peak = gigabytes_a_second(plain.nbytes, lambda part: plain[part] @ plain[part], len(plain), 2**22)
            cells = []
            for width in 1, 4:
                vectors, out = np.ones((2, POINTS, width), np.float32)
                product = partial(add_product, matrix, vectors=vectors, out=out)
                rate = gigabytes_a_second(stored + 3 * out.nbytes, product, POINTS, SLICE // width)
                cells.append(f"{rate:.1f} GB/s, {rate / peak:.0%}")
        row(threads, f"{peak:.1f} GB/s", *cells)
