"""Made-up cells and maps with known means."""

from typing import NamedTuple

import numpy as np

import tightframe_cli as tf


class Cells(NamedTuple):
    points: np.ndarray
    counts: np.ndarray
    means: np.ndarray
    kind: np.ndarray


def cells(n=600, genes=60, level=1.0, seed=0):
    """Four types of cell at uneven depth. In each type a third of the genes differ from their usual level."""
    rng = np.random.default_rng(seed)
    kind = rng.integers(4, size=n)
    means = np.exp(rng.normal(size=genes) + rng.normal(size=(4, genes)) * (rng.random((4, genes)) < 0.3))[kind]
    means *= level * genes * rng.lognormal(0, 0.4, (n, 1)) / means.sum(axis=1, keepdims=True)
    points = 3 * rng.normal(size=(4, 8))[kind] + rng.normal(size=(n, 8))
    return Cells(points, rng.poisson(means).astype(float), means, kind)


def areas(n=300, seed=0):
    """Places in the unit square, their populations, and a generator for the cases."""
    rng = np.random.default_rng(seed)
    return rng.random((n, 2)), 1000 * rng.lognormal(0, 1, n), rng


def denoise(geometry, values, **options):
    return tf.denoise(geometry, values, **{"threads": 1} | options)


def left(estimate, counts, means):
    """The squared error over that of the counts."""
    return np.nanmean((estimate - means) ** 2) / np.nanmean((counts - means) ** 2)
