"""The papers' estimators and their baselines as methods. Each treats a column alone, with one noise level."""

from dataclasses import dataclass, replace

import numpy as np

from tightframe_cli.arrays import Indices
from tightframe_cli.denoising.gaps import Observed
from tightframe_cli.denoising.method import Blocking, Denoised, Method, by_gap_pattern
from tightframe_cli.denoising.noise.anscombe import unbiased_inverse
from tightframe_cli.denoising.noise.gauge import NoiseGauge
from tightframe_cli.denoising.observations import Observations
from tightframe_cli.denoising.paper.baselines import Baseline
from tightframe_cli.denoising.paper.thresholding import threshold_frame
from tightframe_cli.denoising.paper.whitening import Whitened
from tightframe_cli.frames.frame import Frame
from tightframe_cli.frames.haar import HaarFrame
from tightframe_cli.graphs.graph import Graph
from tightframe_cli.options import Rule, Threshold


@dataclass(frozen=True, eq=False)
class Thresholding:
    """Equation 16 of the frame paper, in any frame. Only a Haar frame can take gaps."""

    graph: Graph
    gauge: NoiseGauge | None  # if σ is to be estimated
    frame: Frame
    threshold: Threshold | float
    rule: Rule

    @property
    def blocking(self) -> Blocking:
        return Blocking.for_rows(self.graph.size)

    def __call__(self, block: Observations) -> Denoised:
        return by_gap_pattern(block, lambda alike: (self._complete if alike.observed.all() else self._with_gaps)(alike))

    def _complete(self, block: Observations) -> Denoised:
        white = Whitened.of(block.values, block.noise, self.graph.components)
        sigma, coefficients = white.sigma(block.noise, self.gauge), block.coefficients
        if coefficients is not None:
            coefficients = (coefficients / white.standard.scale).astype(self.frame.atom_norms.dtype)
        found = threshold_frame(self.frame, white.standard.signals, sigma, self.threshold, self.rule, coefficients)
        return white.restored(found[0], sigma, found[1])

    def _with_gaps(self, block: Observations) -> Denoised:
        """Estimate the coefficients from the observed vertices, and threshold each by its own standard deviation."""
        assert isinstance(self.frame, HaarFrame)
        seen = Observed.of(self.graph, block.observed[:, 0])
        white = Whitened.of(block.values[seen.vertices], block.noise, seen.components)
        sigma = white.sigma(block.noise, self.gauge and NoiseGauge.on(seen.weights, seen.coordinates))
        standard, signals = white.standard, block.values.copy()
        signals[seen.vertices] = standard.signals
        coefficients, norms = self.frame.analyze_observed(signals)
        filled = self.frame.synthesize(coefficients)
        estimate, _ = threshold_frame(self.frame, filled, sigma, self.threshold, self.rule, coefficients, norms)
        means = seen.spread(np.broadcast_to(standard.means, standard.signals.shape).T).T
        estimate, sigma = means + standard.scale * estimate, standard.scale * sigma
        if white.counts:
            estimate, sigma = unbiased_inverse(estimate), np.sqrt(white.values.mean(axis=0))
        return Denoised(seen.reach_the_rest(self.graph, estimate), sigma, np.full(len(sigma), np.nan))


@dataclass(frozen=True, eq=False)
class LinearSmoothing:
    """One of the frame paper's linear baselines."""

    groups: Indices  # of vertices that are centred together
    gauge: NoiseGauge | None
    baseline: Baseline

    @property
    def blocking(self) -> Blocking:
        return Blocking.for_rows(len(self.groups))

    def __call__(self, block: Observations) -> Denoised:
        white = Whitened.of(block.values, block.noise, self.groups)
        sigma = white.sigma(block.noise, self.gauge)
        estimate, freedom = self.baseline(white.standard.signals, sigma)
        return white.restored(estimate, sigma, freedom)


@dataclass(frozen=True, eq=False)
class KeepingCoefficients:
    """Adds the frame coefficients of the centred input to another method's result."""

    inner: Method
    frame: Frame
    components: Indices

    @property
    def blocking(self) -> Blocking:
        return self.inner.blocking

    def __call__(self, block: Observations) -> Denoised:
        if block.coefficients is None:
            standard = Whitened.of(block.values, block.noise, self.components).standard
            block = replace(block, coefficients=self.frame.analyze(standard.signals) * standard.scale)
        return replace(self.inner(block), coefficients=block.coefficients)
