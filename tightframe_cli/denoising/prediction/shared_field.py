"""One Gaussian field for many columns: they share its variogram, and each has a scale of its own."""

from dataclasses import dataclass

import numpy as np

from tightframe_cli.arrays import Floats, Indices, Sparse
from tightframe_cli.denoising.prediction.effort import Effort
from tightframe_cli.denoising.prediction.holdout import FOLDS
from tightframe_cli.denoising.prediction.likelihood import fit_field
from tightframe_cli.denoising.prediction.neighbourhoods import AT_ONCE, EXACT_UP_TO, Kriged, Neighbourhoods
from tightframe_cli.denoising.prediction.pyramid import Pyramid, standardized
from tightframe_cli.execution import parallel

TESTS = 500  # held-out sites, which measure a column's scale to within about 6%


@dataclass(frozen=True, eq=False)
class HeldOut:
    sites: Indices  # as positions among all sites
    averaging: Sparse  # from the other sites to their cells
    kriged: Kriged


@dataclass(frozen=True, eq=False)
class SharedField:
    points: Floats  # of all vertices and places, stretched
    sites: Indices  # the vertices whose values are used
    around: Neighbourhoods
    held_out: list[HeldOut]

    @classmethod
    def fit(cls, coordinates: Floats, sites: Indices, columns: Floats, seed: int) -> "SharedField":
        """To `columns` (sites, s), in any units."""
        order = np.lexsort(coordinates[sites].T)  # so that the rows' order has no effect
        sites, columns, n = sites[order], columns[order], len(sites)
        columns = columns[:, np.ptp(columns, axis=0) > 0]
        columns = (columns - columns.mean(axis=0)) / columns.std(axis=0)
        points, weights = standardized(coordinates, sites), np.ones(n)
        variogram = fit_field(points[sites], weights, columns, Effort())[1]
        points = points @ variogram.stretch
        pyramid = Pyramid.of(points[sites]) if n > EXACT_UP_TO else None
        shuffled = np.random.default_rng([seed, 3]).permutation(n)
        count = min(n, FOLDS, 1 + FOLDS * TESTS // n) if n > 1 else 0
        held_out = []
        for hidden in (shuffled[fold::FOLDS][: TESTS // count] for fold in range(count)):
            around = Neighbourhoods.of(variogram, points[sites], weights, pyramid, ~np.isin(np.arange(n), hidden))
            held_out.append(HeldOut(hidden, around.cells.averaging, around.krige(points[sites[hidden]])))
        return cls(points, sites, Neighbourhoods.of(variogram, points[sites], weights, pyramid, weights > 0), held_out)

    def __call__(self, rows: slice, values: Floats, variance: Floats, noise: Floats) -> Floats:
        """At these rows of the points: the values, their error variance, and the noise variance, (3, m, s).

        The same three are given at the sites. The nugget is a site's own character, so it belongs to the error.
        """
        averaging, nugget, targets = self.around.cells.averaging, self.around.variogram.nugget, self.points[rows]
        scales, carried = self.scales(values), np.empty((3, len(targets), values.shape[1]))
        values, variance, noise = (averaging @ each for each in (values, variance, noise))

        def carry(part: slice) -> None:
            kriged = self.around.krige(targets[part])
            modelled = np.outer(kriged.variance + nugget, scales) + kriged.local_means(variance)
            carried[:, part] = kriged.weights @ values, modelled, kriged.local_means(noise)

        parallel.for_slices(carry, len(targets), AT_ONCE)
        return carried

    def scales(self, values: Floats) -> Floats:
        """For each column, the factor on the variogram that its misses at held-out sites call for.

        Few misses leave the factor uncertain, which widens it as it widens Student's law.
        """
        nugget, tests = self.around.variogram.nugget, sum(len(fold.sites) for fold in self.held_out)
        squares = np.zeros(values.shape[1])
        for fold in self.held_out:
            misses = fold.kriged.weights @ (fold.averaging @ values) - values[fold.sites]
            squares += 1 / (fold.kriged.variance + nugget) @ misses**2
        return squares / max(tests - 2, 1) if tests else squares * np.nan
