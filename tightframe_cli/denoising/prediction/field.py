"""Filling by a Gaussian field, for readings that have coordinates."""

from dataclasses import dataclass

import numpy as np

from tightframe_cli.arrays import Floats, Indices, Mask
from tightframe_cli.denoising.prediction.effort import Effort
from tightframe_cli.denoising.prediction.fills import Z95, Fills
from tightframe_cli.denoising.prediction.likelihood import fit_field, fit_variogram
from tightframe_cli.denoising.prediction.neighbourhoods import AT_ONCE, Kriged, Neighbourhoods
from tightframe_cli.denoising.prediction.patches import Patches
from tightframe_cli.denoising.prediction.pyramid import Pyramid, standardized
from tightframe_cli.denoising.prediction.readings import Readings
from tightframe_cli.denoising.prediction.sampling import SamplingEffect
from tightframe_cli.denoising.prediction.variogram import Variogram
from tightframe_cli.denoising.prediction.warping import Warp
from tightframe_cli.execution import parallel


@dataclass(frozen=True, eq=False)
class Field:
    """Five candidates: three by kriging, and two from the nearest clean values, which keep a jump sharp.

    Kriging takes the warped readings, the readings as they are, and the clean values.
    """

    readings: Readings
    points: Floats  # of all vertices and places, standardized
    variogram: Variogram
    warp: Warp
    sampling: SamplingEffect | None
    pyramid: Pyramid  # of the readings' stretched points
    exact: bool

    @classmethod
    def fit(cls, readings: Readings, points: Floats, effort: Effort) -> "Field":
        points = standardized(points, readings.vertices)
        sites, values = points[readings.vertices], readings.values
        patches, variogram = fit_field(sites, readings.weights, values[:, None], effort)
        if (warp := likeliest_warp(patches, variogram, values)).bend:
            variogram = fit_variogram(patches, warp(values)[:, None], variogram)
        sampling = SamplingEffect.find(patches, variogram, sites, warp(values)) if effort.sampling else None
        pyramid = Pyramid.of(sites @ variogram.stretch)
        return cls(readings, points, variogram, warp, sampling, pyramid, len(sites) <= effort.exact_up_to)

    @property
    def mix(self) -> Floats:
        return np.array([0.7, 0.3, 0, 0, 0])

    @property
    def scales(self) -> Floats:
        return np.array([0.75, 0.25, 0.75, 0.25])

    def regions(self, size: float) -> Indices:
        return self.pyramid.regions(size)

    def __call__(self, known: Mask, targets: Indices) -> Fills:
        readings, stretch = self.readings, self.variogram.stretch
        sites = self.points[readings.vertices] @ stretch
        around = Neighbourhoods.of(self.variogram, sites, readings.weights, None if self.exact else self.pyramid, known)
        responses = readings.responses[:, : 0 if known.all() else None]
        values, clean = readings.values, readings.clean
        roughness = np.sqrt(readings.roughness)  # as a root, lest one rough spot rule a whole hole
        roughness /= roughness.mean() or 1
        effect = self.sampling.at_readings if self.sampling else 0 * values
        signed = around.cells.averaging @ np.column_stack([self.warp(values), values, clean, effect, responses])
        plain = around.cells.averaging @ np.column_stack(
            [1 / readings.weights, readings.weights * (values - clean) ** 2, readings.variance, roughness]
        )

        def fill(part: slice) -> Fills:
            points = self.points[targets[part]]
            kriged = around.krige(points @ stretch)
            effect = self.sampling(points) if self.sampling else 0.0
            return self._fills(kriged, (kriged.weights @ signed).T, kriged.local_means(plain).T, effect, responses)

        return Fills.joined(parallel.map_all(fill, parallel.slices(len(targets), AT_ONCE)))

    def _fills(self, kriged: Kriged, sums: Floats, means: Floats, effect: Floats | float, responses: Floats) -> Fills:
        """From the kriged sums and the local means of the columns that `__call__` lists."""
        (warped, raw, clean, usual_effect), (noisiness, residuals, floor, roughness) = sums[:4], means
        nugget = self.variogram.nugget * noisiness
        modelled, centre = nugget + kriged.variance, warped + effect - usual_effect
        mean, variance = self.warp.moments(centre, modelled)
        error = variance * kriged.variance / modelled
        shift = mean - self.warp.moments(warped, modelled)[0] if self.sampling else 0.0
        bounds = self.warp.inverse(centre + np.outer([-Z95, Z95], np.sqrt(modelled)))

        nearby, shares = self.readings.clean[kriged.nearest], nearest_shares(kriged, self.readings.clean)
        local_responses = np.einsum("ctk,tkp->cpt", shares, responses[kriged.nearest])
        return Fills(
            np.vstack([mean, np.vstack([raw, clean, np.vecdot(shares, nearby)]) + shift]),
            np.concatenate([np.zeros((2, *sums[4:].shape)), sums[None, 4:], local_responses]),
            np.array([(variance - error) / noisiness, residuals, error, error * roughness]),
            noisiness,
            floor,
            abs(bounds - mean) / np.sqrt(variance + 1e-300),
            kriged.distances[:, 0],
        )


def likeliest_warp(patches: Patches, variogram: Variogram, values: Floats) -> Warp:
    """By the likelihood of single readings, with the Jacobian. Each warp may scale the variogram as a whole."""
    warps, singles = Warp.choices(values), patches.singles()
    misfits = abs(singles.inner_products(variogram, np.column_stack([warp(values) for warp in warps])).diagonal())
    used = values[singles.cells.averaging.indices]
    return warps[int(np.argmin(np.log(misfits + 1e-300) / 2 - [np.log(warp.slope(used)).mean() for warp in warps]))]


def nearest_shares(kriged: Kriged, clean: Floats) -> Floats:
    """Weights (2, targets, k) on the nearest readings: by inverse distance, and then only on one side of a jump.

    The second is a step of mean shift (Comaniciu and Meer 2002) from the mean under the first.
    """
    distances, nearby = kriged.distances + 1e-12, clean[kriged.nearest]
    shares = (distances[:, :1] / distances) ** 3
    shares /= shares.sum(axis=1, keepdims=True)
    squares = (nearby - np.vecdot(shares, nearby)[:, None]) ** 2
    sided = shares * np.exp(-np.minimum(squares / (np.vecdot(shares, squares)[:, None] + 1e-300), 50))
    return np.array([shares, sided / sided.sum(axis=1, keepdims=True)])
