"""The estimator from labels of Gavish, Nadler and Coifman, as far as it can be reconstructed."""

from collections.abc import Sequence

import numpy as np

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.execution.parallel import ordered_map
from tightframe_cli.frames.haar import HaarBasis
from tightframe_cli.trees.runs import running_totals


def haar_scores(bases: Sequence[HaarBasis], labelled: Indices, values: Floats) -> Floats:
    """Extend `values` (labelled, classes) to all vertices in each basis, and average: (n, classes)."""
    parts = ordered_map(
        lambda basis: basis.synthesize(estimate_coefficients(basis, labelled, values)), bases, len(bases)
    )
    return np.asarray(sum(parts) / len(bases))


def estimate_coefficients(basis: HaarBasis, labelled: Indices, values: Floats) -> Floats:
    """A wavelet's coefficient is that of the function equal, on each subfolder, to the mean of its labelled points.

    It is zero unless every subfolder of the wavelet's folder has a label. The constant goes by the root's
    subfolders in the same way, or else by the mean of all labels.
    """
    n = len(basis.leaves)
    row = np.full(n, -1)
    row[labelled] = np.arange(len(labelled))
    row = row[basis.leaves]
    seen, totals = np.append(0, np.cumsum(row >= 0)), running_totals(values[row[row >= 0]])

    def mean(start: Indices, stop: Indices) -> Floats:
        return np.asarray((totals[seen[stop]] - totals[seen[start]]) / (seen[stop] - seen[start])[:, None])

    _, start, middle, stop, _ = basis.cuts
    known = np.flatnonzero(basis.folder_sums((seen[middle] == seen[start]) | (seen[stop] == seen[middle])) == 0)
    left, right, factor = (array[known, None] for array in basis.sides())
    # The left side of a wavelet is its folder's first subfolder and the right sides of the folder's earlier wavelets.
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
