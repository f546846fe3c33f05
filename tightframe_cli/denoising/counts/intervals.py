"""Intervals for a new count whose mean is known only to within a standard error."""

import numpy as np

from tightframe_cli.arrays import Floats

TAIL, NORMAL_QUANTILE = 0.025, 1.959964
LARGEST_EXACT_MEAN = 30.0


def count_interval(mean: Floats, error: Floats) -> tuple[Floats, Floats]:
    """The 2.5% and 97.5% quantiles of the gamma–Poisson distribution. They are whole, so they cover at least 95%.

    SciPy's quantiles take microseconds each, which is minutes for a matrix of cells. Here small means are summed
    exactly, and large ones use the Wilson–Hilferty approximation to a shifted gamma with the same three moments.

    >>> [int(end[0]) for end in count_interval(np.array([10.0]), np.array([0.0]))]
    [4, 17]
    """
    shape, mean = mean.shape, np.maximum(mean.ravel(), 1e-30, dtype=float)
    surplus = np.clip(error.ravel() ** 2 / mean, 1e-9, 1e9)  # the variance over the mean, less 1
    spread = np.sqrt(mean * (1 + surplus))
    sixth = (1 + 2 * surplus) / spread / 6  # of the skewness
    lower, upper = (
        np.maximum(np.round(mean + spread * (np.maximum(1 - sixth**2 + z * sixth, 0) ** 3 - 1) / (3 * sixth)), 0)
        for z in (-NORMAL_QUANTILE, NORMAL_QUANTILE)
    )
    small = np.flatnonzero((mean < LARGEST_EXACT_MEAN) & (spread < LARGEST_EXACT_MEAN))
    lower[small], upper[small] = _summed(mean[small], surplus[small])
    return lower.reshape(shape), upper.reshape(shape)


def _summed(mean: Floats, surplus: Floats) -> tuple[Floats, Floats]:
    lower, upper, rows, count = np.zeros(len(mean)), np.zeros(len(mean)), np.arange(len(mean)), 0
    chance = below = np.exp(-mean * np.log1p(surplus) / surplus)
    while (going := below < 1 - TAIL).any():
        rows, mean, surplus, chance, below = rows[going], mean[going], surplus[going], chance[going], below[going]
        chance = chance * (mean + count * surplus) / (1 + surplus) / (count + 1)
        count += 1
        lower[rows[below < TAIL]], upper[rows] = count, count
        below = below + chance
    return lower, upper
