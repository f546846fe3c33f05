"""The default method for a single column, at its readings."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.denoising.adaptive.candidates.pooling import PooledShrinkage
from tightframe_cli.denoising.adaptive.recipe import Auto
from tightframe_cli.denoising.centring import component_means
from tightframe_cli.denoising.gaps import Observed
from tightframe_cli.denoising.method import Blocking, Denoised, Domain, by_gap_pattern
from tightframe_cli.denoising.noise.gauge import NoiseGauge
from tightframe_cli.denoising.observations import Observations
from tightframe_cli.denoising.paper.whitening import NEGLIGIBLE, Whitened, needs_gauge
from tightframe_cli.frames.frame import Frame


@dataclass(frozen=True, eq=False)
class Adaptive:
    """Estimates at the readings, and NaN in the gaps."""

    domain: Domain
    auto: Auto
    gauge: NoiseGauge

    @classmethod
    def on(cls, domain: Domain, frame: Callable[[], Frame]) -> "Adaptive":
        graph = domain.graph
        auto = Auto.on(graph.weights, graph.coordinates, PooledShrinkage.of(frame(), graph.weights), domain.seed)
        return cls(domain, auto, NoiseGauge.on(graph.weights, graph.coordinates))

    @property
    def blocking(self) -> Blocking:
        return Blocking.for_rows(self.domain.graph.size)

    def __call__(self, block: Observations) -> Denoised:
        return by_gap_pattern(block, self._alike)

    def _alike(self, block: Observations) -> Denoised:
        if block.observed.all():
            return _denoise(self.auto, self.gauge, block, self.domain.graph.components)
        seen = Observed.of(self.domain.graph, block.observed[:, 0])
        shrink = partial(_shrink_observed, self.auto.shrink, seen)
        auto = Auto.on(seen.weights, seen.coordinates, shrink, self.domain.seed)
        there = Observations.of(block.values[seen.vertices], block.noise)
        found = _denoise(auto, NoiseGauge.on(seen.weights, seen.coordinates), there, seen.components)
        estimate = np.full(block.values.shape, np.nan)
        estimate[seen.vertices] = found.estimate
        return replace(found, estimate=estimate)


def _denoise(auto: Auto, gauge: NoiseGauge, block: Observations, components: Indices) -> Denoised:
    white = Whitened.of(block.values, block.noise, components)
    signals, sigma = white.standard.signals, white.sigma(block.noise, gauge)
    estimate, freedom = signals.copy(), np.full(len(sigma), float(len(signals)))
    if (noisy := sigma > NEGLIGIBLE).any():
        found = auto(signals[:, noisy], sigma[noisy], revise=needs_gauge(block.noise))
        estimate[:, noisy], freedom[noisy], sigma[noisy] = found
    return white.restored(estimate - component_means(estimate, components), sigma, freedom)


def _shrink_observed(shrink: Callable[[Floats], Floats], seen: Observed, signals: Floats) -> Floats:
    """The stored frame's candidates, for signals on the observed vertices."""
    return shrink(seen.spread(signals)).take(seen.vertices, axis=-1)
