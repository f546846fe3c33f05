"""The order of the vertices: one in which sparse products are fast, and which does not depend on that of the rows.

Random probes and samples are drawn by vertex. So a result is the same for shuffled rows only if the vertices are.
"""

import numpy as np
import scipy.sparse as sp

from tightframe_cli.arrays import Floats, Indices, Sparse

RUN = 2048  # vertices that may change places without leaving the cache
REFINEMENTS = 8


def order_by_coordinates(points: Floats) -> Indices:
    """The rows in lexicographic order."""
    order = np.argsort(points[:, 0])
    first = points[order, 0]
    return order if (first[1:] != first[:-1]).all() else np.lexsort(points.T[::-1])


def order_by_structure(weights: Sparse) -> Indices:
    """The rows by a hash of their surroundings (colour refinement). Those that look alike keep their order."""

    def scrambled(numbers: Indices) -> Indices:
        return np.asarray((numbers ^ (numbers >> 29)) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(1))

    edges = scrambled(scrambled(weights.data.view(np.uint64))) | np.uint64(1)
    matrix, colours = (
        sp.csr_array((edges, weights.indices, weights.indptr), weights.shape),
        np.ones(weights.shape[0], np.uint64),
    )
    for _ in range(REFINEMENTS):
        colours = scrambled(scrambled(colours) + matrix @ colours)
    return np.argsort(colours, kind="stable")


def fast_order(weights: Sparse, is_local: bool) -> Indices:
    """Neighbours close together, by reverse Cuthill–McKee unless they are so already, and then each run by degree.

    Rows of equal length in sequence let the processor predict where each ends, which halves the time of a product.
    """
    n = weights.shape[0]
    places = np.arange(n)
    local = places if is_local else sp.csgraph.reverse_cuthill_mckee(weights, symmetric_mode=True)
    degrees = np.minimum(np.diff(weights.indptr)[local], RUN - 1)
    keys = (places // RUN * RUN + degrees) * n + places
    return np.asarray(local[np.sort(keys) % n])
