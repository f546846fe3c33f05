"""The vertices best labelled next: the centres of the regions that are in most doubt.

This is greedy facility location (Nemhauser, Wolsey and Fisher 1978) under the tree kernel. Each vertex is served by
the most similar label, and counts by how much its class is in doubt.
"""

from collections.abc import Sequence

import numpy as np

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.classification.kernels import TreeKernel
from tightframe_cli.classification.regression import MOST_ANCHORS
from tightframe_cli.trees.tree import Tree

CANDIDATES = 1500  # at least; the time grows as their square


def suggest(trees: Sequence[Tree], labelled: Indices, doubt: Floats, count: int, seed: int) -> Indices:
    """Up to `count` vertices without a label, the most useful first. `doubt` is 1 - confidence."""
    rng = np.random.default_rng([seed, 1])
    unlabelled = np.setdiff1d(np.arange(len(doubt)), labelled, assume_unique=True)
    if len(unlabelled) <= count:
        return unlabelled
    drawn, weights = _priority_sample(np.maximum(doubt[unlabelled], 1e-6), max(CANDIDATES, 2 * count), rng)
    candidates = unlabelled[drawn]
    alike = TreeKernel.of(trees, np.append(candidates, rng.permutation(labelled)[:MOST_ANCHORS])).gram()[: len(drawn)]
    alike, served = alike[:, : len(drawn)], alike[:, len(drawn) :].max(axis=1, initial=0)
    gains = weights @ np.maximum(alike - served[:, None], 0)
    chosen = np.empty(count, np.intp)
    for step in range(count):
        chosen[step] = best = gains.argmax()
        won = np.flatnonzero(alike[best] > served)
        gains -= weights[won] @ np.clip(alike[won] - served[won, None], 0, (alike[best] - served)[won, None])
        gains[best], served[won] = -np.inf, alike[best, won]
    return np.asarray(candidates[chosen])


def _priority_sample(weights: Floats, size: int, rng: np.random.Generator) -> tuple[Indices, Floats]:
    """A sample, with weights whose sums estimate the true ones without bias (Duffield, Lund and Thorup 2007)."""
    if len(weights) <= size:
        return np.arange(len(weights)), weights
    priorities = weights / (1 - rng.random(len(weights)))
    ranked = np.argpartition(-priorities, size)
    drawn = np.sort(ranked[:size])
    return drawn, np.maximum(weights[drawn], priorities[ranked[size]])
