"""The groups of readings on which a field's likelihood is computed.

Few readings are one group, and the likelihood is exact. On many it is a composite one (Varin, Reid and Firth 2011): a
product over patches of neighbouring cells, from single readings up to cells that together cover everything. So the
long range, on which wide holes depend, has its say, and the cost does not grow with the readings.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.denoising.prediction.effort import Effort
from tightframe_cli.denoising.prediction.pyramid import MOST_AXES, Cells, Pyramid
from tightframe_cli.denoising.prediction.variogram import Variogram

PATCH = 32  # cells
RATIO = 4  # between the numbers of cells of one size and the next


@dataclass(frozen=True, eq=False)
class Patches:
    cells: Cells  # patch after patch
    products: Floats  # (pairs, patches, m, m): the mean product of the members' differences along two axes
    pairs: list[tuple[int, int]]  # of axes. In many dimensions, the one pair (0, 0) stands for the squared distance
    finest: int  # so many patches, at the start, are of single readings

    @classmethod
    def of(cls, points: Floats, weights: Floats, stretch: Floats, effort: Effort) -> "Patches":
        """The patches are compact in `points @ stretch`."""
        n, dimension = points.shape
        whole = np.arange(n), np.arange(n), 1
        members, starts, finest = (
            _layout(Pyramid.of(points @ stretch), effort.patches) if n > effort.exact_likelihood else whole
        )
        cells, m = Cells.of(points, weights, members, starts), PATCH if n > effort.exact_likelihood else n
        centres, pairs = cells.centres.T.reshape(dimension, -1, m), [(a, a) for a in range(dimension)]
        if dimension <= MOST_AXES:
            pairs = list(combinations_with_replacement(range(dimension), 2))
        products = np.zeros((len(pairs) if dimension <= MOST_AXES else 1, centres.shape[1], m, m))
        for k, ((a, b), scatter) in enumerate(zip(pairs, cells.scatter(points, pairs), strict=True)):
            first, second = (centres[axis, :, :, None] - centres[axis, :, None] for axis in (a, b))
            products[k % len(products)] += first * second + scatter.reshape(-1, m, 1) + scatter.reshape(-1, 1, m)
        diagonals(products)[...] /= cells.distinct.reshape(-1, m)
        return cls(cells, products, pairs[: len(products)], finest)

    @property
    def shape(self) -> tuple[int, int]:
        """The number of patches, and that of the cells in each."""
        return self.products.shape[1], self.products.shape[2]

    def singles(self) -> "Patches":
        """The patches of single readings."""
        cells = Cells(*(array[: self.finest * self.shape[1]] for array in vars(self.cells).values()))
        return Patches(cells, self.products[:, : self.finest], self.pairs, self.finest)

    def means(self, values: Floats) -> Floats:
        """(n, s) → (patches, m, s)."""
        return np.asarray(self.cells.averaging @ values).reshape(*self.shape, values.shape[1])

    def squares(self, metric: Floats) -> Floats:
        """The mean of hᵀ·metric·h over the differences h between the members of two cells."""
        return np.asarray(np.tensordot([metric[a, b] * (1 + (a != b)) for a, b in self.pairs], self.products, 1))

    def bordered(self, variogram: Variogram) -> Floats:
        """The matrices of ordinary kriging, [[K, 1], [1ᵀ, 0]], whose inverses start with the REML precision."""
        count, m = self.shape
        matrices = np.ones((count, m + 1, m + 1))
        matrices[:, m, m] = 0
        gamma = variogram(self.squares(variogram.stretch @ variogram.stretch))
        variances = diagonals(np.negative(gamma, out=matrices[:, :m, :m]))
        variances *= self.cells.distinct.reshape(self.shape)
        variances += variogram.nugget * self.cells.noise.reshape(self.shape)
        return matrices

    def inner_products(self, variogram: Variogram, values: Floats) -> Floats:
        """Those of the columns of `values` (n, s) under the precision: (s, s)."""
        means = np.pad(self.means(values), [(0, 0), (0, 1), (0, 0)])
        return np.asarray((means.mT @ np.linalg.solve(self.bordered(variogram), means)).sum(axis=0))


def diagonals(matrices: Floats) -> Floats:
    """A writable view."""
    return np.asarray(np.einsum("...ii->...i", matrices))


def _layout(pyramid: Pyramid, most: int) -> tuple[Indices, Indices, int]:
    """The members and starts of the cells of all patches, and the number of patches of single readings."""
    members, lengths, counts = [], [], []
    for size in pyramid.sizes(RATIO, PATCH):
        bounds = np.append(pyramid.starts(size), len(pyramid.order))
        if (cells := len(bounds) - 1) >= PATCH:
            counts.append(min(-(-cells // PATCH), most * (1 if size else 2)))
            for first in np.linspace(0, cells - PATCH, counts[-1]).astype(int):
                members.append(pyramid.order[bounds[first] : bounds[first + PATCH]])
                lengths.append(np.diff(bounds[first : first + PATCH + 1]))
    return np.concatenate(members), np.append(0, np.cumsum(lengths)[:-1]), counts[0]
