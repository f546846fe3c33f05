"""The error of a denoised value at its own reading. Arrays have a row per vertex of `weights`."""

import numpy as np

from tightframe_cli.arrays import Floats, Sparse
from tightframe_cli.denoising.prediction.neighbouring import neighbours_mean
from tightframe_cli.graphs.graph import at_edges, with_data

POOLINGS = 3  # rounds of averaging with the neighbours, which steady what few probes measure
COMMON = 0.25  # the share of the whole graph's mean in that average
JUMP = 2.5  # noise levels: a smaller step to a neighbour is taken for a slope


def smoothing_variance(weights: Sparse, levels: Floats, probes: Floats, responses: Floats, risk: float) -> Floats:
    """Wahba's (1983) posterior variance, σ² times the leverage, which allows for bias on average (Nychka 1988).

    The squared responses give its shape, and their covariance with the probes its mean. Where `risk`, a lower bound
    on the mean squared error, is above that mean, the rest is further bias.
    """
    noise = levels**2 + 1e-100
    pooled = np.column_stack([np.mean(responses**2, axis=1), 1 / noise])
    for _ in range(POOLINGS):
        pooled = (pooled + neighbours_mean(weights, pooled)) / 2
    usual = 1 / np.maximum(pooled[:, 1], 1 / noise.max())  # the noise nearby, by which precise readings count more
    passed = np.minimum(pooled[:, 0] / usual, 1)
    passed = (1 - COMMON) * passed + COMMON * passed.mean()
    leverage = np.mean(probes * responses / noise[:, None])
    variance = usual * np.maximum(passed * np.clip(leverage / (passed.mean() + 1e-100), 1, 2), 1 / len(noise))
    bias = max(0, np.nan_to_num(risk) - variance.mean()) * usual / usual.mean()
    return np.asarray(np.minimum(variance + bias, levels**2))


def borrowed_variance(weights: Sparse, clean: Floats, levels: Floats) -> Floats:
    """A noisy reading among precise ones takes its value from them, and so errs as a fill does.

    That error is measured by how far the values nearby lie from their neighbours' precision-weighted mean.
    """
    noise = (levels / (levels.max() + 1e-300)) ** 2 + 1e-12
    sums = neighbours_mean(weights, np.column_stack([clean / noise, 1 / noise]))
    precision = np.maximum(sums[:, 1], 1e-300)
    misses = (clean - sums[:, 0] / precision) ** 2
    pooled = (misses + neighbours_mean(weights, misses[:, None])[:, 0]) / 2
    return np.asarray(np.minimum(np.maximum(1 - 1 / (noise * precision), 0) * 2 * pooled, levels**2))


def roughness(weights: Sparse, values: Floats) -> Floats:
    """Each vertex's mean squared step to its neighbours."""
    squares = weights.data * (at_edges(weights, values) - values[weights.indices]) ** 2
    return np.asarray(with_data(weights, squares).sum(axis=1) / (weights.sum(axis=1) + 1e-300))


def jump_variance(weights: Sparse, values: Floats, clean: Floats, levels: Floats) -> Floats:
    """The posterior mean squared step, if a priori a vertex has its own clean value or else a neighbour's."""
    level, there = at_edges(weights, levels) + 1e-100, clean[weights.indices]
    steps = there - at_edges(weights, clean)

    def likelihood(misses: Floats) -> Floats:
        return np.asarray(np.exp(-(np.minimum(abs(misses), 30) ** 2) / 2))

    odds = weights.data * likelihood((at_edges(weights, values) - there) / level)
    total = with_data(weights, odds).sum(axis=1) + weights.sum(axis=1) * likelihood(
        (values - clean) / (levels + 1e-100)
    )
    squares = with_data(weights, odds * steps**2 * (abs(steps) > JUMP * level)).sum(axis=1)
    return np.asarray(squares / (total + 1e-300) * (levels > 0))
