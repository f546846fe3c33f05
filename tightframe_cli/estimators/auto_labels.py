"""The default estimator from labels: kernel regression on the trees, then two corrections that use the graph."""

import numpy as np

from tightframe_cli.arrays import Floats, Indices, Mask, Sparse
from tightframe_cli.estimators.kernel_labels import kernel_scores
from tightframe_cli.frames.haar import HaarFrame
from tightframe_cli.graphs.graph import Graph
from tightframe_cli.graphs.merging import sharpened

EDGE_SAMPLE = 30_000
PRIOR_LABELS = 2  # added to each class's count when its share of the vertices is estimated
CONTRAST = 0.8  # the least spread of balanced scores, relative to that of certain ones
CLEANER_CUT = 0.8
STEPS = 3


def auto_scores(graph: Graph, frame: HaarFrame, labelled: Indices, one_hot: Floats, reached: Mask, seed: int) -> Floats:
    """Scores (n, classes) as float32; only those of the vertices `reached` mean anything."""
    rng = np.random.default_rng(seed)
    order = _fair_order(one_hot.argmax(axis=1), rng)
    labelled, one_hot = labelled[order], one_hot[order]
    edges = _edge_sample(graph.weights, reached, rng)
    plain, graph_share = kernel_scores(graph, frame, labelled, one_hot, edges)
    average = (reached / reached.sum()).astype(np.float32)
    scores = balanced(
        plain, (one_hot.sum(axis=0) + PRIOR_LABELS) / (one_hot + PRIOR_LABELS / len(one_hot)).sum(), average
    )
    # Labels that were not drawn at random misstate the classes' shares, and balancing then cuts through a cluster.
    if relative_cut(plain.argmax(axis=1), edges) < CLEANER_CUT * relative_cut(scores.argmax(axis=1), edges):
        scores = plain
    if (trust := graph_share**2) > 0.01:
        scores += trust * (diffused(sharpened(graph), scores, labelled, one_hot, average) - scores)
    return scores


def balanced(scores: Floats, shares: Floats, average: Floats) -> Floats:
    """Shift each class's mean score to its expected share. With few labels the means are mostly chance."""
    centred, spread = _centred(scores, average)
    centred *= max(1.0, CONTRAST * float(np.sqrt(1 - shares @ shares)) / spread)
    centred += shares.astype(np.float32)
    return centred


def relative_cut(classes: Indices, edges: tuple[Indices, Indices]) -> float:
    """The share of the edges that join two classes, over what it would be if the classes were shuffled."""
    one, other = classes[edges[0]], classes[edges[1]]
    by_chance = len(one) ** 2 - np.bincount(one) @ np.bincount(one)
    return float(np.sum(one != other) * len(one) / by_chance) if by_chance else np.inf


def diffused(weights: Sparse, scores: Floats, labelled: Indices, one_hot: Floats, average: Floats) -> Floats:
    """A few rounds in which each vertex takes the mean of its neighbours, the labels being held fixed.

    Each round restores the scores' means and their spread, which would otherwise fade into one class.
    """
    inverse_degrees = 1 / np.maximum(weights @ np.ones((len(scores), 1), np.float32), 1e-30)
    mean, spread = average @ scores, _centred(scores, average)[1]
    for _ in range(STEPS):
        scores = as_shares(scores)
        scores[labelled] = one_hot
        scores, faded = _centred(inverse_degrees * (weights @ scores), average)
        scores *= spread / faded
        scores += mean
    return scores


def as_shares(scores: Floats) -> Floats:
    """Each row without its negative part, and scaled to sum to 1."""
    shares = np.maximum(scores, 1e-20)
    shares /= shares @ np.ones((shares.shape[1], 1), shares.dtype)
    return np.asarray(shares)


def _centred(scores: Floats, average: Floats) -> tuple[Floats, float]:
    centred = scores - average @ scores
    return centred, max(float(np.sqrt((average @ centred**2).sum())), 1e-3)


def _fair_order(classes: Indices, rng: np.random.Generator) -> Indices:
    """A random order that starts with one label of each class, and goes on in proportion to their counts."""
    counts = np.bincount(classes)
    grouped = np.lexsort([rng.random(len(classes)), classes])
    rank = np.arange(len(classes)) - np.repeat(np.cumsum(counts) - counts, counts)
    return grouped[np.argsort(rank / np.repeat(counts, counts), kind="stable")]


def _edge_sample(weights: Sparse, reached: Mask, rng: np.random.Generator) -> tuple[Indices, Indices]:
    entries = np.arange(weights.nnz) if weights.nnz <= EDGE_SAMPLE else rng.integers(weights.nnz, size=EDGE_SAMPLE)
    entries = np.sort(entries[reached[weights.indices[entries]]])
    return np.searchsorted(weights.indptr, entries, side="right") - 1, weights.indices[entries].astype(np.intp)
