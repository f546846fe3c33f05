"""Who is near whom: the k nearest neighbours of each point, or all points within a radius."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from tightframe_cli.arrays import Floats, Indices, Sparse
from tightframe_cli.execution import parallel
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.graphs.graph import at_edges, inverse, stack_rows
from tightframe_cli.graphs.scan import Scan
from tightframe_cli.options import Search

TIE = 1e-7  # distances that differ by less than this share are equal
MOST_TIES = 4  # times k
BYTES_PER_EDGE = 64  # the peak while a graph is built, for each direction of an edge

Query = Callable[[Indices, int], tuple[Floats, Indices]]


@dataclass(frozen=True)
class Neighbours:
    """Directed distances between points. Zeros are stored: they join the copies of a point."""

    distances: Sparse
    reach: Floats  # from each point to its k-th neighbour; 0 if there is only one place
    order: Indices  # the row that each point came from
    local: bool  # whether neighbours are close in this order


def nearest_neighbours(points: Floats, k: int, search: Search = Search.EXACT) -> Neighbours:
    """Each point's k nearest, with those tied for the k-th place. Copies of a point count as one place."""
    require_memory(BYTES_PER_EDGE * k * len(points), f"a graph of {len(points):,} points with k = {k}", "lower -k")
    place = number_places(points)
    if place is None:
        return _among_distinct(points, k, search)
    one_row = np.empty(place.max() + 1, np.intp)
    one_row[place] = np.arange(len(points))
    return _with_copies(_among_distinct(points[one_row], k, search), place, k)


def neighbours_within(points: Floats, radius: float, remedy: str) -> Sparse:
    """The distances below `radius` between different rows, in at least one direction."""
    n = len(points)
    tree = _kd_tree(points) if np.isfinite(radius) else None
    sample = np.unique(np.linspace(0, n - 1, 200).astype(int))
    if np.isinf(radius):
        degree = float(n)
    elif tree:
        degree = tree.query_ball_point(points[sample], radius, return_length=True).mean()
    else:
        degree = len(Scan(points).within(sample, radius)[0]) / len(sample)
    require_memory(BYTES_PER_EDGE * degree * n, f"a graph with about {degree * n / 2:,.0f} edges", remedy)
    if tree:
        row, other = tree.query_pairs(radius, output_type="ndarray").T
        distance = np.sqrt(sum((axis[row] - axis[other]) ** 2 for axis in points.T))
    else:
        row, other, distance = Scan(points).within(np.arange(n), radius)
    kept = (row < other) & (distance < radius * (1 - TIE))
    return sp.csr_array((distance[kept], (row[kept], other[kept])), shape=(n, n))


def nearest_among(points: Floats, queries: Floats, count: int) -> Indices:
    """For each query the rows of the `count` nearest `points`."""
    from scipy.spatial import cKDTree

    found: Indices = cKDTree(points).query(queries, range(1, count + 1))[1]
    return found


def _kd_tree(points: Floats) -> Any:
    """A k-d tree, or None where it would be slower than a scan: it needs n well above 2^d."""
    n, dimension = points.shape
    if dimension > max(6, np.log2(n) - 6):
        return None
    from scipy.spatial import cKDTree

    return cKDTree(points, balanced_tree=False, compact_nodes=False)


def _among_distinct(points: Floats, k: int, search: Search) -> Neighbours:
    n, k = len(points), min(k, len(points) - 1)
    query: Query
    order = np.arange(n)
    if tree := _kd_tree(points):
        order = tree.indices
        query = partial(_query_tree, tree, inverse(order).astype(np.int32))
    elif search == Search.APPROXIMATE:
        from tightframe_cli.graphs.approximate import CellIndex

        query = CellIndex(points).nearest
    else:
        query = Scan(points).nearest

    # One more than is needed, besides the point itself, shows whether the k-th place is tied.
    distances, found = query(np.arange(n), min(k + 2, n))
    reach = distances[:, k].copy()
    matrix = _within_reach(np.arange(n), distances, found, reach, n)
    if k + 2 < n and len(tied := np.flatnonzero(distances[:, -1] <= reach * (1 + TIE))):
        more = _within_reach(tied, *query(tied, min(MOST_TIES * k + 1, n)), reach[tied], n)
        row = np.arange(n)
        row[tied] = n + np.arange(len(tied))
        matrix = sp.vstack([matrix, more], format="csr")[row]
    return Neighbours(matrix, reach, order, local=tree is not None)


def _query_tree(tree: Any, vertex_of_row: Indices, vertices: Indices, count: int) -> tuple[Floats, Indices]:
    """A search in the tree's own numbering, in which consecutive queries visit the same leaves."""
    distances, found = np.empty((len(vertices), count)), np.empty((len(vertices), count), np.int32)

    def search(block: slice) -> None:
        distances[block], rows = tree.query(tree.data[tree.indices[vertices[block]]], range(1, count + 1))
        found[block] = vertex_of_row[rows]

    parallel.map_all(search, parallel.slices(len(vertices), 2**13), "Neighbours")
    return distances, found


def _within_reach(rows: Indices, distances: Floats, found: Indices, reach: Floats, n: int) -> Sparse:
    def edges(part: slice) -> Sparse:
        kept = (distances[part] <= reach[part, None] * (1 + TIE)) & (found[part] != rows[part, None])
        starts = np.append(0, np.count_nonzero(kept, axis=1).cumsum()).astype(np.int32)
        return sp.csr_array((distances[part][kept], found[part][kept].astype(np.int32), starts), (len(kept), n))

    return stack_rows(edges, len(rows))


def number_places(points: Floats) -> Indices | None:
    """Number the distinct points; None if all are distinct."""
    first = np.sort(points[:, 0])
    if (first[1:] != first[:-1]).all():
        return None
    rows = np.ascontiguousarray(points + 0.0).view(f"V{8 * points.shape[1]}").ravel()  # + 0.0 turns -0.0 into 0.0
    distinct, place = np.unique(rows, return_inverse=True)
    return place if len(distinct) < len(points) else None


def _with_copies(places: Neighbours, place: Indices, k: int) -> Neighbours:
    """Join each copy to up to k other copies, and the first k to one copy at each neighbouring place.

    So a crowd stays joined to its surroundings, and neither it nor they become hubs.
    """
    place = inverse(places.order)[place]
    order = np.argsort(place, kind="stable")
    place, n = place[order], len(place)
    copies = np.bincount(place)
    first = copies.cumsum() - copies
    rank = np.arange(n) - first[place]

    leaders = np.flatnonzero(rank < k)
    outward = places.distances[place[leaders]]
    row = at_edges(outward, leaders)
    other = first[outward.indices] + rank[row] % copies[outward.indices]

    crowded = np.flatnonzero(copies[place] > 1)[:, None]
    size = copies[place[crowded]]
    strides = np.maximum(np.arange(1, k + 1), ((size / 2) ** np.linspace(0, 1, k)).astype(int))
    inner, copy = np.broadcast_arrays(crowded, first[place[crowded]] + (rank[crowded] + strides) % size)
    inner, copy = inner[inner != copy], copy[inner != copy]

    edges = np.concatenate([row, inner]), np.concatenate([other, copy])
    distances = sp.csr_array((np.concatenate([outward.data, np.zeros(len(inner))]), edges), shape=(n, n))
    return Neighbours(distances, places.reach[place], order, places.local)
