"""What every method shares: the noise level, gaps, counts, and the estimate of the error."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.denoising.adaptive.candidates.pooling import PooledShrinkage
from tightframe_cli.denoising.adaptive.recipe import Auto
from tightframe_cli.denoising.centring import Standardized, component_means
from tightframe_cli.denoising.gaps import Observed
from tightframe_cli.denoising.methods import EIGEN_METHODS, FRAME_OF
from tightframe_cli.denoising.noise.anscombe import anscombe, anscombe_sigma, to_rates, unbiased_inverse
from tightframe_cli.denoising.noise.gauge import NoiseGauge
from tightframe_cli.denoising.paper.baselines import prepare_baseline
from tightframe_cli.denoising.paper.thresholding import threshold_frame
from tightframe_cli.denoising.prediction.filling import fill
from tightframe_cli.graphs.graph import Graph
from tightframe_cli.options import EstimatorOptions, Method, Noise

NEGLIGIBLE = 1e-12  # a σ below this share of the signal's size is rounding


@dataclass(frozen=True)
class Denoised:
    estimate: Floats  # (n, signals)
    sigma: Floats  # (signals,)
    risk: Floats  # (signals,) SURE for the mean squared error at the observed vertices; NaN where it does not hold
    coefficients: Floats | None = None  # (atoms, signals) of the centred input


@dataclass(frozen=True, eq=False)
class Denoiser:
    """A method on a graph, ready for any number of blocks of columns."""

    graph: Graph
    frame: Any  # the one that the method thresholds or keeps coefficients of
    method: Callable[..., Any]
    gauge: NoiseGauge | None  # if σ is to be estimated
    groups: Indices  # of vertices that are centred together
    options: EstimatorOptions
    seed: int

    def __call__(self, values: Floats, coefficients: Floats | None = None) -> Denoised:
        """Denoise `values` (n, s), in which NaN is not observed. `coefficients` are those of an earlier result."""
        missing = np.isnan(values)
        if not missing.any():
            return self._complete(values, coefficients)
        found = Denoised(np.full(values.shape, np.nan), *np.full((2, values.shape[1]), np.nan))
        alike: dict[bytes, list[int]] = {}
        for column in np.flatnonzero(~missing.all(axis=0)):
            alike.setdefault(missing[:, column].tobytes(), []).append(int(column))
        for columns in alike.values():
            part = (self._with_gaps if missing[:, columns[0]].any() else self._complete)(values[:, columns])
            found.estimate[:, columns], found.sigma[columns], found.risk[columns] = part.estimate, part.sigma, part.risk
        return found

    def _complete(self, values: Floats, kept: Floats | None = None) -> Denoised:
        standard, sigma = self._standardized(values)
        signals, scale = standard.signals, standard.scale
        coefficients = None if kept is None else (kept / scale).astype(self.frame.atom_norms.dtype)
        if self.options.keep_coefficients and kept is None:
            coefficients = self.frame.analyze(signals)

        if isinstance(self.method, Auto):
            estimate, freedom, sigma = self._auto(signals, sigma)
        else:
            estimate, freedom = self.method(
                signals, sigma, **{} if coefficients is None else {"coefficients": coefficients}
            )
        estimate, sigma = standard.means + scale * estimate, scale * sigma
        if self.options.noise == Noise.POISSON:
            estimate, sigma = to_rates(estimate, values, self.groups), np.sqrt(values.mean(axis=0))
        risk = estimate_risk(estimate - values, sigma, freedom + self.groups.max() + 1)  # each mean is fitted too
        return Denoised(estimate, sigma, risk, coefficients * scale if self.options.keep_coefficients else None)

    def _standardized(self, values: Floats) -> tuple[Standardized, Floats]:
        """The signals that a method sees, and their noise level."""
        if self.options.noise == Noise.POISSON:
            standard = Standardized.of(anscombe(values), self.groups)
            return standard, anscombe_sigma(values) / standard.scale
        standard = Standardized.of(values, self.groups)
        if self.gauge:
            sigma = self.gauge(standard.signals)
            return standard, sigma * (sigma > NEGLIGIBLE)
        return standard, np.minimum(self.options.sigma / standard.scale, 1 / NEGLIGIBLE)

    def _auto(self, signals: Floats, sigma: Floats) -> tuple[Floats, Floats, Floats]:
        estimate, freedom = signals.copy(), np.full(len(sigma), float(len(signals)))
        if (noisy := sigma > NEGLIGIBLE).any():
            found = self.method(signals[:, noisy], sigma[noisy], revise=self.gauge is not None)
            estimate[:, noisy], freedom[noisy], sigma[noisy] = found
        return estimate - component_means(estimate, self.groups), freedom, sigma

    def _with_gaps(self, values: Floats) -> Denoised:
        """For columns that miss the same vertices: denoise on the graph of the observed ones, and fill the others."""
        seen = Observed.of(self.graph, ~np.isnan(values[:, 0]))
        there = replace(
            self, gauge=self.gauge and NoiseGauge.on(seen.weights, seen.coordinates), groups=seen.components
        )
        if isinstance(self.method, Auto):
            shrink = partial(_shrink_observed, self.method.shrink, seen)
            there = replace(there, method=Auto.on(seen.weights, seen.coordinates, shrink, self.seed))
            found = there._complete(values[seen.vertices])
            standard = Standardized.of(found.estimate, seen.components)
            filled = fill(self.graph.weights, seen, standard.signals, self.seed)
            estimate = _means_everywhere(standard, seen) + standard.scale * filled
        else:
            found = there._haar_with_gaps(values, seen)
            estimate = found.estimate
        estimate = seen.reach_the_rest(self.graph, estimate)
        return replace(found, estimate=np.maximum(estimate, 0) if self.options.noise == Noise.POISSON else estimate)

    def _haar_with_gaps(self, values: Floats, seen: Observed) -> Denoised:
        """Threshold the coefficients that the observed vertices suggest, each by its own standard deviation."""
        standard, sigma = self._standardized(values[seen.vertices])
        signals = values.copy()
        signals[seen.vertices] = standard.signals
        coefficients, norms = self.frame.analyze_observed(signals)
        estimate, _ = self.method(self.frame.synthesize(coefficients), sigma, coefficients=coefficients, norms=norms)
        estimate, sigma = _means_everywhere(standard, seen) + standard.scale * estimate, standard.scale * sigma
        if self.options.noise == Noise.POISSON:
            estimate, sigma = unbiased_inverse(estimate), np.sqrt(np.nanmean(values, axis=0))
        return Denoised(estimate, sigma, np.full(len(sigma), np.nan))


def prepare_denoiser(graph: Graph, frame: Any, options: EstimatorOptions, seed: int = 0) -> Denoiser:
    """`frame` is the kind that `FRAME_OF` names, and `options` have their defaults filled in."""
    name = options.method or Method.AUTO
    frame = frame.basis if name in EIGEN_METHODS else frame
    method: Callable[..., Any]
    if name == Method.AUTO:
        method = Auto.on(graph.weights, graph.coordinates, PooledShrinkage.of(frame, graph.weights), seed)
    elif options.rule and options.threshold is not None:
        method = partial(threshold_frame, frame, threshold=options.threshold, rule=options.rule)
    else:
        method = prepare_baseline(graph, frame, options)
    is_unknown = options.sigma is None and options.noise != Noise.POISSON
    gauge = NoiseGauge.on(graph.weights, graph.coordinates) if is_unknown else None
    groups = graph.components if FRAME_OF[name] else np.zeros(graph.size, int)  # kernels know nothing of the graph
    return Denoiser(graph, frame, method, gauge, groups, options, seed)


def estimate_risk(residuals: Floats, sigma: Floats, freedom: Floats) -> Floats:
    """SURE for the mean squared error, but no less than the noise that so many degrees of freedom must let through."""
    share = np.minimum(freedom / len(residuals), 1)
    with np.errstate(over="ignore", invalid="ignore"):
        sure = np.einsum("ij,ij->j", residuals, residuals) / len(residuals) + sigma**2 * (2 * share - 1)
        return np.asarray(np.maximum(sure, sigma**2 * share / 2))


def _shrink_observed(shrink: Callable[[Floats], Floats], seen: Observed, signals: Floats) -> Floats:
    """The stored frame's candidates, for signals on the observed vertices."""
    return shrink(seen.spread(signals)).take(seen.vertices, axis=-1)


def _means_everywhere(standard: Standardized, seen: Observed) -> Floats:
    return seen.spread(np.broadcast_to(standard.means, standard.signals.shape).T).T
