"""A seeded ensemble of random partition trees."""

from functools import partial

import numpy as np
import scipy.sparse as sp

from tightframe_cli.arrays import Floats, Indices, Sparse
from tightframe_cli.execution.parallel import map_all, thread_count
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.graphs.graph import Graph
from tightframe_cli.trees.merging import random_merges, sharpened
from tightframe_cli.trees.splitting import principal_coordinates, two_means_tree
from tightframe_cli.trees.tree import Source, Tree

DEFAULT_TREES = 30
BYTES_PER_EDGE, BYTES_PER_VERTEX = 60, 600  # that growing one tree takes, as measured


def random_forest(graph: Graph, count: int, seed: int) -> tuple[Tree, ...]:
    """`count` trees. Every third comes from the coordinates, if there are any, and the others from the graph."""
    growing = BYTES_PER_EDGE * graph.weights.nnz + BYTES_PER_VERTEX * graph.size
    needed = 5 * count * graph.size + min(count, thread_count()) * growing
    require_memory(needed, f"growing {count} trees", "lower --trees or --threads")
    points = graph.coordinates
    if points is not None:
        points = principal_coordinates(points, np.random.default_rng(seed))
    grow = partial(_random_tree, sp.triu(sharpened(graph), format="csr"), points, seed)
    return tuple(map_all(grow, range(count), label="trees"))


def _random_tree(upper: Sparse, points: Floats | None, seed: int, index: int) -> Tree:
    rng = np.random.default_rng([seed, index + 1])
    if points is not None and index % 3 == 2:
        return two_means_tree(points, rng)
    merges = random_merges(upper, rng)
    # Merging stops at the connected components. They are joined by their centres, or else directly under the root.
    count = int(merges[-1].max()) + 1 if merges else upper.shape[0]
    if points is None or count == 1:
        top = Tree(np.arange(count), np.ones(count - 1, np.uint8))
    else:
        top = two_means_tree(_centres(points, merges), rng)
    return Tree.from_merges(merges, top, Source.GRAPH)


def _centres(points: Floats, merges: list[Indices]) -> Floats:
    """The mean of each connected component."""
    component: Indices = np.arange(len(points))
    for parents in merges:
        component = parents[component]
    members = sp.csr_array((1 / np.bincount(component)[component], (component, np.arange(len(points)))))
    return np.asarray(members @ points, np.float32)
