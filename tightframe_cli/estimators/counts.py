"""Poisson counts: Anscombe's transform gives them noise of about σ = 1, and its exact inverse gives back rates."""

from functools import cache

import numpy as np

from tightframe_cli.arrays import Floats

LARGEST_TABULATED = 100


def anscombe(counts: Floats) -> Floats:
    """2·√(y + 3/8)."""
    return np.asarray(2 * np.sqrt(counts + 3 / 8))


def unbiased_inverse(transformed: Floats) -> Floats:
    """The rate at which the transform has this mean, and 0 below that of rate 0."""
    rates, means = _mean_transforms()
    return np.where(transformed > means[-1], transformed**2 / 4 - 1 / 8, np.interp(transformed, means, rates))


@cache
def _mean_transforms() -> tuple[Floats, Floats]:
    rates, counts = LARGEST_TABULATED * np.linspace(0, 1, 400) ** 2, np.arange(2.0 * LARGEST_TABULATED)
    ratios = np.column_stack([np.exp(-rates), rates[:, None] / counts[1:]])
    return rates, ratios.cumprod(axis=1) @ anscombe(counts)
