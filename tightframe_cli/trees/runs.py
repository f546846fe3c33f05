"""Searches and sums over runs of an array, for many runs at once.

A tree's folders are runs of its leaves. So these few functions do the work of walking up and down a tree, with no
loop over its vertices or its levels, and a chain costs little more than a balanced tree.
"""

import numpy as np

from tightframe_cli.arrays import Floats, Indices, Mask


def run_lengths(values: Indices, first: Indices, least: Indices) -> Indices:
    """How many entries in a row, from `values[first]` on, are at least `least` (which is positive).

    This is exponential search: the stride doubles while a whole stride qualifies, and is then halved back to one.
    """
    minima = np.append(values, np.zeros(1, values.dtype))  # of the `stride` entries from each position on
    active, stride, rungs = np.flatnonzero(minima[first] >= least), 1, []
    while len(active):
        rungs.append((stride, minima, active))
        minima = minima.copy()
        np.minimum(minima[:-stride], minima[stride:], out=minima[:-stride])
        active, stride = active[minima[first[active]] >= least[active]], 2 * stride
    reached = first.astype(np.intp)
    for stride, minima, active in reversed(rungs):
        reached[active] += stride * (minima[reached[active]] >= least[active])
    return np.asarray(reached - first)


def running_totals(values: Floats | Mask) -> Floats:
    """`totals[stop] - totals[start]` is the sum of `values[start:stop]`."""
    totals = np.zeros((len(values) + 1, *values.shape[1:]))
    np.cumsum(values, axis=0, dtype=float, out=totals[1:])
    return totals


def add_over_runs(start: Indices, stop: Indices, amounts: Floats, length: int) -> Floats:
    """For each position below `length`, the sum of the `amounts` whose run `start:stop` covers it."""
    steps = np.bincount(start, amounts, length + 1) - np.bincount(stop, amounts, length + 1)
    return np.cumsum(steps[:-1], dtype=float)
