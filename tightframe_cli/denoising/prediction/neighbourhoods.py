"""Ordinary kriging: from all readings where they are few, else from the nearest readings and the nearest cells.

Every target is kriged on its own, so its estimate does not depend on the other targets.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from tightframe_cli.arrays import Floats, Indices, Mask, Sparse
from tightframe_cli.denoising.prediction.effort import Effort
from tightframe_cli.denoising.prediction.patches import diagonals
from tightframe_cli.denoising.prediction.pyramid import Cells, Pyramid
from tightframe_cli.denoising.prediction.variogram import Variogram
from tightframe_cli.execution import parallel
from tightframe_cli.graphs.graph import with_data

EXACT_UP_TO = 500  # readings, up to which callers should krige from all of them
NEAREST = 14  # readings
OF_A_SIZE = (4, 12)  # the fewest and the most cells of one size that a target is kriged from
RATIO = 8  # between the numbers of cells of one size and the next
FEWEST = 8  # cells of the largest size
AT_ONCE = 1024  # targets that callers should krige in one call
ENTRIES = 2**15  # of the matrices that are made at once, so that they stay in the cache


@dataclass(frozen=True, eq=False)
class Kriged:
    """What kriging knows of some targets before it sees any value."""

    weights: Sparse | Floats  # (targets, cells)
    variance: Floats  # (targets,) of the field's error, without the nugget
    nearest: Indices  # (targets, k) readings, from near to far
    distances: Floats  # (targets, k) to them

    def local_means(self, values: Floats) -> Floats:
        """Means of `values` (cells, s) under the positive part of the weights."""
        weights = self.weights
        positive = weights.clip(0) if isinstance(weights, np.ndarray) else with_data(weights, weights.data.clip(0))
        return np.asarray(positive @ values / positive.sum(axis=1)[:, None])


@dataclass(frozen=True, eq=False)
class Neighbourhoods:
    """The known readings, and their cells, ready to be searched. All points here are stretched ones."""

    variogram: Variogram
    cells: Cells  # the single readings come first
    scatter: Floats  # (cells,) the mean squared distance of the members from their centre
    trees: list[Any]  # of the centres, for each size of cell
    parents: Indices  # (cells,) the cell of the next size that holds each
    inverse: Floats | None  # of the one kriging matrix, where the readings are few
    nearest_cells: int

    @classmethod
    def of(
        cls,
        variogram: Variogram,
        points: Floats,
        weights: Floats,
        pyramid: Pyramid | None,
        known: Mask,
        nearest_cells: int = Effort.cells,
    ) -> "Neighbourhoods":
        """Only the `known` points are used. The pyramid is that of all; without one, kriging is exact."""
        from scipy.spatial import cKDTree

        order = pyramid.order if pyramid else np.arange(len(points))
        positions, count = np.flatnonzero(known[order]), int(known.sum())
        boxes = [pyramid.starts(size) for size in pyramid.sizes(RATIO, FEWEST)[1:]] if pyramid else []
        levels = [np.arange(count), *(np.unique(positions.searchsorted(starts)) for starts in boxes)]
        levels = [starts[starts < count] for starts in levels]
        starts = np.concatenate([starts + level * count for level, starts in enumerate(levels)])
        cells = Cells.of(points, weights, np.tile(order[positions], len(levels)), starts)
        scatter = cells.scatter(points, [(axis, axis) for axis in range(points.shape[1])]).sum(axis=0)
        parts = np.split(cells.centres, np.cumsum([len(starts) for starts in levels[:-1]]))
        trees = [cKDTree(centres, balanced_tree=False, compact_nodes=False) for centres in parts]
        parents = starts.searchsorted(starts + count, "right") - 1
        inverse = None
        if pyramid is None:
            matrix = np.pad(-variogram(_squares(cells.centres, cells.centres)), (0, 1), constant_values=1)
            inverse = np.linalg.inv(matrix + np.diag(np.append(variogram.nugget * cells.noise, -1)))
        return cls(variogram, cells, scatter, trees, parents, inverse, nearest_cells)

    def krige(self, targets: Floats) -> Kriged:
        distances, nearest = self.trees[0].query(targets, np.arange(min(NEAREST, self.trees[0].n)) + 1)
        if self.inverse is None:
            weights, variance = self._from_nearest(targets, nearest)
        else:
            sides = np.pad(-self.variogram(_squares(targets, self.cells.centres)), [(0, 0), (0, 1)], constant_values=1)
            solved = sides @ self.inverse
            weights, variance = solved[:, :-1], -np.vecdot(solved, sides)
        return Kriged(weights, np.maximum(variance, 0), self.cells.averaging.indices[nearest], distances)

    def _from_nearest(self, targets: Floats, nearest: Indices) -> tuple[Sparse, Floats]:
        found, first = [nearest], self.trees[0].n
        noise = [self.cells.noise[nearest]]
        each = np.clip(self.nearest_cells // max(1, len(self.trees) - 1), *OF_A_SIZE)
        for tree in self.trees[1:]:
            found.append(first + tree.query(targets, np.arange(min(each, tree.n)) + 1)[1])
            first += tree.n
            # Readings that smaller cells have brought in must not count again.
            inside = self.parents[found[-2]][:, None] == found[-1][..., None]
            counted = np.einsum("tcf,tf->tc", inside, 1 / self.cells.noise[found[-2]]) * self.cells.noise[found[-1]]
            noise.append(self.cells.noise[found[-1]] / np.maximum(1 - counted, 1e-3))
        cells, noises = np.hstack(found), np.hstack(noise)
        m = cells.shape[1]
        solved = np.vstack(
            [
                self._solve(targets[part], cells[part], noises[part])
                for part in parallel.slices(len(cells), ENTRIES // m**2)
            ]
        )
        variance = 1 / solved.sum(axis=1)
        weights = (solved * variance[:, None]).ravel(), cells.ravel(), np.arange(len(cells) + 1) * m
        return sp.csr_array(weights, shape=(len(cells), first)), variance

    def _solve(self, targets: Floats, cells: Indices, noise: Floats) -> Floats:
        """G⁻¹·1, where G is the covariance of the cells' differences from the field at the target."""
        offsets, distinct = self.cells.centres[cells] - targets[:, None], self.cells.distinct[cells]
        reach = np.vecdot(offsets, offsets) + self.scatter[cells]
        squares = _sums(offsets * -2, offsets, reach)
        diagonals(squares)[...] = 2 * self.scatter[cells] / distinct
        between, outward = self.variogram(np.abs(squares, out=squares)), self.variogram(reach)
        diagonal = diagonals(between)
        diagonal *= distinct
        diagonal -= self.variogram.nugget * noise + 1e-11 * outward
        np.subtract(outward[:, :, None], between, out=between)
        between += outward[:, None]
        return np.linalg.solve(between, np.ones((*cells.shape, 1)))[..., 0]


def _sums(left: Floats, right: Floats, each: Floats) -> Floats:
    """left_i·right_j + each_i + each_j, as one matrix product."""
    ones, each = np.ones((*each.shape, 1)), each[..., None]
    rows, columns = np.concatenate([left, each, ones], axis=2), np.concatenate([right.mT, ones.mT, each.mT], axis=1)
    return np.asarray(rows @ columns)


def _squares(rows: Floats, columns: Floats) -> Floats:
    from scipy.spatial.distance import cdist

    return np.asarray(cdist(rows, columns, "sqeuclidean"))
