"""Filling by a Gaussian field, for readings that have coordinates."""

from dataclasses import dataclass, replace

import numpy as np

from tightframe_cli.arrays import Floats, Indices, Mask
from tightframe_cli.denoising.prediction.effort import Effort
from tightframe_cli.denoising.prediction.fills import Z95, Fills
from tightframe_cli.denoising.prediction.likelihood import fit_field, fit_variogram
from tightframe_cli.denoising.prediction.nearest import nearest_shares
from tightframe_cli.denoising.prediction.neighbourhoods import AT_ONCE, EXACT_UP_TO, Kriged, Neighbourhoods
from tightframe_cli.denoising.prediction.patches import Patches
from tightframe_cli.denoising.prediction.pyramid import Pyramid, standardized
from tightframe_cli.denoising.prediction.readings import Readings
from tightframe_cli.denoising.prediction.sampling import SamplingEffect
from tightframe_cli.denoising.prediction.variogram import Variogram
from tightframe_cli.denoising.prediction.warping import Warp
from tightframe_cli.execution import parallel


@dataclass(frozen=True, eq=False)
class Field:
    """Six candidates: three by kriging, and the three of `nearest_shares`.

    Kriging takes the warped readings, the readings as they are, and the clean values.
    """

    readings: Readings
    points: Floats  # of all vertices and places, standardized
    variogram: Variogram
    warp: Warp
    sampling: SamplingEffect | None
    pyramid: Pyramid  # of the readings' stretched points
    box: tuple[Floats, Floats]  # the least and the greatest coordinates of the readings
    effort: Effort

    @classmethod
    def fit(cls, readings: Readings, points: Floats, effort: Effort) -> "Field":
        points = standardized(points, readings.vertices)
        sites, values = points[readings.vertices], readings.values
        patches, variogram = fit_field(sites, readings.weights, values[:, None], effort)
        if (warp := likeliest_warp(patches, variogram, values)).bend:
            variogram = fit_variogram(patches, warp(values)[:, None], variogram)
        sampling = SamplingEffect.find(patches, variogram, sites, warp(values))
        pyramid, box = Pyramid.of(sites @ variogram.stretch), (sites.min(axis=0), sites.max(axis=0))
        return cls(readings, points, variogram, warp, sampling, pyramid, box, effort)

    @property
    def mix(self) -> Floats:
        """The shares of the warped and the plain readings were chosen."""
        return np.append((1 - self.effort.plane) * np.array([0.7, 0.3, 0, 0, 0]), self.effort.plane)

    @property
    def cautious_mix(self) -> Floats:
        return np.array([0.0, 0, 0, 1, 0, 0])

    @property
    def scales(self) -> Floats:
        return np.array([0.75, 0.25, 0.75, 0.25])

    def regions(self, size: float) -> Indices:
        return self.pyramid.regions(size)

    def __call__(self, known: Mask, targets: Indices) -> Fills:
        readings, stretch = self.readings, self.variogram.stretch
        sites = self.points[readings.vertices] @ stretch
        pyramid = self.pyramid if len(sites) > EXACT_UP_TO else None
        around = Neighbourhoods.of(self.variogram, sites, readings.weights, pyramid, known, self.effort.cells)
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
            sums, means = (kriged.weights @ signed).T, kriged.local_means(plain).T
            offsets = sites[kriged.nearest] - (points @ stretch)[:, None]
            fills = self._fills(kriged, offsets, sums, means, effect, responses)
            return replace(fills, outside=np.linalg.norm((points - points.clip(*self.box)) @ stretch, axis=1))

        return Fills.joined(parallel.map_all(fill, parallel.slices(len(targets), AT_ONCE)))

    def _fills(
        self, kriged: Kriged, offsets: Floats, sums: Floats, means: Floats, effect: Floats | float, responses: Floats
    ) -> Fills:
        """From the offsets of the nearest readings, and the kriged sums and local means that `__call__` lists."""
        (warped, raw, clean, usual_effect), (noisiness, residuals, floor, roughness) = sums[:4], means
        nugget = self.variogram.nugget * noisiness
        modelled, centre = nugget + kriged.variance, warped + effect - usual_effect
        mean, variance = self.warp.moments(centre, modelled)
        error = variance * kriged.variance / modelled
        shift = mean - self.warp.moments(warped, modelled)[0] if self.sampling else 0.0
        bounds = self.warp.inverse(centre + np.outer([-Z95, Z95], np.sqrt(modelled)))

        nearby = self.readings.clean[kriged.nearest]
        shares = nearest_shares(offsets, nearby)
        local_responses = np.einsum("ctk,tkp->cpt", shares, responses[kriged.nearest])
        return Fills(
            np.vstack([mean, np.vstack([raw, clean, np.vecdot(shares, nearby)]) + shift]),
            np.concatenate([np.zeros((2, *sums[4:].shape)), sums[None, 4:], local_responses]),
            np.array([(variance - error) / noisiness, residuals, error, error * roughness]),
            noisiness,
            floor,
            abs(bounds - mean) / np.sqrt(variance + 1e-300),
            kriged.distances[:, 0],
            np.zeros(len(mean)),
            np.ones(len(mean), bool),
        )


def likeliest_warp(patches: Patches, variogram: Variogram, values: Floats) -> Warp:
    """By the likelihood of single readings, with the Jacobian. Each warp may scale the variogram as a whole."""
    warps, singles = Warp.choices(values), patches.singles()
    misfits = abs(singles.inner_products(variogram, np.column_stack([warp(values) for warp in warps])).diagonal())
    used = values[singles.cells.averaging.indices]
    return warps[int(np.argmin(np.log(misfits + 1e-300) / 2 - [np.log(warp.slope(used)).mean() for warp in warps]))]
