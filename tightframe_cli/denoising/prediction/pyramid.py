"""Readings summarised by their means over ever larger boxes, called cells.

A few cell means stand for thousands of distant readings, so a small system sees both the detail nearby and the
long range, with its noise averaged away. Between cells, the variogram is taken at the root mean square distance of
their members. That is exact for a linear trend, and it keeps every system positive definite.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from tightframe_cli.arrays import Floats, Indices, Sparse

KEY_BITS = 52  # so that a key is exact as a float
MOST_AXES = 4  # along which boxes are split
MOST_MEMBERS = 16  # a larger cell counts as so many readings of the field, which allows for the approximation


def standardized(points: Floats, sites: Indices) -> Floats:
    """The points, moved and scaled so that those in the rows `sites` have the mean 0 and the mean square length 1."""
    centred = points - points[sites].mean(axis=0)
    centred /= abs(centred[sites]).max() or 1
    return np.asarray(centred / (np.sqrt(centred[sites].var(axis=0).sum()) or 1))


@dataclass(frozen=True, eq=False)
class Pyramid:
    """Nested boxes. In Morton's order, the points of every box follow each other."""

    order: Indices
    parting: Indices  # for each point in this order, the size of the largest box that starts with it

    @classmethod
    def of(cls, points: Floats) -> "Pyramid":
        """A box of size k + 1 is two of size k, and one of size 0 is a single point."""
        axes = points[:, np.argsort(-points.var(axis=0), kind="stable")[:MOST_AXES]].T
        axes, bits = axes - axes.min(axis=1, keepdims=True), KEY_BITS // len(axes)
        ticks = (axes * ((2**bits - 1) / (axes.max() or 1))).astype(np.int64)
        spread = sum((np.arange(256) >> bit & 1) << bit * len(axes) for bit in range(8))  # a byte's bits, set apart
        keys = np.zeros(len(points), np.int64)
        for axis, along in enumerate(ticks[::-1]):
            for low in range(0, bits, 8):
                keys |= np.take(spread, along >> low & 255) << low * len(axes) + axis
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        return cls(order, np.append(KEY_BITS + 1, np.frexp(keys[1:] ^ keys[:-1])[1]))

    def starts(self, size: int) -> Indices:
        return np.flatnonzero(self.parting >= size)

    def sizes(self, ratio: float, fewest: int) -> list[int]:
        """From 0 up, sizes whose numbers of occupied boxes fall by about this ratio, down to about `fewest`."""
        n = len(self.order)
        rungs = max(1, round(np.log(n / fewest) / np.log(ratio)))
        return sorted({self._size_with(count) for count in np.geomspace(n, min(fewest, n), rungs + 1)})

    def regions(self, points_each: float) -> Indices:
        """Number the points by boxes that hold about so many on average."""
        regions = np.empty_like(self.order)
        regions[self.order] = np.cumsum(self.parting >= self._size_with(len(regions) / points_each)) - 1
        return regions

    def _size_with(self, count: float) -> int:
        """The size whose number of occupied boxes is nearest to `count`."""
        return int(abs(np.log(np.bincount(self.parting)[::-1].cumsum()[::-1] / count)).argmin())


@dataclass(frozen=True, eq=False)
class Cells:
    """Weighted means of readings. A single reading is a cell too."""

    averaging: Sparse  # (cells, n), each row summing to 1
    centres: Floats  # (cells, d)
    noise: Floats  # (cells,) the mean's variance, in units of the nugget
    distinct: Floats  # (cells,) the chance that two members drawn at random are not the same

    @classmethod
    def of(cls, points: Floats, weights: Floats, members: Indices, starts: Indices) -> "Cells":
        """Each cell is the run of `members` from one of `starts` to the next."""
        bounds, shares = np.append(starts, len(members)), weights[members]
        totals = np.add.reduceat(shares, starts)
        shares = shares / np.repeat(totals, np.diff(bounds))
        averaging = sp.csr_array((shares, members, bounds), shape=(len(starts), len(points)))
        same = np.clip(np.add.reduceat(shares**2, starts), 1 / MOST_MEMBERS, 1 - 1e-12)
        return cls(averaging, averaging @ points, 1 / totals, 1 - same)

    def scatter(self, points: Floats, pairs: list[tuple[int, int]]) -> Floats:
        """The covariance of the members' coordinates, for these pairs of axes: (pairs, cells)."""
        means = self.averaging
        offsets = points[means.indices] - np.repeat(self.centres, np.diff(means.indptr), axis=0)
        return np.array(
            [np.add.reduceat(means.data * offsets[:, a] * offsets[:, b], means.indptr[:-1]) for a, b in pairs]
        )
