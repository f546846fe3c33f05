"""How the noise level varies from reading to reading: with the signal, with place, with both, or as that of counts."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from tightframe_cli.arrays import Floats, Indices

MEAN_SIZE = np.sqrt(2 / np.pi)  # E|z| of unit Gaussian noise
LEAST_SHARE = 0.01  # of the mean noise level, where readings seem exact
PER_BIN, MOST_BINS = 60, 16  # residuals in a bin of the signal's values, for a level to within a tenth
# Fitted on made-up signals with even, patchy, multiplicative and heavy-tailed noise.
COST = 2.5  # in log likelihood, of each degree of freedom
WORTHWHILE = 0.03  # the least gain for each reading: that of two halves whose variances differ twofold
FEW, SPAN = 0.07, 1.5  # σ must vary by this factor without its extreme shares, which may be the signal's own peaks
CLIP = 4.0  # residuals count up to so many σ
POISSON_WITHIN = 0.3  # of the logarithm of variance over mean


class NoiseKind(StrEnum):
    EVEN = "even"
    GIVEN = "given for each reading"
    LEVEL = "varying with the signal"
    PLACE = "varying with place"
    BOTH = "varying with the signal and with place"
    COUNTS = "counts"


@dataclass(frozen=True)
class Profile:
    kind: NoiseKind
    levels: Floats  # (n,) σ at each reading
    freedom: float  # spent on fitting them


Smooth = Callable[[Floats, Floats | None], Floats]  # a wide filter of a signal (n,), which stops at a pilot's steps


def fit_profile(residuals: Floats, signal: Floats, smooth: Smooth, smooth_freedom: float) -> Profile:
    """The profile with the best penalised likelihood for `residuals` (n,), which have about the noise's size."""
    sizes = abs(residuals) / MEAN_SIZE
    least = LEAST_SHARE * sizes.mean()
    even = Profile(NoiseKind.EVEN, np.full(len(sizes), sizes.mean()), 1)
    if not least:
        return even
    by_level = _by_level(sizes, signal, least)
    profiles = [
        even,
        by_level,
        Profile(NoiseKind.PLACE, _by_place(sizes, even.levels, smooth, least), smooth_freedom),
        Profile(NoiseKind.BOTH, _by_place(sizes, by_level.levels, smooth, least), smooth_freedom + by_level.freedom),
    ]
    parts = np.array([0, 1, 1, 2])
    costs = [_misfit(residuals, profile.levels) + COST * profile.freedom for profile in profiles]
    best = profiles[int(np.argmin(costs + WORTHWHILE * len(sizes) * parts))]
    quiet, loud = np.quantile(best.levels, [FEW, 1 - FEW])
    return best if loud > SPAN * quiet else even


def are_counts(values: Floats, patches: Indices, sigmas: Floats) -> bool:
    """Whether `values` are whole numbers whose variance equals their mean, in `patches` that have these σ."""
    varied = sigmas > 0
    if not (varied.any() and are_whole(values) and values.min() >= 0):
        return False
    variances = 2 * np.log(sigmas[varied])
    excess = variances - np.log(values[patches[varied]].mean(axis=1))
    scatter, scatter_if_even = (np.mean(abs(each - np.median(each))) for each in (excess, variances))
    return bool(abs(np.median(excess)) < POISSON_WITHIN and scatter < 1.1 * scatter_if_even + 0.03)


def are_whole(values: Floats) -> bool:
    return not ((values[:16] % 1).any() or (values % 1).any())


def _misfit(residuals: Floats, levels: Floats) -> float:
    """The negative log likelihood under Student's noise with 8 degrees of freedom, which a few jumps cannot sway."""
    return float(np.sum(np.log(levels) + 4.5 * np.log1p((residuals / levels) ** 2 / 6)))


def _by_level(sizes: Floats, signal: Floats, least: float) -> Profile:
    """σ as a piecewise linear function of the signal, through its means in bins that hold equally many readings."""
    count = int(np.clip(len(sizes) // PER_BIN, 2, MOST_BINS))
    edges = np.unique(np.quantile(signal, np.arange(1, count) / count))
    bins = np.unique(np.searchsorted(edges, signal), return_inverse=True)[1]
    centres, means = (np.bincount(bins, each) / np.bincount(bins) for each in (signal, sizes))
    if len(centres) > 2 and means[-1] > means[-2] > means[-3]:  # a level that rises goes on rising
        slope = (means[-1] - means[-3]) / (centres[-1] - centres[-3])
        centres, means = (
            np.append(centres, signal.max()),
            np.append(means, means[-1] + slope * (signal.max() - centres[-1])),
        )
    return Profile(NoiseKind.LEVEL, np.maximum(np.interp(signal, centres, means), least), len(centres))


def _by_place(sizes: Floats, base: Floats, smooth: Smooth, least: float) -> Floats:
    """`base` times a factor whose logarithm is smooth between steps, by Fisher scoring from the smoothed logarithms."""
    ratios = np.maximum(sizes, least) / base
    logs = smooth(np.log(ratios) + 0.4, None)  # E log(|z|/E|z|) = -0.4
    for _ in range(3):
        logs = smooth(logs + np.minimum(ratios * np.exp(-logs), CLIP) - 1, logs)
    return np.asarray(np.maximum(base * np.exp(logs), least))
