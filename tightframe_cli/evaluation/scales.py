"""How a signal's energy is spread over the bands of the spectral frame, beside the energy that noise would put there.

The frame is Parseval, so the bands' energies sum to the signal's. White noise gives a band the share Σ‖Ψ‖²/n.
"""

from dataclasses import dataclass, fields

import numpy as np
from scipy.special import ndtri

from tightframe_cli.arrays import Floats, Mask, Sparse
from tightframe_cli.evaluation.autocorrelation import StructureTest
from tightframe_cli.evaluation.local_means import evened, filled
from tightframe_cli.evaluation.wavelengths import Wavelengths
from tightframe_cli.frames.spectral import SpectralFrame
from tightframe_cli.graphs.graph import Graph, laplacian
from tightframe_cli.options import Laplacian

MARGIN = 2.0  # standard deviations of a band's energy under noise, within which it counts as noise


@dataclass(frozen=True)
class Spectra:
    """A row for each column of values. Bands run from coarse to fine, and energies are shares of the variance."""

    energy: Floats  # (s, bands)
    noise: Floats  # (s, bands) what the column's white noise puts there
    length: Floats  # (s,) the wavelength around which the excess lies
    log_p: Floats  # (s,) the natural logarithm of the chance of as much structure in values that have none

    @classmethod
    def joined(cls, parts: list["Spectra"]) -> "Spectra":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))


@dataclass(frozen=True, eq=False)
class Spectrometer:
    """A frame with the lengths of its bands, ready for any number of blocks of columns."""

    frame: SpectralFrame
    laplacian: Sparse
    wavelengths: Wavelengths
    test: StructureTest

    @classmethod
    def on(cls, graph: Graph, frame: SpectralFrame, kind: Laplacian, seed: int) -> "Spectrometer":
        wavelengths = Wavelengths.on(graph, kind, frame.bank.top or 1.0)
        return cls(frame, laplacian(graph.weights, kind), wavelengths, StructureTest.on(graph.weights, seed))

    @property
    def lengths(self) -> Floats:
        """The wavelength at each band's peak. The first band also holds all that is longer."""
        bank = self.frame.bank
        return self.wavelengths(bank.base ** np.arange(-1.0, bank.bands - 1) / bank.scale)

    def __call__(self, values: Floats, depth: Floats | None = None) -> Spectra:
        """For `values` (n, s) with NaN for gaps. With a `depth` (n,) they are counts, in proportion to it."""
        signals, observed = residuals(values, depth)
        # Ranks make the test proof against outliers. Counts keep their size, since it is what depth is set against.
        tested = signals
        if depth is None:
            scores = _standardised(_normal_scores(values), observed)
            tested = _standardised(evened(self.test.levels, scores, observed), observed)
        varies = signals.any(axis=0)
        log_p = np.where(varies, self.test.log_p(tested, observed | ~observed.any(axis=0)), 0)

        coefficients = self.frame.analyze(filled(self.test.levels, signals, observed)).reshape(-1, *signals.shape)
        energy = np.einsum("kij,kij->jk", coefficients, coefficients, dtype=float)
        freedom = np.broadcast_to(observed.T @ (self.frame.atom_norms.reshape(-1, len(values)) ** 2).T, energy.shape)
        freedom = np.maximum(freedom - np.eye(1, energy.shape[1]), 1e-9)  # the mean was taken out of the first band
        noise = freedom * _noise_variance(energy, freedom)
        length = self._length(energy, noise, freedom, coefficients[0])
        total = np.where(varies, energy.sum(axis=1), np.nan)[:, None]
        return Spectra(energy / total, noise / total, np.where(varies, length, np.nan), log_p)

    def _length(self, energy: Floats, noise: Floats, freedom: Floats, coarsest: Floats) -> Floats:
        """The geometric mean of the bands' lengths, weighted by their clear excess; without any, the likeliest band."""
        deviation = np.sqrt(2 / freedom) * noise
        weights = np.maximum(energy - noise - MARGIN * deviation, 0)
        likeliest = np.argmax((energy - noise) / np.maximum(deviation, 1e-300), axis=1)
        weights[np.arange(len(weights)), likeliest] += 1e-300
        lengths = np.tile(self.lengths, (len(weights), 1))
        lengths[:, 0] = self.wavelengths(self._coarsest_eigenvalue(coarsest, energy[:, 0], noise[:, 0]))
        return np.asarray(np.exp((weights * np.log(lengths)).sum(axis=1) / weights.sum(axis=1)))

    def _coarsest_eigenvalue(self, coefficients: Floats, energy: Floats, noise: Floats) -> Floats:
        """The Rayleigh quotient of the first band's excess. On many points that band spans a wide range of lengths."""
        bank = self.frame.bank
        eigenvalues = np.linspace(0.005, 0.995, 100) / bank.scale
        density = bank.energies(eigenvalues)[0] * eigenvalues ** (self.wavelengths.dimension / 2 - 1)  # Weyl's law
        of_noise = noise * np.average(eigenvalues, weights=density)
        roughness = np.einsum("ij,ij->j", coefficients, self.laplacian @ coefficients)
        # The noise's part is known to about a tenth, and no smaller remainder can be told.
        quotient = np.maximum(roughness - of_noise, of_noise / 10) / np.maximum(energy - noise, 1e-9 * energy + 1e-300)
        return np.asarray(np.minimum(quotient, 1 / bank.scale))


def split_into_bands(frame: SpectralFrame, signal: Floats) -> Floats:
    """ζ_k(L)·signal for each band k: (n,) → (bands, n). The parts sum to the signal."""
    coefficients = frame.analyze(signal[:, None])
    parts = []
    for band in frame.bands:
        alone = np.zeros_like(coefficients)
        alone[band] = coefficients[band]
        parts.append(frame.synthesize(alone)[:, 0])
    return np.array(parts)


def residuals(values: Floats, depth: Floats | None) -> tuple[Floats, Mask]:
    """The columns at mean 0 and variance 1 with 0 in the gaps, and where they are observed: (n, 1) if all alike.

    Counts become Pearson residuals (Lause, Berens and Kobak 2021) of a negative binomial whose mean is in proportion
    to the depth, and whose dispersion is fitted to each column by moments.
    """
    observed = ~np.isnan(values) if depth is None else ~np.isnan(values) & (depth[:, None] > 0)
    values = np.where(observed, values, 0)
    if (observed == observed[:, :1]).all():
        observed = observed[:, :1]
    if depth is not None:
        exposure = np.where(observed, depth[:, None], 0)
        means = exposure * (values.sum(axis=0) / np.maximum(exposure.sum(axis=0), 1e-300))
        values -= means
        values[abs(values) <= 1e-12 * means] = 0
        surplus = np.einsum("ij,ij->j", values, values) - means.sum(axis=0)
        dispersion = np.maximum(surplus, 0) / np.maximum(np.einsum("ij,ij->j", means, means), 1e-300)
        values /= np.sqrt(np.maximum(means * (1 + dispersion * means), 1e-300))
    return _standardised(values, observed), observed


def _standardised(values: Floats, observed: Mask) -> Floats:
    count = np.maximum(observed.sum(axis=0), 1)
    values = values / np.maximum(abs(values).max(axis=0), 1e-300)  # a constant becomes ±1, and so is centred exactly
    values -= observed * (values.sum(axis=0) / count)
    values /= np.maximum(np.sqrt(np.einsum("ij,ij->j", values, values) / count), 1e-300)
    return np.asarray(values)


def _normal_scores(values: Floats) -> Floats:
    """Each value as the normal quantile of its rank in its column. Ties share their mean rank, and gaps are 0."""
    scores = np.zeros(values.shape[::-1])
    for score, column in zip(scores, values.T, strict=True):
        observed = ~np.isnan(column)
        _, which, ties = np.unique(column[observed], return_inverse=True, return_counts=True)
        score[observed] = ndtri((ties.cumsum() - ties / 2) / max(len(which), 1))[which]
    return np.ascontiguousarray(scores.T)


def _noise_variance(energy: Floats, freedom: Floats) -> Floats:
    """(s, 1): the energy per degree of freedom in the band where it is surely lowest. A signal can only add to it."""
    levels = energy / freedom
    quietest = np.argmin(
        np.where(freedom >= 1, levels * np.exp(2 * MARGIN * np.sqrt(2 / np.maximum(freedom, 1))), np.inf), axis=1
    )
    return np.take_along_axis(levels, quietest[:, None], axis=1)
