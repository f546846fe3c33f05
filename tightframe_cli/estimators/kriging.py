"""Kriging, for point clouds so small that their graph says less than their distances do."""

from dataclasses import dataclass

import numpy as np

from tightframe_cli import parallel
from tightframe_cli.arrays import Floats

MOST_POINTS = 600
POWERS = (0.75, 1.25, 1.9)  # of the distance, in the variograms: from rough to smooth
STRENGTHS = 40


@dataclass(frozen=True, eq=False)
class Kriging:
    """The posterior mean, averaged over Gaussian priors with variograms a·distance^p by how well each fits."""

    modes: Floats  # (powers, n, n - 1): each prior's eigenvectors, but for the constant
    variances: Floats  # (powers, strengths, n - 1): the signal's along them, over the noise's

    @classmethod
    def on(cls, coordinates: Floats | None) -> "Kriging | None":
        """None where there are no coordinates, or too many or too few points."""
        if coordinates is None or not 3 < len(coordinates) <= MOST_POINTS or not np.ptp(coordinates, axis=0).any():
            return None
        points = coordinates / abs(coordinates).max()
        lengths = np.sum(points**2, axis=1)
        squares = np.maximum(lengths[:, None] + lengths - 2 * points @ points.T, 0) * (1 - np.eye(len(points)))
        priors = parallel.map_all(lambda power: _decompose(squares ** (power / 2)), POWERS)
        spectra, modes = map(np.array, zip(*priors, strict=True))
        spectra = np.maximum(spectra / spectra[:, -1:], 1e-10)
        strengths = np.geomspace(0.5, 10 / np.median(spectra, axis=1), STRENGTHS).T
        return cls(modes, strengths[:, :, None] * spectra[:, None])

    def __call__(self, signals: Floats, noise_variance: Floats) -> Floats:
        """The estimate of `signals` (s, runs, n) under noise of variance `noise_variance` (s,)."""
        rows = signals.reshape(-1, signals.shape[2])
        spectra, misfits = self._fit(rows)
        posterior = self._posterior(misfits / np.repeat(noise_variance, signals.shape[1])[:, None])
        noise = ((posterior @ (1 / (1 + self.variances)) * spectra) @ self.modes.mT).sum(axis=0)
        return np.asarray((rows - noise).reshape(signals.shape), np.float32)

    def nugget(self, signals: Floats) -> Floats:
        """The noise variance of `signals` (s, n): what the variograms leave at distance 0."""
        misfits, freedom = self._fit(signals)[1], self.modes.shape[2]
        return np.asarray((self._posterior(freedom * np.log(misfits)) * misfits).sum(axis=(0, 2)) / freedom)

    def _fit(self, rows: Floats) -> tuple[Floats, Floats]:
        """The rows in each prior's modes, and their Mahalanobis norms (powers, rows, strengths) under unit noise."""
        spectra = rows.astype(float) @ self.modes
        return spectra, spectra**2 @ (1 / (1 + self.variances)).mT + 1e-300

    def _posterior(self, misfits: Floats) -> Floats:
        deviance = misfits + np.log1p(self.variances).sum(axis=2)[:, None]
        likelihood = np.exp((deviance.min(axis=(0, 2), keepdims=True) - deviance) / 2)
        return np.asarray(likelihood / likelihood.sum(axis=(0, 2), keepdims=True))


def _decompose(variogram: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues and eigenvectors of the covariance that a variogram gives to contrasts."""
    means = variogram.mean(axis=0)
    covariance = means + means[:, None] - variogram - 2 * means.mean()  # a mean too many puts the constant first
    spectrum, modes = np.linalg.eigh(covariance)
    return spectrum[1:], modes[:, 1:]
