"""A stationary Gaussian model of stations by times, given by its cross-spectrum.

Tables here are float32, with a row per time and a column per station. The Fourier coefficients of such a table are
independent between frequencies (Whittle's approximation). At the frequency f their precision matrix is

    P(f) = Σ_b w_b(f) P_b / g(f),

where the windows w_b sum to 1, P_b belongs to a band, and g is the power that all stations share. Sharp lines in g
carry daily and yearly cycles, and the phases of P_b say which station leads which. A product with P costs two Fourier
transforms and a matrix product per band, whatever the gaps are.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from tightframe_cli.arrays import Floats

Complexes: TypeAlias = NDArray[np.complexfloating[Any, Any]]

FOLDS = 4  # every fourth frequency is in one fold


@dataclass(frozen=True, eq=False)
class Bands:
    """Overlapping bands of frequency. Coefficients are laid out as (folds, frequencies per fold, stations)."""

    length: int  # times
    windows: Floats  # (bands, folds, frequencies per fold), and 0 past the highest frequency

    @classmethod
    def of(cls, length: int, ordered: bool) -> "Bands":
        """Triangles, evenly spaced in √f. Their number was fitted on weather, traffic and air quality records."""
        count = int(np.clip(round((length / 12) ** (1 / 3)), 3, 10)) if ordered else 1
        position = (count - 1) * np.sqrt(np.linspace(0, 1, length // 2 + 1))
        windows = np.maximum(1 - abs(position - np.arange(count)[:, None]), 0).astype(np.float32)
        return cls(length, np.moveaxis(folded(windows.T), -1, 0))

    def __len__(self) -> int:
        return len(self.windows)

    def __iter__(self) -> Iterator[tuple[slice, Floats]]:
        """Each band's place along the second axis of the coefficients, and its window there."""
        for window in self.windows:
            inside = np.flatnonzero(window.any(axis=0))
            span = slice(inside[0], inside[-1] + 1)
            yield span, window[:, span, None]

    def unfolded(self, array: NDArray[Any]) -> NDArray[Any]:
        """The inverse of `folded`."""
        return array.swapaxes(0, 1).reshape(-1, *array.shape[2:])[: self.length // 2 + 1]

    def analyze(self, table: Floats, power: Floats) -> Complexes:
        return folded(fft.rfft(table, axis=0, norm="ortho") * (power**-0.5)[:, None])

    def synthesize(self, coefficients: Complexes, power: Floats) -> Floats:
        """The adjoint of `analyze`."""
        weighted = self.unfolded(coefficients) * (power**-0.5)[:, None]
        return np.asarray(fft.irfft(weighted, self.length, axis=0, norm="ortho"))


def folded(array: NDArray[Any]) -> NDArray[Any]:
    """The first axis, padded with zeros and dealt out to the folds."""
    padding = np.zeros((-len(array) % FOLDS, *array.shape[1:]), array.dtype)
    return np.concatenate([array, padding]).reshape(-1, FOLDS, *array.shape[1:]).swapaxes(0, 1)


@dataclass(frozen=True, eq=False)
class CrossSpectrum:
    """The matrices have the shape (bands, folds, stations, stations), or one fold where all folds share them."""

    bands: Bands
    power: Floats  # g, (frequencies,)
    roots: Complexes  # R with P_b = R* R
    precisions: Complexes
    weights: Floats  # (bands, targets) with which `shrinkage` made the covariances

    def weighted(self, coefficients: Complexes) -> Complexes:
        """Σ_b w_b P_b, applied to coefficients."""
        total = np.zeros_like(coefficients)
        for (span, window), precision in zip(self.bands, self.precisions, strict=True):
            total[:, span] += coefficients[:, span] @ precision * window
        return total

    def __matmul__(self, table: Floats) -> Floats:
        """The precision matrix of all times and stations, applied to a table."""
        return self.bands.synthesize(self.weighted(self.bands.analyze(table, self.power)), self.power)

    def random_pull(self, rng: np.random.Generator) -> Floats:
        """A Gaussian table whose covariance is the model's precision."""
        n = self.roots.shape[-1]
        total = np.zeros((*self.bands.windows.shape[1:], n), np.complex64)
        for (span, window), root in zip(self.bands, self.roots, strict=True):
            white = rng.standard_normal((*window.shape[:2], 2 * n), np.float32).view(np.complex64)
            total[:, span] += white @ root * np.sqrt(window / 2)
        return self.bands.synthesize(total, self.power)

    def own_precision(self) -> Floats:
        """The diagonal of P(f): (frequencies, stations)."""
        windows = self.bands.unfolded(np.moveaxis(self.bands.windows, 0, -1))
        return np.asarray(windows @ self.precisions.diagonal(0, 2, 3).real.mean(axis=1) / self.power[:, None])
