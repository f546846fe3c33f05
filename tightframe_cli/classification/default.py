"""The default estimator from labels, in three steps.

1. Kernel regression on the trees gives each class a score.
2. The scores are shifted so that each class gets its expected share of the vertices, which is the class mass
   normalisation of Zhu, Ghahramani and Lafferty (2003), unless that cuts through a cluster.
3. A few rounds of label propagation move the borders to where the graph is thin.

The constants were fitted on the same data as those of the regression. Scores are float32, and changed in place.
"""

from dataclasses import dataclass

import numpy as np

from tightframe_cli.arrays import Floats, Indices, Mask, Sparse
from tightframe_cli.classification.kernels import Edges, TreeKernel
from tightframe_cli.classification.regression import Regression
from tightframe_cli.frames.haar import HaarFrame
from tightframe_cli.graphs.graph import Graph
from tightframe_cli.trees.merging import sharpened

EDGE_SAMPLE = 20_000
PRIOR_LABELS = 2  # added to each class's count when its share of the vertices is estimated
CONTRAST = 0.8  # the least spread of balanced scores, relative to that of scores that are all 0 or 1
FEW_LABELS = 10  # for each class; with more, the regression itself notices that a straight cut does not fit
CLEAN_CUT = 0.25  # classes that cut less than this share of what shuffled ones would are clusters of the graph
USELESS_CUT = 0.5  # and from this share on, the graph is no guide to them
HANDICAPS = (1, 0.9, 0.6)  # the roughness at which the balanced, the plain and the graph's scores count alike
DECISIVENESS = 6  # the power of the roughness in their weights
STEPS, STEPS_IN_A_LINE = 3, 24  # of propagation: at least, and in one dimension


@dataclass(frozen=True, eq=False)
class Estimate:
    """The scores, and what is needed to judge them. The labels are in the order in which the regression took them."""

    scores: Floats  # (n, classes); only those of vertices whose component has a label mean anything
    labelled: Indices
    classes: Indices  # of the labels
    held_out: Floats  # (labels, classes): the regression's scores at each label, from the other labels
    forests: list[TreeKernel]


def default_estimate(
    graph: Graph, frame: HaarFrame, labelled: Indices, classes: Indices, reached: Mask, seed: int
) -> Estimate:
    """`classes` numbers the labels' classes from 0, and `reached` marks the vertices whose component has a label."""
    rng = np.random.default_rng(seed)
    order = _stratified_order(classes, rng)
    labelled, classes = labelled[order], classes[order]
    edges = _edge_sample(graph.weights, reached, rng)
    regression = Regression.of(frame, graph.coordinates, labelled, one_hot(classes), edges)
    fit = regression.fit()
    average = (reached / reached.sum()).astype(np.float32)
    counts = np.bincount(classes) + PRIOR_LABELS
    # Labels that were not drawn at random misstate the classes' shares, and balancing then cuts through a cluster.
    # So can a straight cut. The graph shows both, where it has few edges between the classes.
    candidates = [balanced(fit.scores, counts / counts.sum(), average), fit.scores]
    crossing, by_chance = cut(candidates[0], edges)
    if len(labelled) < FEW_LABELS * len(counts) and 0.2 < fit.graph_share < 0.95 and crossing < CLEAN_CUT * by_chance:
        candidates.append(regression.on_first_forest().fit().scores)
    trust, held_out = max(fit.graph_share**2, 1 - crossing / (USELESS_CUT * by_chance)), fit.held_out
    scores = _blend(candidates, edges)
    del fit, candidates
    if trust > 0.01:
        change = propagated(graph, scores, labelled, classes, average)
        change -= scores
        change *= trust
        scores += change
    return Estimate(scores, labelled, classes, held_out, list(regression.forests.values()))


def balanced(scores: Floats, shares: Floats, average: Floats) -> Floats:
    """Shift each class's mean score to its expected share. With few labels the means are mostly chance."""
    centred = scores - average @ scores
    centred *= max(1.0, CONTRAST * float(np.sqrt(1 - shares @ shares)) / _spread(centred, average))
    centred += shares.astype(np.float32)
    return centred


def propagated(graph: Graph, scores: Floats, labelled: Indices, classes: Indices, average: Floats) -> Floats:
    """A few rounds in which each vertex takes the mean of its neighbours, the labels being held fixed.

    Each round restores the scores' means and their spread, which would otherwise fade into one class.
    """
    weights = sharpened(graph)
    inverse_degrees = 1 / np.maximum(weights @ np.ones((len(scores), 1), np.float32), 1e-30)
    mean = average @ scores
    scores = scores - mean
    spread = _spread(scores, average)
    for _ in range(propagation_steps(graph)):
        scores += mean
        to_shares(scores)
        scores[labelled] = 0
        scores[labelled, classes] = 1
        scores = weights @ scores
        scores *= inverse_degrees
        scores -= average @ scores
        scores *= spread / _spread(scores, average)
    scores += mean
    return scores


def propagation_steps(graph: Graph) -> int:
    """In few dimensions a step reaches few new vertices, so more steps are taken."""
    return STEPS if graph.points is None else max(STEPS, STEPS_IN_A_LINE // graph.points.shape[1])


def cut(scores: Floats, edges: Edges) -> tuple[float, float]:
    """The share of the edges that join two classes, and what it would be if the classes were shuffled."""
    one, other = scores.argmax(axis=1)[np.array(edges)]
    count = len(one) + 1  # as if one more edge were cut, so that neither share is 0
    return (int(np.sum(one != other)) + 1) / count, 1 - float(np.sum((np.bincount(one) / count) ** 2))


def one_hot(classes: Indices) -> Floats:
    return np.equal.outer(classes, np.arange(classes.max() + 1)).astype(np.float32)


def to_shares(scores: Floats) -> None:
    """Drop each row's negative part, and scale it to sum to 1."""
    np.maximum(scores, 1e-20, out=scores)
    scores /= scores @ np.ones((scores.shape[1], 1), scores.dtype)


def _blend(candidates: list[Floats], edges: Edges) -> Floats:
    """A weighted mean, nearly all of it the first candidate unless another cuts the graph more cleanly."""
    crossing, by_chance = np.transpose([cut(scores, edges) for scores in candidates])
    # A class's border grows as the root of its size in a plane, and as its size in a random graph.
    roughness = crossing / by_chance ** min(1, 0.5 + crossing[0] / by_chance[0])
    weights = (HANDICAPS[: len(candidates)] / roughness) ** DECISIVENESS
    for weight, scores in zip(weights / weights.sum(), candidates, strict=True):
        scores *= float(weight)
    for scores in candidates[1:]:
        candidates[0] += scores
    return candidates[0]


def _spread(centred: Floats, average: Floats) -> float:
    """The root mean square length of the rows."""
    return max(float(np.sqrt(average @ np.einsum("ij,ij->i", centred, centred))), 1e-3)


def _stratified_order(classes: Indices, rng: np.random.Generator) -> Indices:
    """A random order that starts with one label of each class, and goes on in proportion to their counts."""
    counts = np.bincount(classes)
    grouped = np.lexsort([rng.random(len(classes)), classes])
    rank = np.arange(len(classes)) - np.repeat(np.cumsum(counts) - counts, counts)
    return grouped[np.argsort(rank / np.repeat(counts, counts), kind="stable")]


def _edge_sample(weights: Sparse, reached: Mask, rng: np.random.Generator) -> Edges:
    entries = np.arange(weights.nnz) if weights.nnz <= EDGE_SAMPLE else rng.integers(weights.nnz, size=EDGE_SAMPLE)
    entries = np.sort(entries[reached[weights.indices[entries]]])
    return np.searchsorted(weights.indptr, entries, side="right") - 1, weights.indices[entries].astype(np.intp)
