"""What every method shares: centring and scaling, the noise level, gaps, counts, and the estimate of the error."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.estimators.auto import Auto
from tightframe_cli.estimators.baselines import prepare_baseline
from tightframe_cli.estimators.counts import anscombe, unbiased_inverse
from tightframe_cli.estimators.gaps import Observed, fill, reach_by_coordinates
from tightframe_cli.estimators.methods import EIGEN_METHODS, FRAME_OF, OPTIONS_OF
from tightframe_cli.estimators.noise import NoiseGauge
from tightframe_cli.estimators.pooling import PooledShrinkage
from tightframe_cli.estimators.smoother import cap_degrees
from tightframe_cli.estimators.thresholding import threshold_frame
from tightframe_cli.graphs.cells import membership
from tightframe_cli.graphs.graph import Graph
from tightframe_cli.options import EstimatorOptions, Method, Noise

NEGLIGIBLE = 1e-12  # a σ below this share of the signal's size is rounding


@dataclass(frozen=True)
class Denoised:
    estimate: Floats  # (n, signals)
    sigma: Floats  # (signals,)
    risk: Floats  # (signals,) SURE for the mean squared error at the observed vertices; NaN where it does not hold
    coefficients: Floats | None = None  # (atoms, signals) of the centred input


@dataclass(frozen=True)
class Standardized:
    """values = means + scale·signals, where each component's signals have mean 0, and the largest is ±1."""

    signals: Floats
    means: Floats
    scale: Floats

    @classmethod
    def of(cls, values: Floats, components: Indices) -> "Standardized":
        means = component_means(values, components)
        signals = values - means
        scale = np.maximum(signals.max(axis=0), -signals.min(axis=0))
        scale[scale == 0] = 1
        return cls(np.divide(signals, scale, out=signals), means, scale)


@dataclass(frozen=True, eq=False)
class Denoiser:
    """A method on a graph, ready for any number of blocks of columns."""

    graph: Graph
    frame: Any  # the one that the method thresholds or keeps coefficients of
    method: Callable[..., Any]
    gauge: NoiseGauge | None
    options: EstimatorOptions
    seed: int

    def __call__(self, values: Floats, coefficients: Floats | None = None) -> Denoised:
        """Denoise `values` (n, s), in which NaN is not observed. `coefficients` are those of an earlier result."""
        missing = np.isnan(values)
        if not missing.any():
            return self._complete(values, self.graph.components, coefficients)
        found = Denoised(np.full(values.shape, np.nan), *np.full((2, values.shape[1]), np.nan))
        alike: dict[bytes, list[int]] = {}
        for column in np.flatnonzero(~missing.all(axis=0)):
            alike.setdefault(missing[:, column].tobytes(), []).append(int(column))
        for columns in alike.values():
            part = (self._with_gaps if missing[:, columns[0]].any() else self)(values[:, columns])
            found.estimate[:, columns], found.sigma[columns], found.risk[columns] = part.estimate, part.sigma, part.risk
        return found

    def _complete(self, values: Floats, components: Indices, kept: Floats | None = None) -> Denoised:
        counts = self.options.noise == Noise.POISSON
        groups = components if FRAME_OF[self._name] else 0 * components  # kernels know nothing of the graph
        standard = Standardized.of(anscombe(values) if counts else values, groups)
        signals, scale = standard.signals, standard.scale
        if self.gauge:
            sigma = self.gauge(values / scale)  # not the signals, in which rounding may have broken ties
        else:
            sigma = (1.0 if counts else self.options.sigma) / scale
        coefficients = None if kept is None else (kept / scale).astype(self.frame.atom_norms.dtype)
        if self.options.keep_coefficients and kept is None:
            coefficients = self.frame.analyze(signals)

        estimate, freedom, sigma = self._apply(signals, sigma, coefficients)
        if self._name == Method.AUTO:
            estimate -= component_means(estimate, groups)
        estimate, sigma = standard.means + scale * estimate, scale * sigma
        if counts:
            estimate, sigma = _as_rates(estimate, values, groups), np.sqrt(values.mean(axis=0))
        share = np.minimum((freedom + groups.max() + 1) / len(values), 1)  # each mean is a degree of freedom
        with np.errstate(over="ignore"):
            risk = np.mean(((estimate - values) / scale) ** 2, axis=0) + (sigma / scale) ** 2 * (2 * share - 1)
            risk = np.maximum(risk, 0) * scale * scale
        return Denoised(estimate, sigma, risk, coefficients * scale if self.options.keep_coefficients else None)

    def _apply(self, signals: Floats, sigma: Floats, coefficients: Floats | None) -> tuple[Floats, Floats, Floats]:
        """The method's estimate, its degrees of freedom, and σ."""
        if "threshold" in OPTIONS_OF[self._name]:
            return *self.method(signals, np.minimum(sigma, 1 / NEGLIGIBLE), coefficients=coefficients), sigma
        if self._name != Method.AUTO:
            return *self.method(signals, sigma), sigma
        estimate, freedom, sigma = signals.copy(), np.full(len(sigma), float(len(signals))), sigma.copy()
        if (noisy := sigma > NEGLIGIBLE).any():
            found = self.method(signals[:, noisy], sigma[noisy], revise=self.gauge is not None)
            estimate[:, noisy], freedom[noisy], sigma[noisy] = found
        return estimate, freedom, sigma

    def _with_gaps(self, values: Floats) -> Denoised:
        """For columns that miss the same vertices."""
        graph = self.graph
        observed = Observed.of(graph.weights, ~np.isnan(values[:, 0]))
        gauge = self.gauge and NoiseGauge.on(observed.weights)
        if isinstance(self.method, Auto):
            shrink = partial(_shrink_observed, self.method.shrink, observed)
            method = Auto.on(observed.weights, shrink, self.seed)
            components = np.unique(graph.components[observed.vertices], return_inverse=True)[1]
            found = replace(self, method=method, gauge=gauge)._complete(values[observed.vertices], components)
            weights = cap_degrees(graph.weights)
            filled = [_fill_in_units(weights, observed, column, self.seed) for column in found.estimate.T]
        else:
            found = self._haar_with_gaps(values, observed, gauge)
            filled = list(np.where(observed.cells < 0, np.nan, found.estimate.T))
        estimate = np.column_stack([reach_by_coordinates(graph, column) for column in filled])
        return replace(found, estimate=np.maximum(estimate, 0) if self.options.noise == Noise.POISSON else estimate)

    def _haar_with_gaps(self, values: Floats, observed: Observed, gauge: NoiseGauge | None) -> Denoised:
        """Threshold the coefficients that the observed vertices suggest, each by its own standard deviation."""
        counts, seen = self.options.noise == Noise.POISSON, observed.vertices
        components = self.graph.components[seen]
        standard = Standardized.of(anscombe(values[seen]) if counts else values[seen], components)
        scale, signals = standard.scale, values.copy()
        signals[seen] = standard.signals
        sigma = gauge(values[seen] / scale) if gauge else (1.0 if counts else self.options.sigma) / scale
        coefficients, norms = self.frame.analyze_observed(signals)
        estimate = self.method(self.frame.synthesize(coefficients), sigma, coefficients=coefficients, norms=norms)[0]
        means = observed.spread(np.broadcast_to(standard.means, standard.signals.shape).T).T
        estimate = means + scale * estimate
        sigma = np.sqrt(values[seen].mean(axis=0)) if counts else scale * sigma
        return Denoised(unbiased_inverse(estimate) if counts else estimate, sigma, np.full(len(sigma), np.nan))

    @property
    def _name(self) -> Method:
        return self.options.method or Method.AUTO


def prepare_denoiser(graph: Graph, frame: Any, options: EstimatorOptions, seed: int = 0) -> Denoiser:
    """`frame` is the kind that `FRAME_OF` names, and `options` have their defaults filled in."""
    name = options.method or Method.AUTO
    frame = frame.basis if name in EIGEN_METHODS else frame
    method: Callable[..., Any]
    if name == Method.AUTO:
        method = Auto.on(graph.weights, PooledShrinkage.of(frame, cap_degrees(graph.weights)), seed)
    elif "threshold" in OPTIONS_OF[name]:
        method = partial(threshold_frame, frame, threshold=options.threshold, rule=options.rule)
    else:
        method = prepare_baseline(graph, frame, options)
    is_unknown = options.sigma is None and options.noise != Noise.POISSON
    return Denoiser(graph, frame, method, NoiseGauge.on(graph.weights) if is_unknown else None, options, seed)


def component_means(values: Floats, components: Indices) -> Floats:
    """The mean of each vertex's component, in a shape that broadcasts to that of `values` (n, s)."""
    count = components.max() + 1
    first = np.zeros(count, np.intp)
    first[components] = np.arange(len(components))
    if count == 1:  # offsets from one member keep the digits of large values, and constants exact
        return np.asarray(values[first] + (values - values[first]).mean(axis=0))
    sums = membership(components, count).T @ (values - values[first][components])
    return np.asarray((values[first] + sums / np.maximum(np.bincount(components), 1)[:, None])[components])


def _as_rates(transformed: Floats, counts: Floats, components: Indices) -> Floats:
    """Rates with the counts' total in each component."""
    rates = unbiased_inverse(transformed)
    found, wanted = component_means(rates, components), component_means(counts, components)
    return np.where(found > 0, rates * (wanted / np.where(found > 0, found, 1)), wanted)


def _shrink_observed(shrink: Callable[[Floats], Floats], observed: Observed, signals: Floats) -> Floats:
    """The stored frame's candidates, for signals on the observed vertices."""
    return shrink(observed.spread(signals)).take(observed.vertices, axis=-1)


def _fill_in_units(weights: Any, observed: Observed, values: Floats, seed: int) -> Floats:
    standard = Standardized.of(values[:, None], np.zeros(len(values), int))
    return np.asarray(standard.means[0] + standard.scale * fill(weights, observed, standard.signals[:, 0], seed))
