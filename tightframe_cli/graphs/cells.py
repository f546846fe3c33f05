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
    numbers = np.maximum(cells, 0)  # the vertices without a cell are joined only to each other
    columns = numbers.take(weights.indices)
    between = weights.data * (columns != at_edges(weights, numbers))
    to_cells = sp.csr_array((between, columns, weights.indptr), shape=(len(cells), count))
    return membership(cells, count).T.tocsr() @ to_cells  # the product drops zeros


def membership(cells: Indices, count: int, dtype: type = float) -> Sparse:
    """The (n, count) matrix with a 1 at each vertex's cell. Its transpose sums over the cells."""
    inside = cells >= 0
    starts = np.append(0, inside.cumsum()).astype(cells.dtype)
    return sp.csr_array((np.ones(starts[-1], dtype), cells[inside], starts), (len(cells), count))
