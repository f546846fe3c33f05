"""Coarser graphs: the cells around chosen vertices, and the graph that the cells form."""

import numpy as np
import scipy.sparse as sp

from tightframe_cli.arrays import Indices, Sparse
from tightframe_cli.graphs.graph import at_edges, with_data


def cells_around(weights: Sparse, seeds: Indices) -> Indices:
    """For each vertex the position in `seeds` of the nearest one along heavy edges, or -1 if none can be reached."""
    lengths = with_data(weights, np.sqrt(1 - np.log(weights.data / weights.data.max(initial=0), dtype=float)))
    nearest = sp.csgraph.dijkstra(lengths, indices=seeds, min_only=True, return_predecessors=True)[2]
    positions = np.full(weights.shape[0] + 1, -1, np.int32)
    positions[seeds] = np.arange(len(seeds))
    return np.asarray(positions[np.maximum(nearest, -1)])


def contract(weights: Sparse, cells: Indices, count: int) -> Sparse:
    """The graph of the cells, each pair joined by the sum of the weights between them."""
    rows, columns = at_edges(weights, cells), cells[weights.indices]
    between = rows != columns
    return sp.csr_array((weights.data[between], (rows[between], columns[between])), shape=(count, count))


def membership(cells: Indices, count: int, dtype: type = float) -> Sparse:
    """The (n, count) matrix with a 1 at each vertex's cell. Its transpose sums over the cells."""
    inside = cells >= 0
    return sp.csr_array(
        (np.ones(inside.sum(), dtype), cells[inside], np.append(0, inside.cumsum())), (len(cells), count)
    )
