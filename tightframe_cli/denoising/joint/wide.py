"""Gaps among few points with many columns in no order, from which the points' own covariance can be learned."""

from dataclasses import dataclass, replace

import numpy as np

from tightframe_cli.arrays import Floats
from tightframe_cli.denoising.joint.calibration import DRAWS, calibration
from tightframe_cli.denoising.joint.completion import complete
from tightframe_cli.denoising.joint.patches import Layout
from tightframe_cli.denoising.method import Blocking, Denoised, Method
from tightframe_cli.denoising.observations import Observations
from tightframe_cli.denoising.prediction.fills import Z95

UNLIKE = 10.0  # a ratio between the columns' spreads, or of their offsets to those, that means unlike units


@dataclass(frozen=True, eq=False)
class Completed:
    """Fills the gaps, and lets `inner` denoise the table with two opposite draws from their law in them."""

    inner: Method
    layout: Layout
    seed: int

    @property
    def blocking(self) -> Blocking:
        return self.inner.blocking

    def __call__(self, block: Observations) -> Denoised:
        points, columns = (np.flatnonzero(block.observed.any(axis=axis)) for axis in (1, 0))
        inside = np.ix_(points, columns)
        if block.observed[inside].all():
            return self.inner(block)
        rng, (offsets, units) = np.random.default_rng([self.seed, 3]), _units(block.values[inside])
        table = ((block.values[inside] - offsets) / units).T
        kernels = self.layout.kernels(points)
        completion = complete(table, kernels, rng, ordered=False)
        deviations = [completion.deviation(rng) for _ in range(DRAWS)]
        fill, deviation, variance = np.full((3, *block.values.shape), np.nan)
        fill[inside], deviation[inside] = offsets + units * completion.table.T, units * deviations[0].T
        variance[inside] = units**2 * completion.variance(deviations).T

        gaps = ~block.observed & np.isfinite(fill)
        weights = np.where(gaps, block.weights.sum(axis=0) / block.observed.sum(axis=0).clip(1), block.weights)
        found, opposite = (
            self.inner(replace(block, values=np.where(gaps, fill + sign * deviation, block.values), weights=weights))
            for sign in (1, -1)
        )
        mean = (found.estimate + opposite.estimate) / 2
        if block.noise.sigma is None:  # a level that was measured mostly on draws is not trusted in full
            trust = min(2 * block.observed[inside].mean(), 1) ** 2
            mean += (1 - trust) * (np.where(block.observed, block.values, np.where(gaps, fill, mean)) - mean)
        estimate = np.where(gaps, (fill + mean) / 2, mean)
        outliers = None if found.outliers is None else found.outliers & block.observed
        if found.error is None:
            return replace(found, estimate=estimate, outliers=outliers)
        variance *= calibration([(table, kernels)], self.seed, ordered=False)
        error = np.where(gaps, np.sqrt(np.maximum(found.error**2, variance - found.sigma**2)), found.error)
        half_width = Z95 * np.hypot(error, found.sigma)
        lower, upper = estimate - half_width, estimate + half_width
        return replace(found, estimate=estimate, outliers=outliers, error=error, lower=lower, upper=upper)


def _units(values: Floats) -> tuple[Floats, Floats]:
    """Each column's offset and unit. They are common ones unless plainly unlike, since few readings misjudge them."""
    offsets = np.nanmedian(values, axis=0)
    spreads = np.nanmean(abs(values - offsets), axis=0)
    if not (sound := (np.sum(~np.isnan(values), axis=0) >= 4) & (spreads > 0)).any():
        return np.zeros_like(offsets), np.ones_like(offsets)
    least, usual, most = np.quantile(spreads[sound], [0.05, 0.5, 1])
    if most > UNLIKE * max(least, usual / 2):
        return offsets, np.asarray(np.where(spreads > 0, spreads, least))
    return offsets * (np.ptp(offsets) > UNLIKE**2 * usual), np.ones_like(offsets)
