"""Classes for all vertices from the labels of a few."""

import numpy as np

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.estimators.haar_labels import haar_scores
from tightframe_cli.frames.haar import HaarFrame
from tightframe_cli.graphs.graph import Graph
from tightframe_cli.options import Method
from tightframe_cli.parallel import map_all
from tightframe_cli.resources import require_memory


def classify(graph: Graph, frame: HaarFrame, labels: Indices, classes: int, method: Method, seed: int) -> Floats:
    """Scores (n, columns, classes) from `labels` (n, columns), which are class numbers, or -1 for none.

    A vertex's scores are not negative and sum to 1, or are NaN if no label reaches it. Given labels are kept.
    """
    n, columns = labels.shape
    require_memory(8 * n * classes * (columns + 12), f"scoring {classes} classes", "are the labels really classes?")
    scores = np.zeros((n, columns, classes))

    def fill(column: int) -> None:
        labelled = np.flatnonzero(labels[:, column] >= 0)
        present, codes = np.unique(labels[labelled, column], return_inverse=True)
        if len(present):
            scores[:, column, present] = _scores(graph, frame, labelled, np.eye(len(present))[codes], method, seed)
        if graph.points is None or not len(present):
            scores[~np.isin(graph.components, graph.components[labelled]), column] = np.nan

    map_all(fill, range(columns))
    return scores


def _scores(graph: Graph, frame: HaarFrame, labelled: Indices, one_hot: Floats, method: Method, seed: int) -> Floats:
    scores = np.maximum(haar_scores(frame, labelled, one_hot), 0)
    scores[labelled] = one_hot
    return np.asarray(scores / scores.sum(axis=1, keepdims=True))
