"""Neighbourhood graphs from points (section 2.3 of the frame paper), and graphs from the user's own weights."""

import logging
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from tightframe_cli.arrays import Floats, Indices, Sparse
from tightframe_cli.errors import InputError
from tightframe_cli.graphs.bridges import bridges
from tightframe_cli.graphs.graph import Graph, at_edges, renumber, with_data
from tightframe_cli.graphs.metrics import embed, to_chord, to_distance
from tightframe_cli.graphs.neighbours import Neighbours, nearest_neighbours, neighbours_within
from tightframe_cli.graphs.ordering import fast_order, order_by_coordinates, order_by_structure
from tightframe_cli.options import GraphKind, GraphOptions, Metric, Search

log = logging.getLogger(__name__)

CANONICAL_UP_TO = 2**17  # vertices of a given graph; beyond, random probes sway a result too little to sort for
PAPER_K = 7
ADAPTIVE_K = 10
ADAPTIVE_WIDTH = 0.6  # of the distance to the k-th neighbour, where the weight is then 1/4
BRIDGED_UP_TO = 3  # coordinates; with more they are features, whose clusters stay apart
HALF_WEIGHT = np.sqrt(2 * np.log(2))  # the Gaussian weight is 1/2 at this many bandwidths
SCALES = {
    GraphKind.KNN: set(),
    GraphKind.ADAPTIVE: set(),
    GraphKind.WKNN: {"bandwidth"},
    GraphKind.CGK: {"bandwidth"},
    GraphKind.EPS: {"epsilon"},
    GraphKind.WEPS: {"epsilon", "bandwidth"},
}
NEAREST_KINDS = {GraphKind.KNN, GraphKind.WKNN, GraphKind.ADAPTIVE}


def gaussian(distance: Floats, bandwidth: Floats | float) -> Floats:
    """exp(-d² / 2λ²)."""
    return np.asarray(np.exp(-0.5 * np.minimum(distance / bandwidth, 40) ** 2))


def build_graph(points: Floats, options: GraphOptions) -> tuple[Graph, GraphOptions]:
    """The graph on `points` (n, d), and the options with every default filled in."""
    options = with_defaults(options, len(points))
    kind, metric = GraphKind(options.graph or ""), Metric(options.metric or "")
    ranked = order_by_coordinates(points)
    coordinates = embed(points, metric, ranked)
    if options.k:
        near = nearest_neighbours(coordinates, options.k, options.neighbors or Search.EXACT)
        options = _with_scales(options, float(to_distance(near.reach, metric).mean()) or 1.0)
    elif options.epsilon:
        options = _with_scales(options, options.epsilon)

    if kind not in NEAREST_KINDS:
        radius = to_chord(options.epsilon, metric) if options.epsilon else np.inf
        remedy = "lower --epsilon or use --graph adaptive" if options.epsilon else "use --graph wknn"
        rows: Indices = np.arange(len(points))
        near = Neighbours(neighbours_within(coordinates, radius, remedy), np.zeros(0), rows, local=False)
    weights = _undirected(with_data(near.distances, _weights(near, kind, metric, options.bandwidth)))
    order = fast_order(weights, near.local)
    rows = ranked[near.order[order]]
    graph = Graph(renumber(weights, order), rows, points.take(rows, axis=0), metric)
    if kind == GraphKind.ADAPTIVE and points.shape[1] <= BRIDGED_UP_TO and graph.components.max():
        bridged = graph.weights + bridges(coordinates[near.order[order]], graph.components)
        graph = replace(graph, weights=bridged)
    return graph, options


def graph_from_adjacency(adjacency: sp.coo_array, points: Floats | None = None) -> Graph:
    """The user's graph, undirected: loops are dropped, and a pair listed more than once gets its largest weight."""
    n = adjacency.shape[0]
    is_edge = adjacency.data > 0
    kept = is_edge & (adjacency.row != adjacency.col)
    row, column, weight = adjacency.row[kept], adjacency.col[kept], adjacency.data[kept].astype(float)
    directed = sp.csr_array((weight, (row, column)), shape=(n, n))
    if repeats := len(weight) - directed.nnz:
        ranked = np.argsort(-weight)
        ranked = ranked[np.unique(row[ranked].astype(np.int64) * n + column[ranked], return_index=True)[1]]
        directed = sp.csr_array((weight[ranked], (row[ranked], column[ranked])), shape=(n, n))
    weights = _undirected(directed)

    one_way = 0 if weights.nnz == 2 * directed.nnz else (weights != directed).nnz
    mended = {
        "loops dropped": is_edge.sum() - kept.sum(),
        "repeated edges merged": repeats,
        "edges made mutual": one_way,
    }
    if any(mended.values()):
        log.info("Adjacency: %s", ", ".join(f"{count:,} {what}" for what, count in mended.items() if count))
    if n > CANONICAL_UP_TO:
        return Graph.from_rows(weights, fast_order(weights, is_local=False), points, Metric.EUCLIDEAN)
    canonical = order_by_structure(weights) if points is None else order_by_coordinates(points)
    order = canonical[fast_order(renumber(weights, canonical), is_local=False)]
    return Graph.from_rows(weights, order, points, Metric.EUCLIDEAN)


def with_defaults(options: GraphOptions, n: int) -> GraphOptions:
    """Choose the kind that the given options belong to, and refuse those that it would ignore."""
    implied = GraphKind.WEPS if options.epsilon else GraphKind.WKNN if options.bandwidth else GraphKind.ADAPTIVE
    kind = options.graph or implied
    scale_given = options.epsilon if "epsilon" in SCALES[kind] else options.bandwidth
    searches = kind in NEAREST_KINDS or not scale_given
    user = f"--graph {kind}" + ("" if searches else " once its scale is given")
    used = {"graph", "metric", *SCALES[kind], *(["k"] if searches else [])}
    options.allow_only(used | {"neighbors"} if kind in NEAREST_KINDS else used, user)
    if options.k and options.k >= max(n, 2):
        raise InputError(f"-k must be below the number of points, {n:,}, not {options.k:,}")
    options = replace(options, graph=kind, metric=options.metric or Metric.EUCLIDEAN)
    if not searches:
        return options
    k = options.k or max(1, min(ADAPTIVE_K if kind == GraphKind.ADAPTIVE else PAPER_K, n - 1))
    return replace(options, k=k, neighbors=options.neighbors or (Search.EXACT if kind in NEAREST_KINDS else None))


def _with_scales(options: GraphOptions, epsilon: float) -> GraphOptions:
    """The paper's defaults: ε is the mean distance to the k-th neighbour, and the weight there is 1/2."""
    scales = SCALES[GraphKind(options.graph or "")]
    bandwidth = options.bandwidth or float(epsilon / HALF_WEIGHT)
    return replace(
        options,
        epsilon=epsilon if "epsilon" in scales else None,
        bandwidth=bandwidth if "bandwidth" in scales else None,
    )


def _weights(near: Neighbours, kind: GraphKind, metric: Metric, bandwidth: float | None) -> Floats:
    edges = near.distances
    if kind == GraphKind.ADAPTIVE:
        # Each end has a bandwidth of its own, and the edge takes their geometric mean.
        root = np.sqrt(np.where(near.reach > 0, near.reach, 1) * ADAPTIVE_WIDTH)
        return gaussian(edges.data, at_edges(edges, root) * root[edges.indices])
    return gaussian(to_distance(edges.data, metric), bandwidth) if bandwidth else np.ones(edges.nnz)


def _undirected(directed: Sparse) -> Sparse:
    """Join i and j if either points at the other."""
    directed.sort_indices()
    return directed.maximum(directed.T)  # which stores no zeros
