"""The error of a denoised value at its own reading. Arrays have a row per vertex of `weights`."""

import numpy as np

from tightframe_cli.arrays import Floats, Sparse
from tightframe_cli.denoising.prediction.neighbouring import neighbours_mean
from tightframe_cli.graphs.graph import at_edges, with_data

POOLINGS = 3  # rounds of averaging with the neighbours, which steady what few probes measure
JUMP = 2.5  # noise levels: a smaller step to a neighbour is taken for a slope


def smoothing_variance(weights: Sparse, levels: Floats, probes: Floats, responses: Floats, risk: float) -> Floats:
    """Wahba's (1983) posterior variance, σ² times the leverage, which allows for bias on average (Nychka 1988).

    The squared responses give its shape, and their covariance with the probes its mean. Where the estimated risk is
    clearly above that mean, the rest is further bias.
    """
    n, noise = len(levels), levels**2 + 1e-300
    passed, leverage = (
        np.mean(responses**2, axis=1, keepdims=True) / noise[:, None],
        np.mean(probes * responses / noise[:, None]),
    )
    for _ in range(POOLINGS):
        passed = (passed + neighbours_mean(weights, passed)) / 2
    passed = 0.75 * passed[:, 0] + 0.25 * passed.mean()
    variance = noise * np.clip(passed * np.clip(leverage / (passed.mean() + 1e-300), 1, 2), 1 / n, 1)
    bias = np.nan_to_num(risk) / noise.mean() - np.sqrt(2 / n) - variance.mean() / noise.mean()
    return np.asarray(variance + max(0, bias) * noise)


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
    return np.asarray(squares / (total + 1e-300))
