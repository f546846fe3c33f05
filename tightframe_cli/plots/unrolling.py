"""Places in the plane for a graph's vertices, from their distances along edges to a few pivots.

This is pivot MDS (Brandes and Pich 2006): multidimensional scaling on the pivots' columns of the distance matrix. It
takes linear time, and it unrolls a rolled-up sheet.
"""

import numpy as np
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist

from tightframe_cli.arrays import Floats, Indices, Sparse
from tightframe_cli.execution import parallel
from tightframe_cli.graphs.graph import Graph, at_edges, with_data

MOST_RELAXED = 1000  # vertices; up to here the layout is refined with the distances between all pairs
MOST_SHAPED = 300  # components; the smaller ones are too small to see, and get random places


def lay_out(graph: Graph) -> Floats:
    """(n, 2) by vertex. Components lie side by side, each with an area that goes with its size."""
    components, random = graph.components, np.random.default_rng(0)
    sizes = np.bincount(components)
    members, ends = np.argsort(components, kind="stable"), sizes.cumsum()
    lengths = _edge_lengths(graph)
    distances = _pivot_distances(lengths, components, members, ends - sizes)
    places = random.uniform(0.3, 0.7, (graph.size, 2))
    for component in np.argsort(-sizes, kind="stable")[:MOST_SHAPED]:
        if sizes[component] > 2:
            own = members[ends[component] - sizes[component] : ends[component]]
            plane = _scaled(distances[own])
            if graph.points is None:
                plane += random.normal(0, 0.25, plane.shape)  # separates vertices with equal distances to all pivots
                if graph.size <= MOST_RELAXED:
                    plane = _relaxed(plane, dijkstra(lengths[own][:, own]))
            places[own] = _in_unit_square(_upright(plane))
    sides = np.sqrt(sizes)
    return np.asarray(_shelve(sides)[components] + sides[components, None] * places)


def _edge_lengths(graph: Graph) -> Sparse:
    """The distance between the ends where there are points, in units of the longest edge, and otherwise 1."""
    edges, squares = graph.weights, np.zeros(graph.weights.nnz)
    for axis in () if graph.coordinates is None else graph.coordinates.T:
        squares += (at_edges(edges, axis) - axis[edges.indices]) ** 2
    return with_data(edges, np.sqrt(squares / squares.max()) + 1e-9 if squares.any() else squares + 1)


def _pivot_distances(lengths: Sparse, components: Indices, members: Indices, starts: Indices) -> Floats:
    """(n, pivots). Every component has its own pivots, each as far from the earlier ones as can be."""
    count = int(np.clip(3e7 // (lengths.nnz + 1), 6, 50))
    distances = np.empty((len(components), count))
    pivots, nearest = members[starts], np.full(len(components), np.inf)
    for column in parallel.tracked(range(count), count, "Layout"):
        distances[:, column] = dijkstra(lengths, indices=pivots, min_only=True)
        nearest = np.minimum(nearest, distances[:, column])
        farthest = np.flatnonzero(nearest == np.maximum.reduceat(nearest[members], starts)[components])
        pivots[components[farthest]] = farthest
    return distances


def _scaled(distances: Floats) -> Floats:
    """Classical scaling of one component, after double centring. The places are in the units of the distances."""
    products = distances**2 - np.mean(distances**2, axis=0)
    products -= products.mean(axis=1, keepdims=True)
    strengths, axes = np.linalg.eigh(products.T @ products)
    strengths = np.maximum(strengths[:-3:-1], 1e-12 * strengths[-1] + 1e-300)
    places = products @ axes[:, :-3:-1] / strengths**0.25  # the products grow as the square of an axis's length
    return np.asarray(places * distances.max() / (np.ptp(places, axis=0).max() or 1))


def _relaxed(places: Floats, distances: Floats) -> Floats:
    """Stress majorization (Gansner, Koren and North 2004), with weights 1/distance² and steps of half length."""
    weights = 1 / np.where(distances > 0, distances, np.inf) ** 2
    weights /= weights.sum(axis=1, keepdims=True)
    for _ in range(60):
        pushes = weights * distances / np.maximum(cdist(places, places), 1e-9)
        places = (places + (weights - pushes) @ places + pushes.sum(axis=1, keepdims=True) * places) / 2
    return places


def _in_unit_square(places: Floats) -> Floats:
    places = places - (places.min(axis=0) + places.max(axis=0)) / 2
    return np.asarray(0.5 + 0.42 * places / (abs(places).max() or 1))


def _upright(places: Floats) -> Floats:
    """The places, rotated so that their bounding box is least, with the longer side across."""
    turns = np.exp(1j * np.radians(np.arange(0, 90, 2)))
    plane = places @ np.array([1, 1j])
    tried = plane[:: 1 + len(plane) // 5000, None] * turns
    plane *= turns[(np.ptp(tried.real, axis=0) * np.ptp(tried.imag, axis=0)).argmin()]
    return np.column_stack(sorted([plane.real, plane.imag], key=np.ptp, reverse=True))


def _shelve(sides: Floats) -> Floats:
    """The lower left corners of squares that are set in rows, the largest first."""
    order = np.argsort(-sides, kind="stable")
    lefts = sides[order].cumsum() - sides[order]
    _, firsts, rows = np.unique(lefts // np.linalg.norm(sides), return_index=True, return_inverse=True)
    corners = np.empty((len(sides), 2))
    corners[order] = np.column_stack([lefts - lefts[firsts][rows], -sides[order][firsts].cumsum()[rows]])
    return corners
