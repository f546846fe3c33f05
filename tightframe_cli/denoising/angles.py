"""Angles, which are denoised and filled as points on a circle: their cosines and sines, each as a plain signal."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tightframe_cli.arrays import Floats, Mask, Sparse
from tightframe_cli.denoising.method import Blocking, Denoised, Domain, Method
from tightframe_cli.denoising.observations import NoiseModel, Observations, Signals
from tightframe_cli.graphs.graph import at_edges
from tightframe_cli.options import Noise

COMPASS = 360.0
LOOKED_AT = 64  # columns; of a wider table these tell whether all are angles
SAMPLE = 2**12  # vertices
FEWEST_WRAPS = 6  # edges, counted from both ends
OUTLIER = 5  # in units of σ


def fit_with_angles(domain: Domain, signals: Signals, together: bool, fit: Callable[[Signals], Method]) -> Method:
    """`fit` as it is or, where columns are angles, on their cosines and sines."""
    period = signals.noise.period
    if period is None and (signals.noise.kind == Noise.POISSON or signals.sparse is not None):
        return fit(signals)
    sample = signals.read(slice(0, min(signals.count, LOOKED_AT, max(1, 2**24 // domain.graph.size)))).values
    are_angles = np.ones(signals.count, bool)
    if period is None:
        are_angles = _compass_columns(domain.graph.weights, sample, signals.count, together or signals.count > 16)
    if not are_angles.any():
        return fit(signals)
    circle = Circle(period or COMPASS, signed=bool((sample[:, are_angles[: sample.shape[1]]] < 0).any()))
    noise = _on_an_axis(signals.noise)
    cosines, sines = (
        fit(replace(signals, noise=noise, sparse=None, read=partial(_read_part, signals.read, circle, wave)))
        for wave in (np.cos, np.sin)
    )
    others = None if are_angles.all() else fit(signals)
    return Angles(circle, are_angles, cosines, sines, others, at_rows=domain.places is None)


@dataclass(frozen=True)
class Circle:
    """A circle whose circumference is the period, so that a small step along it is one in the angles' unit."""

    period: float
    signed: bool  # whether angles run from -period/2, and not from 0

    @property
    def radius(self) -> float:
        return self.period / (2 * np.pi)

    def project(self, block: Observations, wave: np.ufunc) -> Observations:
        noise = _on_an_axis(block.noise)
        return replace(block, values=self.radius * wave(block.values / self.radius), noise=noise, coefficients=None)

    def wrap(self, angles: Floats) -> Floats:
        start = -self.period / 2 * self.signed
        return np.asarray((angles - start) % self.period + start)

    def distance(self, first: Floats, second: Floats) -> Floats:
        return np.asarray(abs((first - second + self.period / 2) % self.period - self.period / 2))


@dataclass(frozen=True, eq=False)
class Angles:
    circle: Circle
    are_angles: Mask  # (columns,)
    cosines: Method
    sines: Method
    others: Method | None  # for the columns that are no angles
    at_rows: bool  # whether the result has the rows of the readings

    @property
    def blocking(self) -> Blocking:
        blockings = [method.blocking for method in (self.cosines, self.sines, self.others) if method]
        margins = [blocking.margin for blocking in blockings if blocking.margin is not None]
        return Blocking(max(blocking.width for blocking in blockings), max(margins, default=None))

    def __call__(self, block: Observations) -> Denoised:
        are_angles = self.are_angles[block.first : block.first + block.values.shape[1]]
        if self.others is None:
            return self._on_circle(block)
        if not are_angles.any():
            return self.others(block)
        both = Denoised.joined([self.others(block), self._on_circle(block)])
        return both.columns(np.arange(len(are_angles)) + len(are_angles) * are_angles)

    def _on_circle(self, block: Observations) -> Denoised:
        circle = self.circle
        x, y = self.cosines(circle.project(block, np.cos)), self.sines(circle.project(block, np.sin))
        turns = np.arctan2(y.estimate, x.estimate)
        estimate = circle.wrap(circle.radius * turns)
        sigma = np.hypot(x.sigma, y.sigma) if block.noise.sigma is None else x.sigma
        outliers = None if x.outliers is None or y.outliers is None else x.outliers | y.outliers
        if self.at_rows and outliers is not None:
            outliers &= circle.distance(block.values, estimate) > OUTLIER * sigma
            kept = np.where(outliers, not block.noise.despike, block.observed & (block.noise.sigma == 0))
            estimate = np.where(kept, block.values, estimate)
        found = Denoised(estimate, sigma, x.risk + y.risk, outliers, period=np.full(len(sigma), circle.period))
        found = replace(found, noise=np.full(len(sigma), "even, on angles", object), remarks=x.remarks)
        if (
            x.error is None
            or y.error is None
            or x.lower is None
            or x.upper is None
            or y.lower is None
            or y.upper is None
        ):
            return found
        # The delta method: an error along the circle, magnified where the directions disagree and their mean is short.
        gain = circle.radius / np.maximum(np.hypot(x.estimate, y.estimate), 1e-9 * circle.radius)
        error = gain * np.hypot(np.sin(turns) * x.error, np.cos(turns) * y.error)
        reach = np.minimum(gain * np.hypot(x.upper - x.lower, y.upper - y.lower) / 2, 0.475 * circle.period)
        error = np.minimum(error, circle.period / np.sqrt(12))  # both are capped as for a direction that is unknown
        return replace(found, error=error, lower=circle.wrap(estimate - reach), upper=circle.wrap(estimate + reach))


def _on_an_axis(noise: NoiseModel) -> NoiseModel:
    """Even noise in an angle is uneven in its cosine. Outliers are judged, and put back, as angles."""
    return NoiseModel(Noise.AUTO if noise.sigma is None else Noise.GAUSSIAN, noise.sigma, despike=True)


def _read_part(read: Callable[[slice], Observations], circle: Circle, wave: np.ufunc, columns: slice) -> Observations:
    return circle.project(read(columns), wave)


def _compass_columns(weights: Sparse, sample: Floats, count: int, pooled: bool) -> Mask:
    """Which of `count` columns are degrees, judged by the first ones: each by itself or, if `pooled`, all as one.

    Degrees fill a range of 360 to both ends, and neighbours are a whole turn apart more often than half a turn.
    """
    found = np.zeros(count, bool)
    least, most = np.fmin.reduce(sample), np.fmax.reduce(sample)
    fits = ~((least < -COMPASS / 2) | (most > np.where(least < 0, COMPASS / 2, COMPASS)))
    if not (spans := fits & (most - least > 0.95 * COMPASS)).any():
        return found
    vertices = np.arange(0, len(sample), 1 + len(sample) // SAMPLE)
    rows = weights[vertices]
    steps = abs(sample[at_edges(rows, vertices)] - sample[rows.indices]) / COMPASS
    wraps, halves = np.sum(steps > 5 / 6, axis=0), np.sum(abs(steps - 1 / 2) < 1 / 12, axis=0)
    plain = spans & (wraps >= FEWEST_WRAPS) & (wraps > 2 * halves)
    found[: len(plain)] = plain
    found |= pooled and fits.all() and spans.sum() >= 3 and wraps.sum() > 2 * halves.sum() + 3 * FEWEST_WRAPS
    return found
