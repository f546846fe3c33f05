"""Classes for all vertices from the labels of a few, each with its confidence."""

from dataclasses import dataclass

import numpy as np

from tightframe_cli.arrays import Floats, Indices, Mask
from tightframe_cli.classification.confidence import Calibration, confidence, contradicted
from tightframe_cli.classification.default import default_estimate, one_hot, to_shares
from tightframe_cli.classification.options import Estimator
from tightframe_cli.classification.paper import haar_scores
from tightframe_cli.execution.parallel import slices
from tightframe_cli.frames.haar import HaarFrame
from tightframe_cli.graphs.graph import Graph

TREE_DIMENSIONS = 10  # beyond this a k-d tree is no faster than comparing all pairs
MOST_DONORS = 5000
ACROSS_A_GAP = 0.5  # the factor on a confidence that is taken over from another component; a choice, not fitted


@dataclass(frozen=True, eq=False)
class Classification:
    """The result for one column of labels."""

    present: Indices  # the classes that have a label
    scores: Floats  # (n, present), float32: not negative and summing to 1, or NaN where no label reaches
    confidence: Floats  # (n,) 1 at a label, and 0 where there is no class
    suspect: Mask  # (n,)


def classify(graph: Graph, frame: HaarFrame, labels: Indices, method: Estimator, seed: int) -> Classification:
    """From `labels` (n,), which are class numbers, or -1 for none. Given labels are kept.

    With one class there is nothing to tell it from, so every other vertex has it with confidence 0.
    """
    labelled = np.flatnonzero(labels >= 0)
    present, classes = np.unique(labels[labelled], return_inverse=True)
    reached = np.isin(graph.components, graph.components[labelled])
    lost = np.flatnonzero(~reached)
    points = graph.coordinates if len(lost) and len(labelled) else None
    donors = None if points is None else _nearest_reached(points, reached, labelled)
    suspect = np.zeros(graph.size, bool)
    sure: Floats = np.zeros(graph.size)
    if len(present) < 2:
        scores: Floats = np.ones((graph.size, len(present)), np.float32)
    else:
        estimate = default_estimate(graph, frame, labelled, classes, reached, seed)
        scores = haar_scores(frame.bases, labelled, one_hot(classes)) if method == Estimator.HAAR else estimate.scores
        if donors is not None:
            estimate.scores[lost], scores[lost] = estimate.scores[donors], scores[donors]
        calibration, chosen = Calibration.of(estimate), scores.argmax(axis=1)
        sure = confidence(graph, estimate, calibration, chosen)
        suspect[estimate.labelled] = contradicted(estimate, calibration)
        to_shares(scores)
    scores[labelled] = 0
    scores[labelled, classes], sure[labelled] = 1, 1
    if donors is None:
        scores[lost], sure[lost] = np.nan, 0
    else:
        scores[lost] = scores[donors]
        sure[lost] *= ACROSS_A_GAP
    return Classification(present, scores, sure, suspect)


def _nearest_reached(points: Floats, reached: Mask, labelled: Indices) -> Indices:
    """For each other vertex, the nearest that is `reached`; in many dimensions, the nearest of an even sample."""
    donors, lost = np.flatnonzero(reached), points[~reached]
    if points.shape[1] <= TREE_DIMENSIONS:
        from scipy.spatial import cKDTree

        return np.asarray(donors[cKDTree(points[donors], balanced_tree=False).query(lost, eps=0.1)[1]])
    donors = np.union1d(*(vertices[:: 1 + len(vertices) // MOST_DONORS] for vertices in (donors, labelled)))
    near = points[donors]
    half_norms = (near**2).sum(axis=1) / 2
    nearest = [(half_norms - lost[block] @ near.T).argmin(axis=1) for block in slices(len(lost), 256)]
    return np.asarray(donors[np.concatenate(nearest)])
