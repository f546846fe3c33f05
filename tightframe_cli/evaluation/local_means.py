"""Local means on a graph's coarsenings: of the values, to fill gaps, and of their squares, to even out noise."""

from collections.abc import Sequence

import numpy as np

from tightframe_cli.arrays import Floats, Mask
from tightframe_cli.evaluation.autocorrelation import Level, descend
from tightframe_cli.evaluation.moran import Sample, dot

PRIOR_VALUES = 100  # the weight of the coarser mean in a cell's, for pure noise; chosen so that little of it spreads
LEVELS_SHARING = 6  # the levels over which a pattern spreads its variance; fitted on made-up uneven noise and patches
LEAST_VARIANCE = 0.05  # of a region, as a share of the column's; it only keeps the divisor positive


def filled(levels: Sequence[Level], signals: Floats, observed: Mask) -> Floats:
    """With a smooth local mean in the gaps, whose outlines would otherwise show in every band."""
    if observed.all() or not levels:
        return signals
    prior = PRIOR_VALUES * np.clip(1 - _correlation(levels[0], signals, observed), 0.01, 1)
    return np.where(observed, signals, _local_means(levels, signals, observed, prior))


def evened(levels: Sequence[Level], scores: Floats, observed: Mask) -> Floats:
    """Standardised columns over their local root mean square, so that a noisy region does not pass for structure.

    The divisor does not see the signs, and so adds no correlation. It is near 1 unless nearby squares are alike.
    """
    if not levels:
        return scores
    squares = scores * scores
    # Where ties leave the scores skewed, a part of the square only repeats the score. That part is signal.
    squares -= observed + scores * (dot(squares, scores) / np.maximum(observed.sum(axis=0), 1))
    shared = np.clip(_correlation(levels[0], squares, observed), 1e-6, 0.99)
    variances = 1 + _local_means(levels, squares, observed, LEVELS_SHARING * (1 - shared) / shared)
    return np.asarray(scores / np.sqrt(np.maximum(variances, LEAST_VARIANCE)))


def _correlation(level: Level, signals: Floats, observed: Mask) -> Floats:
    """Between neighbours, for each centred column."""
    links = level.cells.links
    return np.asarray(dot(signals, links @ signals) / np.maximum(dot(signals**2, links @ observed), 1e-300))


def _local_means(levels: Sequence[Level], signals: Floats, observed: Mask, prior: Floats) -> Floats:
    """Pull-push interpolation (Gortler et al. 1996) of centred columns.

    Each cell's mean is shrunk to that of the next coarser level, which counts as `prior` values.
    """
    samples = list(descend(levels, Sample(signals, observed.astype(float), np.zeros(0), np.zeros(0))))
    means = np.zeros(1)
    for level, (cells, sample) in zip(levels[::-1], samples[::-1], strict=True):
        roots = np.sqrt(cells.sizes)
        means = (sample.sums * roots + prior * means) / (sample.observed * cells.sizes + prior)
        degrees = cells.links.sum(axis=1)[:, None]
        means = means + (cells.links @ means - degrees * means) / np.maximum(1.5 * degrees, 1e-300)
        means = level.gather.T @ (means * roots) / (level.gather.T @ roots)
    return means
