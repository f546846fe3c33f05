"""Which readings are neighbours, on a graph that has gaps."""

import numpy as np
import scipy.sparse as sp

from tightframe_cli.arrays import Floats, Indices, Mask, Sparse
from tightframe_cli.graphs.cells import cells_around, contract

WIDE = 3  # steps from a reading, from which on a gap is in a wide hole


def steps_from(weights: Sparse, sources: Indices, limit: float = np.inf) -> Floats:
    """Each vertex's number of edges to the nearest source; infinite beyond the limit."""
    return np.asarray(sp.csgraph.dijkstra(weights, indices=sources, min_only=True, unweighted=True, limit=limit))


def among_readings(weights: Sparse, observed: Mask) -> Sparse:
    """A graph on the observed vertices, which bridges narrow gaps and no wide holes."""
    if observed.all():
        return weights
    vertices = np.flatnonzero(observed)
    near = sp.diags_array(1.0 * np.isfinite(steps_from(weights, vertices, WIDE - 1)))
    bridges = (near @ weights @ near).tocsr()
    return contract(bridges, cells_around(bridges, vertices), len(vertices))


def neighbours_mean(weights: Sparse, values: Floats) -> Floats:
    """Of `values` (n, s). A vertex without neighbours keeps its own."""
    degrees = weights.sum(axis=1)[:, None]
    return np.where(degrees > 0, weights @ values / np.where(degrees > 0, degrees, 1), values)
