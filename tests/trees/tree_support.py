"""Random trees and graphs, and slow but plain versions of what the product computes from them."""

import numpy as np
import scipy.sparse as sp
from hypothesis import strategies as st

from tightframe_cli.frames.haar import HaarBasis
from tightframe_cli.graphs.build import build_graph, graph_from_adjacency
from tightframe_cli.options import GraphOptions
from tightframe_cli.trees.tree import Tree

seeds = st.integers(0, 2**32 - 1)


@st.composite
def trees(draw, least=1):
    """Any shape: folders with one subfolder or many, stars and near chains."""
    n, levels, width = draw(st.integers(least, 30)), draw(st.integers(1, 8)), draw(st.integers(1, 4))
    return Tree.from_levels(np.random.default_rng(draw(seeds)).integers(width, size=(n, levels)))


def chain_linkage(n):
    """Each point in turn joins all those before it."""
    steps = np.arange(n - 1)
    return np.c_[np.where(steps, n + steps - 1, 0), steps + 1, steps, steps + 2].astype(float)


def folders(tree):
    """Each folder that splits, as (level, vertices, the vertices of each subfolder), parents first."""
    found, waiting = [], [(tree.leaves, tree.levels)]
    while waiting:
        leaves, levels = waiting.pop()
        if len(levels):
            borders = np.flatnonzero(levels == levels.min()) + 1
            parts = np.split(leaves, borders)
            found.append((int(levels.min()), leaves, parts))
            waiting += zip(parts, (part[:-1] for part in np.split(np.pad(levels, (0, 1)), borders)), strict=True)
    return found


def folder_sets(tree):
    return {frozenset(leaves.tolist()) for _, leaves, _ in folders(tree)}


def metric(tree):
    distances = np.zeros((tree.size, tree.size))
    for _, leaves, _ in folders(tree):
        distances[np.ix_(leaves, leaves)] = len(leaves) / tree.size
    np.fill_diagonal(distances, 0)
    return distances


def atoms(tree):
    """The basis, an atom in each row."""
    return HaarBasis.of(tree).analyze(np.eye(tree.size))


def cloud(points):
    return build_graph(np.asarray(points, float), GraphOptions())[0]


def network(rows, columns, n, weights=None):
    weights = np.ones(len(rows)) if weights is None else weights
    matrix = sp.csr_array((weights, (np.array(rows, np.int32), np.array(columns, np.int32))), shape=(n, n))
    return graph_from_adjacency(sp.coo_array(matrix + matrix.T))
