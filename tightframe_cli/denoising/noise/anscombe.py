"""Poisson counts: Anscombe's transform gives them an even noise level, and its exact inverse gives back rates."""

from functools import cache

import numpy as np

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.denoising.centring import component_means

LARGEST_TABULATED = 100
LEAST_SIGMA = 0.55  # half the step from no count to one, so that a lone count is never taken for a feature


def anscombe(counts: Floats) -> Floats:
    """2·√(y + 3/8)."""
    return np.asarray(2 * np.sqrt(counts + 3 / 8))


def anscombe_sigma(counts: Floats) -> Floats:
    """Each column's noise level after the transform: 1, unless the rate is low even where the counts are."""
    rates, _, deviations = _table()
    typical = np.sum(counts * (counts - 1), axis=0) / np.maximum(counts.sum(axis=0), 1e-300)  # estimates Σλ²/Σλ
    return np.asarray(np.maximum(np.interp(typical, rates, deviations), LEAST_SIGMA))


def unbiased_inverse(transformed: Floats) -> Floats:
    """The rate at which the transform has this mean, and 0 below that of rate 0."""
    rates, means, _ = _table()
    return np.where(transformed > means[-1], transformed**2 / 4 - 1 / 8, np.interp(transformed, means, rates))


def to_rates(transformed: Floats, counts: Floats, components: Indices) -> Floats:
    """The inverse, scaled to the counts' total in each component."""
    rates = unbiased_inverse(transformed)
    found, wanted = component_means(rates, components), component_means(counts, components)
    return np.maximum(np.where(found > 0, rates * (wanted / np.where(found > 0, found, 1)), wanted), 0)


@cache
def _table() -> tuple[Floats, Floats, Floats]:
    """Rates, and the transform's mean and standard deviation at each."""
    rates, counts = LARGEST_TABULATED * np.linspace(0, 1, 400) ** 2, np.arange(2.0 * LARGEST_TABULATED)
    chances = np.column_stack([np.exp(-rates), rates[:, None] / counts[1:]]).cumprod(axis=1)
    means = chances @ anscombe(counts)
    return rates, means, np.sqrt(np.sum(chances * (anscombe(counts) - means[:, None]) ** 2, axis=1))
