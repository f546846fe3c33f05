"""Lone extreme counts, which would otherwise pass for roughness everywhere."""

import numpy as np
import scipy.sparse as sp

from tightframe_cli.arrays import Floats, Mask, Sparse
from tightframe_cli.graphs.graph import with_data

EXTREME = 6.0  # robust standard deviations from the neighbours' pooled rate
ALONE = 3.0  # times every neighbour's rate, or a third of it
MAD_TO_SIGMA = 1.4826
TOWERING, FEW = 20, 5  # a count towers if it is so many times the sum of a few and of its column's next largest


def towering(block: sp.csc_array) -> Mask:
    """The stored counts that dwarf all others in their column."""
    found, large = np.zeros(block.nnz, bool), np.flatnonzero(block.data > TOWERING * FEW)
    for column in np.unique(np.searchsorted(block.indptr, large, side="right") - 1):
        stored = slice(*block.indptr[column : column + 2])
        rivals = block.data[stored] > np.nanmax(block.data[stored]) / TOWERING - FEW
        found[stored] = rivals & (rivals.sum() == 1)
    return found


def beyond_depth(counts: sp.coo_array, depth: Floats, totals: Floats) -> Mask:
    """Which of the towering counts their row's depth does not explain. `totals` are the columns' other counts."""
    expected = depth[counts.row] * totals[counts.col] / (depth.sum() - depth[counts.row] + 1e-30)
    return np.asarray(counts.data > TOWERING * (expected + FEW))


def lone_extremes(weights: Sparse, cases: Floats, expected: Floats) -> Mask:
    """On a map. Both `cases` and `expected` are 0 in a gap."""
    seen, edges = expected > 0, with_data(weights, np.ones(weights.nnz))
    near_cases, near_expected = edges @ cases, edges @ expected
    if not (judged := seen & (edges @ seen > 1)).any():
        return np.zeros(len(cases), bool)
    local = expected * (near_cases + 0.5) / (near_expected + 1e-300 + ~judged)
    variance = 1 / (np.minimum(local, cases) + 0.5).clip(min=(local + cases) / 4) + 1 / (near_cases + 0.5)
    ratio = np.log((cases + 0.5) / (local + 0.5))
    roughness = (MAD_TO_SIGMA * np.median(abs(ratio[judged]))) ** 2
    extreme = judged & (ratio**2 > EXTREME**2 * np.maximum(variance, roughness))
    for vertex in np.flatnonzero(extreme):
        near = weights.indices[weights.indptr[vertex] : weights.indptr[vertex + 1]]
        near = near[seen[near]]
        over = cases[vertex] / expected[vertex] * expected[near]  # what the neighbours would have at its rate
        extreme[vertex] = np.all(over > ALONE * cases[near]) or np.all(ALONE * over < cases[near])
    return np.asarray(extreme)
