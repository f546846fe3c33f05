"""Kriging with power variograms. A graph's filters depend on where the points happen to lie; distances do not."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.execution import parallel

EXACT_UP_TO = 600  # points; more are described by their distances to some landmarks
MOST_LANDMARKS, FEWEST_LANDMARKS = 160, 32
MOST_DISTANCES = 2**22
MOST_AXES, UNLIKE = 4, 10  # space and time; the ratio of spreads from which the likelihood may choose to rescale them
POWERS = (0.75, 1.9)  # of the distance, in a rough and a smooth variogram; landmarks can carry only the last
EXPONENTS = (0.7, 1, 1.5, 2.2)  # on a variogram's spectrum, which make its prior rougher or smoother
FEW_STAND_INS = 0.002  # of the readings: so few outliers, once replaced, are not worth new modes (chosen for speed)
STRENGTHS = 30  # ratios of signal to noise, for each of those priors


@dataclass(frozen=True, eq=False)
class Kriging:
    """The posterior mean, averaged over Gaussian priors by how well each fits."""

    modes: Floats  # (variograms, m, n) orthonormal rows, from rough to smooth, without the constant
    spectra: Floats  # (variograms, m): the variogram's variance along each mode
    variances: Floats  # (variograms, priors, m): the signal's along them, over the noise's
    whitening: Floats  # (n,) 1/σ of each reading; the modes are those of the signal times this

    @classmethod
    def on(cls, coordinates: Floats | None) -> "Kriging | None":
        """None where there are no coordinates, or too many or too few points."""
        if coordinates is None or not 3 < len(coordinates) <= MOST_DISTANCES // FEWEST_LANDMARKS:
            return None
        n, points = len(coordinates), coordinates / (abs(coordinates).max() or 1)
        count = n if n <= EXACT_UP_TO else min(MOST_LANDMARKS, MOST_DISTANCES // n)
        landmarks = np.linspace(0, n - 1, count).round().astype(int)
        if not np.ptp(points[landmarks], axis=0).any():
            return None
        bases = []
        for scaled in _scalings(points):
            lengths = np.einsum("ij,ij->i", scaled, scaled)
            squares = np.maximum(lengths[landmarks, None] + lengths - 2 * scaled[landmarks] @ scaled.T, 0)
            squares[np.arange(count), landmarks] = 0
            bases += parallel.map_all(partial(_modes, squares, landmarks), POWERS if count == n else POWERS[-1:])
        spectra, modes = map(np.array, zip(*bases, strict=True))
        return cls(modes, spectra, _prior_variances(spectra), np.ones(n))

    def weighted(self, precision: Floats) -> "Kriging":
        """For readings with the noise variance 1/`precision`."""
        if 0 < np.count_nonzero(precision != 1) < FEW_STAND_INS * len(precision) and precision.max() <= 1:
            return self
        whitening = np.sqrt(precision)
        centred = self.modes - (self.modes @ precision / precision.sum())[..., None]
        bases = map(_principal_axes, np.sqrt(np.maximum(self.spectra, 0))[..., None] * centred * whitening)
        spectra, modes = map(np.array, zip(*bases, strict=True))
        return Kriging(modes, spectra, _prior_variances(spectra), whitening)

    def __call__(self, signals: Floats, noise_variance: Floats) -> Floats:
        """The estimate of `signals` (s, runs, n) under noise of variance `noise_variance` (s,)."""
        rows = signals.reshape(-1, signals.shape[2])
        means, spectra, misfits = self._fit(rows)
        posterior = self._posterior(misfits / np.repeat(noise_variance, signals.shape[1])[:, None])
        kept = posterior @ (self.variances / (1 + self.variances)) * spectra
        estimate = means + (kept @ self.modes).sum(axis=0) / self.whitening
        return np.asarray(estimate.reshape(signals.shape), np.float32)

    def nugget(self, signals: Floats) -> Floats:
        """The noise variance of `signals` (s, n): what the variograms leave at distance 0."""
        misfits, freedom = self._fit(signals)[2], signals.shape[1] - 1
        return np.asarray((self._posterior(freedom * np.log(misfits)) * misfits).sum(axis=(0, 2)) / freedom)

    def _fit(self, rows: Floats) -> tuple[Floats, Floats, Floats]:
        """The rows' means, the rest in the modes, and its squared Mahalanobis norms (variograms, rows, priors)."""
        means = (rows @ self.whitening**2 / np.sum(self.whitening**2))[:, None]
        rows = (rows - means) * self.whitening
        spectra = rows @ self.modes.mT
        outside = np.maximum(np.vecdot(rows, rows) - np.vecdot(spectra, spectra), 1e-300)
        return means, spectra, spectra**2 @ (1 / (1 + self.variances)).mT + outside[..., None]

    def _posterior(self, misfits: Floats) -> Floats:
        deviance = misfits + np.log1p(self.variances).sum(axis=2)[:, None]
        likelihood = np.exp((deviance.min(axis=(0, 2), keepdims=True) - deviance) / 2)
        return np.asarray(likelihood / likelihood.sum(axis=(0, 2), keepdims=True))


def _scalings(points: Floats) -> list[Floats]:
    """The points as they are, and before that with equal spreads if their few axes seem to be in unlike units."""
    spreads = points.std(axis=0)
    varied = spreads > 1e-12 * spreads.max()
    if points.shape[1] > MOST_AXES or spreads.max() < UNLIKE * spreads[varied].min():
        return [points]
    return [points[:, varied] / spreads[varied], points]


def _prior_variances(spectra: Floats) -> Floats:
    """Each spectrum to each exponent, scaled from where the first mode is lost in noise to where most stand out."""
    shapes = np.maximum(spectra / spectra[:, -1:], 1e-10)[:, None] ** np.array(EXPONENTS)[:, None]
    strengths = np.geomspace(0.5, 10 / np.median(shapes, axis=2), STRENGTHS, axis=2)
    return np.asarray((strengths[..., None] * shapes[:, :, None]).reshape(len(spectra), -1, spectra.shape[1]))


def _modes(squares: Floats, landmarks: Indices, power: float) -> tuple[Floats, Floats]:
    """The eigenvalues and eigenvectors of the covariance that the variogram distance^power gives to contrasts.

    `squares` are the squared distances (landmarks, n). The other points follow the landmarks by Nyström's method.
    """
    variogram = squares ** (power / 2)
    among = variogram[:, landmarks]
    means = among.mean(axis=0)
    # Double centring would leave the constant at eigenvalue 0. A second grand mean makes that negative, and so first.
    spectrum, modes = np.linalg.eigh(means + means[:, None] - among - 2 * means.mean())
    spectrum, modes = spectrum[1:], modes.T[1:]
    if among.shape == variogram.shape:
        return spectrum, modes
    return _principal_axes(_whitened(spectrum, modes) @ (variogram - variogram.mean(axis=1, keepdims=True)))


def _principal_axes(features: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues and eigenvectors of FᵀF for `features` F (m, n), from the smaller matrix FFᵀ."""
    spectrum, turns = np.linalg.eigh(features @ features.T)
    return spectrum, _whitened(spectrum, turns.T) @ features


def _whitened(spectrum: Floats, modes: Floats) -> Floats:
    """Each mode over the root of its eigenvalue, or 0 if that is only rounding."""
    return np.asarray(modes / np.sqrt(np.where(spectrum > 1e-11 * spectrum[-1], spectrum, np.inf))[:, None])
