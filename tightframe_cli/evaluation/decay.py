"""How fast a signal's Haar-like coefficients decay, and the smoothness that this implies (theorems 1 and 2)."""

from dataclasses import dataclass

import numpy as np

from tightframe_cli.arrays import Floats
from tightframe_cli.frames.haar import HaarFrame


@dataclass(frozen=True)
class LevelDecay:
    """The wavelets of one level, over all trees."""

    level: int
    count: int
    measure: float  # the geometric mean of ν(folder), the share of all vertices in a wavelet's folder
    coefficient: float  # the mean of |⟨f, ψ⟩|, with the paper's inner product Σfg/n


@dataclass(frozen=True)
class Decay:
    levels: tuple[LevelDecay, ...]
    exponent: float | None  # α in |⟨f, ψ⟩| ≈ C·ν^(α + 1/2); None for a constant signal or too few sizes of folder


def coefficient_decay(frame: HaarFrame, signal: Floats) -> Decay:
    """The decay of `signal` (n,). Gaps (NaN) are allowed; wavelets that they leave unknown are not counted."""
    n = len(signal)
    last = len(frame.bands) - 1
    by_level, by_size = np.zeros((3, last + 1)), np.zeros((3, n.bit_length()))
    for basis in frame.bases:
        if np.isnan(signal).any():
            coefficients, spread = basis.analyze_observed(signal)
        else:
            coefficients, spread = basis.analyze(signal[:, None] - signal[0])[:, 0], np.ones(n)
        known = spread[1:] > 0
        size = (basis.cuts.end - basis.cuts.start)[known]
        terms = np.ones(len(size)), np.log(size / n), abs(coefficients[1:][known]) / np.sqrt(n)
        for sums, group in (by_level, np.minimum(basis.cuts.level[known], last)), (by_size, np.log2(size).astype(int)):
            sums += [np.bincount(group, term, sums.shape[1]) for term in terms]
    levels = tuple(
        LevelDecay(level, int(count), float(np.exp(log_measure / count)), float(total / count))
        for level, (count, log_measure, total) in enumerate(by_level.T)
        if count
    )
    varies = np.fmax.reduce(signal) > np.fmin.reduce(signal)
    return Decay(levels, _holder_exponent(*by_size[:, by_size[2] > 0]) if varies else None)


def _holder_exponent(count: Floats, log_measure: Floats, total: Floats) -> float | None:
    """The slope of log |coefficient| against log ν, less 1/2, from the sums over each octave of ν.

    Octaves and not levels, because one level of an unbalanced tree has folders of many sizes.
    """
    if len(count) < 2:
        return None
    return float(np.polyfit(log_measure / count, np.log(total / count), 1)[0]) - 0.5
