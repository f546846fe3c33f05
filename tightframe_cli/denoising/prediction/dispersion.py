"""Whether a column holds counts, once covariates are allowed for.

Of the sum of two neighbours' Poisson counts, one's share is binomial, with odds that depend on the covariates and not
on the local level. So a conditional logistic regression (Breslow and Day 1980) needs no model of that level.
"""

import numpy as np

from tightframe_cli.arrays import Floats, Sparse
from tightframe_cli.denoising.noise.profile import POISSON_WITHIN, are_whole
from tightframe_cli.denoising.prediction.neighbouring import among_readings

FEWEST_PAIRS, MOST_PAIRS = 20, 20_000
NEWTON_STEPS = 8
CLIP = 9.0  # a squared Pearson residual counts up to this, since some pairs lie across a border


def are_counts_given(covariates: Floats, weights: Sparse, values: Floats) -> bool:
    """Whether `values` (n,), with NaN for gaps, are whole numbers that vary between neighbours as counts do."""
    observed = ~np.isnan(values)
    values, covariates = values[observed], covariates[observed]
    if not (values.size and are_whole(values) and values.min() >= 0 and values.max() > 1):
        return False
    edges = among_readings(weights, observed)
    first = np.flatnonzero(np.diff(edges.indptr))[:: 1 + len(values) // MOST_PAIRS]
    second = edges[first].argmax(axis=1) if first.size else first  # the closest neighbour
    counted = values[first] + values[second] > 0
    first, second = first[counted], second[counted]
    if len(first) < FEWEST_PAIRS + 2 * covariates.shape[1]:
        return False
    found = dispersion(covariates[first] - covariates[second], values[first], values[first] + values[second])
    return bool(np.exp(-POISSON_WITHIN) < found < np.exp(POISSON_WITHIN))


def dispersion(design: Floats, successes: Floats, trials: Floats) -> float:
    """Pearson's χ² over its degrees of freedom, in a logistic regression without an intercept."""
    design = design / (np.linalg.norm(design, axis=0) + 1e-300)
    slopes = np.zeros(design.shape[1])
    for _ in range(NEWTON_STEPS):
        chances = 1 / (1 + np.exp(-(design @ slopes).clip(-15, 15)))
        misses, variances = successes - trials * chances, trials * chances * (1 - chances)
        step, _, rank, _ = np.linalg.lstsq(design.T * variances @ design, design.T @ misses)
        slopes += step
    return float(np.minimum(misses**2 / variances, CLIP).sum() / (len(trials) - rank))
