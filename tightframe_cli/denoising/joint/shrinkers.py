"""Candidate denoisers for a table of times by stations, whose stations are centred and have noise of level 1.

A rotation of the stations keeps white noise white, and so does a Parseval frame in time. Each candidate picks one of
each, and shrinks the coefficients. The constants were fitted on weather and traffic records with added noise.
"""

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.denoising.joint.bulk import optimal_gains, principal_axes

NARROWEST_BAND = 8  # frequencies
CAUTION = 1.2  # times the noise's power, which a pooled power must exceed
PILOT_NOISE = 0.7  # the noise's power in a Wiener gain, less than 1 because a pilot's power is too low
TIMES_PER_REGIME, MOST_REGIMES = 100, 16


def octaves(count: int, width: int = 1) -> Floats:
    """Windows on `count` frequencies whose squares sum to 1, each twice `width` octaves wide."""
    bands = max(int(np.log2(max(count / NARROWEST_BAND, 1)) / width), 1) + 1
    position = np.minimum(np.log2(count / np.maximum(np.arange(count), 1e-3)) / width, bands - 1)
    windows = np.sin(np.pi / 2 * np.maximum(1 - abs(position - np.arange(bands)[:, None]), 0)).astype(np.float32)
    return np.asarray(windows[windows.any(axis=1)])


def to_cosines(table: Floats) -> Floats:
    """Along the axis of time, the last but one. Zeros pad it to a length at which the transform is fast."""
    return np.asarray(fft.dct(table, n=fft.next_fast_len(table.shape[-2], real=True), axis=-2, norm="ortho"))


def from_cosines(coefficients: Floats, times: int | None = None) -> Floats:
    return np.asarray(fft.idct(coefficients, axis=-2, norm="ortho")[..., :times, :])


def _mirrored(table: Floats) -> Floats:
    """Padded by reflection instead, which adds no jump."""
    return np.pad(table, ((0, fft.next_fast_len(len(table), real=True) - len(table)), (0, 0)), "symmetric")


def low_rank(table: Floats, rows: float | None = None, variance: float = 1.0) -> Floats:
    """The singular values shrunk. A windowed table counts as so many `rows` with noise of this `variance`."""
    squares, axes = principal_axes(table)
    gains = optimal_gains(squares / variance, rows or len(table), table.shape[1])
    return np.asarray(table @ axes[:, gains > 0] * gains[gains > 0] @ axes[:, gains > 0].conj().T)


def low_rank_by_band(table: Floats) -> Floats:
    """The same for each band of Fourier coefficients, whose phases let a pattern travel."""
    coefficients = fft.rfft(table, axis=0, norm="ortho")
    total = np.zeros_like(coefficients)
    for window in octaves(len(coefficients), 2):
        inside, energy = window > 0, float(np.sum(window**2))
        rows = energy**2 / float(np.sum(window**4))
        total[inside] += window[inside, None] * low_rank((window[:, None] * coefficients)[inside], rows, energy / rows)
    return np.asarray(fft.irfft(total, len(table), axis=0, norm="ortho"))


def by_map_modes(table: Floats, modes: Floats) -> Floats:
    """Wavelet shrinkage of the amplitudes of the geometry's `modes`, smoothest first. Similar modes pool power."""
    return _wavelet_shrunk(table @ modes, _similar_ranks(len(modes)), 5) @ modes.T


def by_neighbours(table: Floats, kernel: Floats) -> Floats:
    """Wavelet shrinkage of each station's own series, for events that are local. Neighbours pool their power."""
    return _wavelet_shrunk(table, kernel.clip(0) / kernel.clip(0).sum(axis=0), 3)


def by_pilot_spectrum(table: Floats, pilot: Floats) -> Floats:
    """Wiener's filter on each of the pilot's principal components, with the pilot's own spectrum."""
    axes = principal_axes(pilot)[1]
    power = uniform_filter1d(to_cosines(_mirrored(pilot @ axes)) ** 2, 3, axis=0).clip(0)
    shrunk = to_cosines(_mirrored(table @ axes)) * power / (power + PILOT_NOISE)
    return np.asarray(from_cosines(shrunk, len(table)) @ axes.T)


def by_regimes(table: Floats, pilot: Floats) -> Floats:
    """Wiener's filter among times at which the pilot is alike, such as rush hours (Lebrun et al. 2013)."""
    regimes, result = _regimes(pilot), np.empty_like(table)
    for regime in np.unique(regimes):
        inside = regimes == regime
        mean = pilot[inside].mean(axis=0)
        squares, axes = principal_axes(pilot[inside] - mean)
        result[inside] = mean + (table[inside] - mean) @ axes * (squares / (squares + float(inside.sum()))) @ axes.T
    return result


def _wavelet_shrunk(table: Floats, pooling: Floats, reach: int) -> Floats:
    """In a redundant Parseval frame. Power is pooled over `reach` atoms' widths, and between columns by `pooling`."""
    cosines = to_cosines(_mirrored(table))
    total = np.zeros_like(cosines)
    for window in octaves(len(cosines)):
        # A band of low frequencies needs only so many times to hold it.
        count = min(fft.next_fast_len(2 * int(np.flatnonzero(window)[-1] + 1), real=True), len(window))
        window = window[:count]
        coefficients, noise = from_cosines(cosines[:count] * window[:, None]), float(np.mean(window**2))
        width = int(reach / noise) | 1
        power = uniform_filter1d(uniform_filter1d(coefficients**2, width, axis=0), width, axis=0) @ pooling
        gains = 1 - CAUTION * noise / np.maximum(power, CAUTION * noise)
        total[:count] += to_cosines(coefficients * gains) * window[:, None]
    return from_cosines(total, len(table))


def _similar_ranks(count: int) -> Floats:
    ranks = np.arange(count, dtype=np.float32)
    weights = np.exp(-np.minimum(((ranks[:, None] - ranks) / (0.3 + 0.3 * ranks)) ** 2 / 2, 30))
    return np.asarray(weights / weights.sum(axis=0))


def _regimes(pilot: Floats) -> Indices:
    """Lloyd's k-means of the times, started from slices along the first principal component."""
    count = int(np.clip(len(pilot) // TIMES_PER_REGIME, 1, MOST_REGIMES))
    states = pilot @ principal_axes(pilot)[1][:, :16]
    regimes = np.argsort(np.argsort(states[:, 0] * np.sign(np.sum(states[:, 0] ** 3)))) * count // len(pilot)
    for _ in range(8):
        members = (regimes == np.unique(regimes)[:, None]).astype(states.dtype)
        centres = members @ states / members.sum(axis=1, keepdims=True)
        regimes = np.argmax(states @ centres.T - np.sum(centres**2, axis=1) / 2, axis=1)
    return np.asarray(regimes)
