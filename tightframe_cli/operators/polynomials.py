"""Filters as Chebyshev series in 1 - 2λ/bound. With λ = bound·sin²(θ/2) these are cosine series in θ."""

from collections.abc import Callable

import numpy as np

from tightframe_cli.arrays import Floats

ANGLES_PER_TERM = 16
TIGHTENING_ROUNDS = 30


def fit(filters: Callable[[Floats], Floats], bound: float, order: int) -> Floats:
    """The coefficients (filters, order + 1) of `filters(λ)` on [0, bound]. They sum to the response at λ = 0."""
    angles = np.linspace(0, 2 * np.pi, ANGLES_PER_TERM * (order + 1), endpoint=False)
    return _series(filters(bound * np.sin(angles / 2) ** 2))


def responses(coefficients: Floats) -> Floats:
    """The polynomials' values at evenly spaced θ."""
    count = ANGLES_PER_TERM * coefficients.shape[1]
    return np.asarray((count * np.fft.irfft(coefficients.astype(float), count) + coefficients[:, :1]) / 2)


def tightened(coefficients: Floats) -> Floats:
    """Nearby polynomials whose squares sum more nearly to 1, by projecting on each of the two demands in turn."""
    for _ in range(TIGHTENING_ROUNDS):
        values = responses(coefficients)
        coefficients = _series(values / np.linalg.norm(values, axis=0))
    return coefficients


def _series(values: Floats) -> Floats:
    count = values.shape[1]
    coefficients = np.fft.rfft(values)[:, : count // ANGLES_PER_TERM].real * (2 / count)
    coefficients[:, 0] /= 2
    return np.asarray(coefficients, np.float32)
