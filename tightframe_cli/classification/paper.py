"""The estimator from labels of Gavish, Nadler and Coifman (2010), as far as it can be reconstructed.

Each Haar-like coefficient of a class's indicator is estimated from the labelled points in the wavelet's folder. The
estimate is the function with those coefficients, averaged over the trees.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.execution.parallel import ordered_map, slices
from tightframe_cli.frames.haar import HaarBasis
from tightframe_cli.trees.runs import running_totals

BLOCK = 2**20  # scores that a tree computes at once, which bounds the memory for many classes


def haar_scores(bases: Sequence[HaarBasis], labelled: Indices, values: Floats) -> Floats:
    """Extend `values` (labelled, classes) to all vertices in each basis, and average: (n, classes), float32."""
    scores = np.zeros((len(bases[0].leaves), values.shape[1]), np.float32)
    for classes in class_blocks(*scores.shape):
        parts = ordered_map(partial(_extend, labelled, values[:, classes]), bases, len(bases))
        scores[:, classes] = sum(parts) / len(bases)
    return scores


def class_blocks(vertices: int, classes: int) -> list[slice]:
    return slices(classes, max(BLOCK // vertices, 16))


def _extend(labelled: Indices, values: Floats, basis: HaarBasis) -> Floats:
    return basis.synthesize(estimate_coefficients(basis, labelled, values))


def estimate_coefficients(basis: HaarBasis, labelled: Indices, values: Floats) -> Floats:
    """The coefficients (n, classes) that the labels suggest.

    Within a folder, take the function that equals, on each subfolder, the mean of that subfolder's labels. The
    folder's wavelets get this function's coefficients if every subfolder has a label, and 0 otherwise. The constant
    is treated likewise in the root, and falls back on the mean of all labels.
    """
    n = len(basis.leaves)
    row = np.full(n, -1)
    row[labelled] = np.arange(len(labelled))
    row = row[basis.leaves]
    labels_before, totals = np.append(0, np.cumsum(row >= 0)), running_totals(values[row[row >= 0]])

    def mean(start: Indices, stop: Indices) -> Floats:
        first, last = labels_before[start], labels_before[stop]
        return np.asarray((totals[last] - totals[first]) / (last - first)[:, None])

    _, start, middle, stop, _ = basis.cuts
    lacks_labels = (labels_before[middle] == labels_before[start]) | (labels_before[stop] == labels_before[middle])
    known = np.flatnonzero(basis.folder_sums(lacks_labels.astype(float)) == 0)
    left, right, factor = (array[known, None] for array in basis.sides())
    # A wavelet sets one subfolder, its right side, against all earlier ones. So the function's sum over its left side
    # is that over the folder's first subfolder, plus those over the right sides of the folder's earlier wavelets.
    first = np.maximum.accumulate(np.arange(len(known)) * basis.first_cuts()[known])
    right_mean = mean(middle[known], stop[known])
    earlier = running_totals(right * right_mean)[:-1]
    left_sum = (left * mean(start[known], middle[known]) - earlier)[first] + earlier
    coefficients = np.zeros((n, values.shape[1]))
    at_root = basis.cuts.level[known] == 1
    total = (left_sum + right * right_mean)[at_root][-1] if at_root.any() else n * values.mean(axis=0)
    coefficients[0] = total / np.sqrt(n)
    coefficients[1 + known] = factor * (left_sum / left - right_mean)
    return coefficients
