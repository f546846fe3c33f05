"""Classes for all vertices from the labels of a few."""

import numpy as np

from tightframe_cli.arrays import Floats, Indices, Mask
from tightframe_cli.classification.default import as_shares, auto_scores
from tightframe_cli.classification.paper import haar_scores
from tightframe_cli.execution.parallel import map_all, slices, thread_count
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.frames.haar import HaarFrame
from tightframe_cli.graphs.graph import Graph
from tightframe_cli.options import Method

TREE_DIMENSIONS = 10  # beyond this a k-d tree is no faster than comparing all pairs
MOST_DONORS = 5000


def classify(graph: Graph, frame: HaarFrame, labels: Indices, classes: int, method: Method, seed: int) -> Floats:
    """Scores (n, columns, classes) from `labels` (n, columns), which are class numbers, or -1 for none.

    A vertex's scores are not negative and sum to 1, or are NaN if no label reaches it. Given labels are kept.
    """
    n, columns = labels.shape
    needed = 8 * n * (classes * (columns + 8 * thread_count()) + len(frame.trees) * min(columns, thread_count()))
    require_memory(needed, f"scoring {classes:,} classes", "use fewer classes, or denoise if the labels are quantities")
    scores = np.zeros((n, columns, classes))

    def fill(column: int) -> None:
        labelled = np.flatnonzero(labels[:, column] >= 0)
        present, codes = np.unique(labels[labelled, column], return_inverse=True)
        has_label = np.zeros(n, bool)
        has_label[graph.components[labelled]] = True
        reached = has_label[graph.components]
        if len(present) < 2:
            scores[:, column, present] = 1
        else:
            one_hot = np.equal.outer(codes, np.arange(len(present))).astype(float)
            if method == Method.HAAR:
                found = haar_scores(frame.bases, labelled, one_hot)
            else:
                found = auto_scores(graph, frame, labelled, one_hot, reached, seed)
            found = as_shares(found.astype(float))
            found[labelled] = one_hot
            scores[:, column, present if len(present) < classes else slice(None)] = found
        if graph.points is None or not len(present):
            scores[~reached, column] = np.nan
        elif not reached.all() and graph.coordinates is not None:
            scores[~reached, column] = scores[_nearest_reached(graph.coordinates, reached, labelled), column]

    map_all(fill, range(columns))
    return scores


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
