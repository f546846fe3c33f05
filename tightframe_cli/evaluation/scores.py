"""How close an estimate is to the truth: errors for values, a confusion table for classes."""

import math
from dataclasses import dataclass

import numpy as np

from tightframe_cli.arrays import Floats, Indices


@dataclass(frozen=True)
class Errors:
    """A figure that does not exist, such as the mean of nothing, is NaN."""

    scored: int  # the points that have both an estimate and a truth
    unfilled: int  # those that have only a truth
    mse: float
    rmse: float
    mae: float
    snr_db: float  # 10·log₁₀(Σ truth² / Σ error²)

    @classmethod
    def of(cls, sums: Floats) -> "Errors":
        """From a row of `error_sums`, or from the sum of several."""
        scored, unfilled, squared, absolute, energy = sums
        with np.errstate(all="ignore"):
            mse, mae, snr = squared / scored, absolute / scored, 10 * np.log10(energy / squared)
        return cls(int(scored), int(unfilled), float(mse), math.sqrt(mse), float(mae), float(snr))


def error_sums(estimate: Floats, truth: Floats) -> Floats:
    """For each column of (n, s), the five sums that its `Errors` need: (s, 5)."""
    with np.errstate(over="ignore"):
        errors = estimate - truth
        scored = ~np.isnan(errors)
        terms = scored, ~np.isnan(truth) & ~scored, errors**2, abs(errors), scored * truth**2
        return np.column_stack([np.nansum(term, axis=0) for term in terms])


def confusion(estimate: Indices, truth: Indices, classes: int) -> Indices:
    """Counts with a row per true class and a column per estimated one; a last column counts -1, no class."""
    cells = truth * (classes + 1) + estimate % (classes + 1)
    return np.bincount(cells, minlength=classes * (classes + 1)).reshape(classes, classes + 1)
