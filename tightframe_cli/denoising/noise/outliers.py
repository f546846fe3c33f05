"""Lone extreme values: readings far from their neighbours, with no neighbour to back them up."""

from dataclasses import dataclass

import numpy as np

from tightframe_cli.arrays import Floats, Indices, Sparse
from tightframe_cli.graphs.graph import at_edges

MAD = 1.4826  # σ over the median absolute deviation of a Gaussian
LEAST = 3.0  # in units of σ: a reading nearer to its neighbours is never an outlier, and backs none up
DOUBTFUL, DOUBTFUL_SHARE = 4.0, 1e-4  # in units of σ, and about the share of Gaussian noise beyond that
SCREEN = 0.7  # the share of its deviation that an outlier keeps from the neighbours' mean, even beside another
# Fitted on made-up spikes beside jumps, corners and narrow bumps.
HALFWAY = 0.6  # the share of a deviation that a neighbour must have too, to back it up
CROWD = 3  # so many deviant neighbours back each other up
WEAK = 0.08  # edges below this share of a vertex's usual weight, such as bridges, do not make a neighbour


@dataclass(frozen=True)
class Outliers:
    vertices: Indices
    sizes: Floats  # their deviations, in units of the local scale
    medians: Floats  # of their neighbours

    def beyond(self, size: float) -> "Outliers":
        kept = self.sizes > size
        return Outliers(self.vertices[kept], self.sizes[kept], self.medians[kept])

    def replaced(self, values: Floats) -> Floats:
        """The values with the neighbours' median for each outlier."""
        values = values.copy()
        values[self.vertices] = self.medians
        return values


def extreme_size(n: int) -> float:
    """The deviation, in σ, that Gaussian noise exceeds somewhere in about one of a thousand columns of n readings."""
    return max(5.0, float(np.sqrt(2 * np.log(n))) + 1.3)


def are_many(lone: Outliers, n: int) -> bool:
    """Whether n readings have clearly more lone values beyond `DOUBTFUL` than Gaussian noise would."""
    return bool(np.sum(lone.sizes > DOUBTFUL) >= 2 + 2 * DOUBTFUL_SHARE * n)


def find_outliers(weights: Sparse, values: Floats, means: Floats, scale: Floats | float, size: float) -> Outliers:
    """The lone readings more than `size` scales from their neighbours' median. `means` are the neighbours' means.

    The scale is the given one or the neighbours' own spread, whichever is larger.
    """
    suspects = np.flatnonzero(abs(values - means) > SCREEN * size * scale + 1e-12 * abs(values))
    if not len(suspects):
        return Outliers(suspects, np.zeros(0), np.zeros(0))
    rows = weights[suspects]
    rows.data *= rows.data >= WEAK * at_edges(rows, rows.sum(axis=1) / np.diff(rows.indptr))
    rows.eliminate_zeros()
    owner, around = at_edges(rows, np.arange(len(suspects))), values[rows.indices]
    medians = grouped_medians(around, owner)
    offsets, deviations = around - medians[owner], values[suspects] - medians
    scales = np.maximum(np.broadcast_to(scale, values.shape)[suspects], MAD * grouped_medians(abs(offsets), owner))
    backs = offsets * np.sign(deviations)[owner] >= np.maximum(HALFWAY * abs(deviations), LEAST * scales)[owner]

    lone = np.zeros(len(values), bool)
    lone[suspects] = (abs(deviations) > size * scales) & (np.bincount(owner, backs) < CROWD)
    for _ in range(CROWD):  # support spreads from the body of a region into its corners
        lone[suspects] &= np.bincount(owner, backs & ~lone[rows.indices]) == 0
    kept = lone[suspects] & (np.bincount(owner, ~lone[rows.indices]) > 0)
    with np.errstate(divide="ignore", over="ignore"):
        return Outliers(suspects[kept], abs(deviations[kept]) / scales[kept], medians[kept])


def grouped_medians(values: Floats, groups: Indices) -> Floats:
    """The median of each group. Groups are numbered from 0, and none is empty."""
    ranked, sizes = values[np.lexsort((values, groups))], np.bincount(groups)
    starts = sizes.cumsum() - sizes
    return np.asarray(ranked[starts + (sizes - 1) // 2] / 2 + ranked[starts + sizes // 2] / 2)
