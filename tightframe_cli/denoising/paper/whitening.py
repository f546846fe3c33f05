"""The frame paper's setting: centred signals with white Gaussian noise. Values go there, and estimates back."""

from dataclasses import dataclass

import numpy as np

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.denoising.centring import Standardized
from tightframe_cli.denoising.method import Denoised
from tightframe_cli.denoising.noise.anscombe import anscombe, anscombe_sigma, to_rates
from tightframe_cli.denoising.noise.gauge import NoiseGauge
from tightframe_cli.denoising.observations import NoiseModel
from tightframe_cli.options import Noise

NEGLIGIBLE = 1e-12  # a σ below this share of the signal's size is float64 rounding


@dataclass(frozen=True)
class Whitened:
    """Complete values (n, s), centred within `groups` of vertices and scaled. Counts get Anscombe's transform."""

    values: Floats
    groups: Indices
    counts: bool
    standard: Standardized

    @classmethod
    def of(cls, values: Floats, noise: NoiseModel, groups: Indices) -> "Whitened":
        counts = noise.kind == Noise.POISSON
        return cls(values, groups, counts, Standardized.of(anscombe(values) if counts else values, groups))

    def sigma(self, noise: NoiseModel, gauge: NoiseGauge | None) -> Floats:
        """The noise level of each standardized signal."""
        if self.counts:
            return anscombe_sigma(self.values) / self.standard.scale
        if noise.sigma is not None:
            return np.asarray(np.minimum(noise.sigma / self.standard.scale, 1 / NEGLIGIBLE))
        assert gauge is not None
        sigma = gauge(self.standard.signals)
        return np.where(sigma > NEGLIGIBLE, sigma, 0)

    def restored(self, estimate: Floats, sigma: Floats, freedom: Floats) -> Denoised:
        """The result in the values' units, from an estimate of the standardized signals and its degrees of freedom."""
        estimate, sigma = self.standard.means + self.standard.scale * estimate, self.standard.scale * sigma
        if self.counts:
            estimate, sigma = to_rates(estimate, self.values, self.groups), np.sqrt(self.values.mean(axis=0))
        means = self.groups.max() + 1  # each is one more degree of freedom
        return Denoised(estimate, sigma, sure(estimate - self.values, sigma, freedom + means))


def needs_gauge(noise: NoiseModel) -> bool:
    """Whether σ must be estimated."""
    return noise.sigma is None and noise.kind != Noise.POISSON


def sure(residuals: Floats, sigma: Floats, freedom: Floats) -> Floats:
    """Stein's estimate of the mean squared error, held above half the noise that the degrees of freedom let through."""
    share = np.minimum(freedom / len(residuals), 1)
    with np.errstate(over="ignore", invalid="ignore"):
        risk = np.einsum("ij,ij->j", residuals, residuals) / len(residuals) + sigma**2 * (2 * share - 1)
        return np.asarray(np.maximum(risk, sigma**2 * share / 2))
