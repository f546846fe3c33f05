"""Shrinkage rules S(b, c), each written as what it removes, b - S(b, c), and SURE for the threshold."""

import numpy as np

from tightframe_cli.arrays import Floats
from tightframe_cli.options import Rule

STEPS_PER_UNIT = 20
THRESHOLDS = np.arange(6 * STEPS_PER_UNIT + 1) / STEPS_PER_UNIT


def removed(rule: Rule, coefficients: Floats, cuts: Floats) -> Floats:
    """All of a coefficient up to its cut. Of a larger one: the cut (soft), cut²/b (James–Stein) or nothing (hard).

    >>> removed(Rule.SOFT, np.array([-3.0, 0.5, 2.0]), np.array(1.0))
    array([-1. ,  0.5,  1. ])
    """
    if rule == Rule.SOFT:
        return np.asarray(np.maximum(np.minimum(coefficients, cuts), -cuts))
    small = abs(coefficients) <= cuts
    return np.where(small, coefficients, 0 if rule == Rule.HARD else cuts**2 / np.where(small, 1, coefficients))


def slope(rule: Rule, coefficients: Floats, cuts: Floats) -> Floats:
    """∂S/∂b for the two continuous rules."""
    large = abs(coefficients) > cuts
    if rule == Rule.SOFT:
        return large.astype(coefficients.dtype)
    return np.asarray(large * (1 + (cuts / np.where(large, coefficients, np.inf)) ** 2))


def universal_threshold(n: int) -> float:
    """√(2 ln n), of theorem 4.1."""
    return float(np.sqrt(2 * np.log(n)))


def sure_threshold(rule: Rule, coefficients: Floats, deviations: Floats) -> float:
    """The t in `THRESHOLDS` with the least Stein's unbiased risk estimate, Σ (b - S)² + 2·Σ deviation²·∂S/∂b.

    `deviations` holds each coefficient's σ‖Ψ‖. One histogram of |b|/deviation gives the sums for every t.
    """
    ratios = abs(coefficients) / np.maximum(deviations, 1e-15)
    steps = np.ceil(np.minimum(ratios * STEPS_PER_UNIT, len(THRESHOLDS))).astype(np.intp)

    def by_step(values: Floats) -> Floats:
        return np.bincount(steps, values, len(THRESHOLDS) + 1).astype(float)

    def kept(values: Floats) -> Floats:
        return by_step(values)[::-1].cumsum()[-2::-1]

    risk = by_step(coefficients**2).cumsum()[:-1]
    if rule == Rule.SOFT:
        risk = risk + (THRESHOLDS**2 + 2) * kept(deviations**2)
    else:
        tails = kept((deviations / np.maximum(ratios, 1e-3)) ** 2)
        risk = risk + 2 * kept(deviations**2) + (THRESHOLDS**4 + 2 * THRESHOLDS**2) * tails
    return float(THRESHOLDS[risk.argmin()])
