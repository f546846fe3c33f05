"""Carrying a method's result from the vertices to the places, for many columns with one set of kriging weights."""

from dataclasses import dataclass, replace

import numpy as np

from tightframe_cli.arrays import Floats, Mask, Sparse
from tightframe_cli.denoising.method import Blocking, Denoised, Domain, Method
from tightframe_cli.denoising.observations import Observations, Signals
from tightframe_cli.denoising.prediction.covariates import Effects
from tightframe_cli.denoising.prediction.fills import Z95
from tightframe_cli.denoising.prediction.shared_field import SharedField
from tightframe_cli.denoising.prediction.targets import Targets

SAMPLED_BLOCKS = 2  # the field is fitted on some columns of the first block and of the middle one
SAMPLED_COLUMNS = 24  # of each
RATE_FLOOR = 0.05  # of a column's mean rate. It is added before the logarithm, lest rates near 0 rule the field


@dataclass(frozen=True, eq=False)
class Carried:
    """`inner` gives an estimate and error bars at every vertex. Counts are carried as the logarithm of their rate."""

    inner: Method
    targets: Targets
    edges: Sparse
    field: SharedField

    @classmethod
    def of(cls, domain: Domain, inner: Method, signals: Signals) -> Method:
        """`domain` is the one with the places, if any, and `inner` was fitted without them."""
        if domain.places is None:
            return inner
        targets, edges = Targets.of(domain), domain.graph.weights
        columns, observed = _sample(inner, signals, edges)
        residuals = columns - _trend(targets, edges, columns)[0][: len(columns)]
        assert targets.coordinates is not None
        sites = np.flatnonzero(observed if observed.sum() > 2 else np.isfinite(columns).any(axis=1))
        return cls(inner, targets, edges, SharedField.fit(targets.coordinates, sites, residuals[sites], domain.seed))

    @property
    def blocking(self) -> Blocking:
        blocking = self.inner.blocking
        narrow = min(blocking.width, max(1, 2**22 // self.targets.count))
        return Blocking(narrow) if blocking.margin is None else blocking

    def __call__(self, block: Observations) -> Denoised:
        found, sites, rows = self.inner(block), self.field.sites, self.targets.rows
        signal = _signal(found, self.edges)
        variance: Floats = np.zeros(signal.shape)
        if found.rate is not None and found.rate_error is not None:
            variance = (found.rate_error / np.exp(signal)) ** 2
        elif found.error is not None:
            variance = found.error**2
        noise: Floats = np.broadcast_to(np.nan_to_num(found.sigma) ** 2, signal.shape)
        if found.lower is not None and found.upper is not None:
            noise = np.maximum(((found.upper - found.lower) / (2 * Z95)) ** 2 - variance, 0)
        trend, trend_variance = _trend(self.targets, self.edges, signal)
        carried = self.field(rows, signal[sites] - trend[sites], variance[sites], noise[sites])
        # A place that is one of the sites has that site's own character, which kriging leaves out.
        places, vertices = self.targets.twins[:, np.isin(self.targets.twins[1], sites)]
        own = found.estimate[vertices] if found.rate is None else signal[vertices] - variance[vertices] / 2
        carried[:, places - rows.start] = own - trend[vertices], variance[vertices], noise[vertices]
        mean, variance, noise = carried
        mean, variance = mean + trend[rows], variance + trend_variance[rows]
        if found.rate is not None:  # far away, the logarithm is about as uncertain as it is varied here
            ceiling = np.nanvar(_empty_as_zero(signal), axis=0) + 1
            return _as_counts(found, _empty_as_zero(found.rate), mean, np.minimum(variance, ceiling))
        half_width = Z95 * np.sqrt(variance + noise)
        return replace(found, estimate=mean, error=np.sqrt(variance), lower=mean - half_width, upper=mean + half_width)


def _sample(inner: Method, signals: Signals, edges: Sparse) -> tuple[Floats, Mask]:
    """Some columns of the result, from blocks as a single run cuts them, and which vertices have a reading there."""
    width, margin = inner.blocking.width, inner.blocking.margin or 0
    columns, observed = [], []
    for start in np.unique(np.arange(SAMPLED_BLOCKS) * signals.count // SAMPLED_BLOCKS // width * width).tolist():
        block = signals.read(slice(max(0, start - margin), min(signals.count, start + width + margin)))
        signal = _signal(inner(block), edges)
        columns.append(signal[:, :: 1 + (signal.shape[1] - 1) // SAMPLED_COLUMNS])
        observed.append(block.observed.any(axis=1))
    return np.hstack(columns), np.any(observed, axis=0)


def _signal(found: Denoised, edges: Sparse) -> Floats:
    """What is taken for a Gaussian field. Outliers that were kept are replaced, lest they spread."""
    signal = found.estimate if found.rate is None else np.log(found.rate + _floor(found.rate))
    if found.outliers is None or not found.outliers.any():
        return signal
    usual = np.isfinite(signal) & ~found.outliers
    weights, median = edges @ (1.0 * usual), np.nanmedian(_empty_as_zero(signal), axis=0)
    nearby = np.where(weights > 0, edges @ np.where(usual, signal, 0) / (weights + 1e-300), median)
    if found.clean is not None and found.rate is None:
        nearby = np.where(np.isfinite(found.clean), found.clean, nearby)
    return np.where(found.outliers, nearby, signal)


def _empty_as_zero(columns: Floats) -> Floats:
    """A column that is all NaN would make NumPy warn, and spoil what the columns share."""
    return np.where(np.isnan(columns).all(axis=0), 0, columns)


def _floor(rate: Floats) -> Floats:
    return np.asarray(RATE_FLOOR * np.nan_to_num(rate).mean(axis=0, dtype=float) + 1e-100)


def _trend(targets: Targets, edges: Sparse, signal: Floats) -> tuple[Floats, Floats]:
    """The covariates' effect at all vertices and places, and the variance of its error."""
    if targets.covariates is None:
        none = np.broadcast_to(0.0, (targets.count, signal.shape[1]))
        return none, none
    here = targets.covariates[: len(signal)]
    effects = Effects.fit(edges, here, _empty_as_zero(signal))
    return (targets.covariates - here.mean(axis=0)) @ effects.slopes, effects.variance(targets.covariate_offsets)


def _as_counts(found: Denoised, rates: Floats, mean: Floats, variance: Floats) -> Denoised:
    """From the logarithm's moments. A new count, at the median exposure, is negative binomial with the same moments."""
    from scipy.stats import nbinom

    shifted, highest = np.exp(mean + variance / 2), np.nanmax(rates, axis=0)
    rate, rate_error = np.clip(shifted - _floor(rates), 0, highest), shifted * np.sqrt(np.expm1(variance))
    exposures = found.estimate / np.where(rates > 0, rates, np.nan)
    exposure = np.nanmedian(np.where((rates > 0).any(axis=0), exposures, 0), axis=0)
    estimate, error = exposure * rate, exposure * rate_error
    shape = np.clip((rate / (rate_error + 1e-100)) ** 2, 1e-3, 1e9)
    lower, upper = (nbinom.ppf(share, shape, shape / (shape + estimate)) for share in (0.025, 0.975))
    return replace(found, estimate=estimate, rate=rate, rate_error=rate_error, error=error, lower=lower, upper=upper)
