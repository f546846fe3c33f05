"""The default estimator from labels: kernel regression on the trees, then two corrections that use the graph."""

import numpy as np

from tightframe_cli.arrays import Floats, Indices, Mask, Sparse
from tightframe_cli.classification.kernels import Edges
from tightframe_cli.classification.regression import Regression
from tightframe_cli.frames.haar import HaarFrame
from tightframe_cli.graphs.graph import Graph
from tightframe_cli.trees.merging import sharpened

EDGE_SAMPLE = 20_000
PRIOR_LABELS = 2  # added to each class's count when its share of the vertices is estimated
CONTRAST = 0.8  # the least spread of balanced scores, relative to that of certain ones
FEW_LABELS = 10  # for each class; with more, leaving one out finds a straight cut that does not fit
CLEAN_CUT = 0.25  # of the edges that chance would cut
USELESS_CUT = 0.5  # and the share from which the graph is no guide to the classes
HANDICAPS = (1, 0.9, 0.6)  # the roughness at which the balanced, the plain and the graph's scores count alike
DECISIVENESS = 6
STEPS, STEPS_IN_A_LINE = 3, 24


def auto_scores(graph: Graph, frame: HaarFrame, labelled: Indices, one_hot: Floats, reached: Mask, seed: int) -> Floats:
    """Scores (n, classes) as float32; only those of the vertices `reached` mean anything."""
    rng = np.random.default_rng(seed)
    order = _fair_order(one_hot.argmax(axis=1), rng)
    labelled, one_hot = labelled[order], one_hot[order]
    edges = _edge_sample(graph.weights, reached, rng)
    regression = Regression.of(frame, graph.coordinates, labelled, one_hot, edges)
    plain, graph_share = regression.scores()
    average = (reached / reached.sum()).astype(np.float32)
    counts = one_hot.sum(axis=0) + PRIOR_LABELS
    even = balanced(plain, counts / counts.sum(), average)
    # Labels that were not drawn at random misstate the classes' shares, and balancing then cuts through a cluster.
    # So can a straight cut. The graph shows both, where it has few edges between the classes.
    candidates = [even, plain]
    crossing, by_chance = cut(even, edges)
    if len(labelled) < FEW_LABELS * len(counts) and 0.2 < graph_share < 0.95 and crossing < CLEAN_CUT * by_chance:
        candidates.append(regression.first_forest().scores()[0])
    scores = _blend(candidates, edges)
    trust = max(graph_share**2, 1 - crossing / (USELESS_CUT * by_chance))
    if trust > 0.01:
        scores += trust * (diffused(graph, scores, labelled, one_hot, average) - scores)
    return scores


def balanced(scores: Floats, shares: Floats, average: Floats) -> Floats:
    """Shift each class's mean score to its expected share. With few labels the means are mostly chance."""
    centred, spread = _centred(scores, average)
    centred *= max(1.0, CONTRAST * float(np.sqrt(1 - shares @ shares)) / spread)
    centred += shares.astype(np.float32)
    return centred


def cut(scores: Floats, edges: Edges) -> tuple[float, float]:
    """The share of the edges that join two classes, and what it would be if the classes were shuffled."""
    one, other = (scores.take(ends, axis=0).argmax(axis=1) for ends in edges)
    count = len(one) + 1  # as if one more edge were cut, so that neither share is 0
    return (int(np.sum(one != other)) + 1) / count, 1 - float(np.sum((np.bincount(one) / count) ** 2))


def _blend(candidates: list[Floats], edges: Edges) -> Floats:
    """A weighted mean, nearly all of it the first candidate unless another cuts the graph more cleanly."""
    crossing, by_chance = np.transpose([cut(scores, edges) for scores in candidates])
    # A class's border grows as the root of its size in a plane, and as its size in a random graph.
    roughness = crossing / by_chance ** min(1, 0.5 + crossing[0] / by_chance[0])
    weights = (HANDICAPS[: len(candidates)] / roughness) ** DECISIVENESS
    return np.asarray(sum(float(w) * scores for w, scores in zip(weights / weights.sum(), candidates, strict=True)))


def diffused(graph: Graph, scores: Floats, labelled: Indices, one_hot: Floats, average: Floats) -> Floats:
    """A few rounds in which each vertex takes the mean of its neighbours, the labels being held fixed.

    Each round restores the scores' means and their spread, which would otherwise fade into one class.
    """
    weights = sharpened(graph)
    # A step carries the less far the fewer the dimensions.
    steps = STEPS if graph.points is None else max(STEPS, STEPS_IN_A_LINE // graph.points.shape[1])
    inverse_degrees = 1 / np.maximum(weights @ np.ones((len(scores), 1), np.float32), 1e-30)
    mean, spread = average @ scores, _centred(scores, average)[1]
    for _ in range(steps):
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


def _edge_sample(weights: Sparse, reached: Mask, rng: np.random.Generator) -> Edges:
    entries = np.arange(weights.nnz) if weights.nnz <= EDGE_SAMPLE else rng.integers(weights.nnz, size=EDGE_SAMPLE)
    entries = np.sort(entries[reached[weights.indices[entries]]])
    return np.searchsorted(weights.indptr, entries, side="right") - 1, weights.indices[entries].astype(np.intp)
