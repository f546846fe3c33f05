"""Noise and signal told apart by singular values: white noise makes a bulk of known shape (Marchenko and Pastur).

What several columns share stands out of the bulk however rough it is, so a station's own character is not noise.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tightframe_cli.arrays import Floats

ROUNDS = 5
EVEN_ENOUGH = 0.1  # a standard deviation between the logarithms of levels that is not worth modelling


def bulk_level(samples: Floats, worth: float = 1.0) -> float:
    """The noise level of a matrix, if it is even. Its rows are `worth` that share of as many independent ones."""
    squares = np.linalg.eigvalsh(_gram(samples))[::-1].clip(0)
    return float(np.sqrt(_bulk(squares, max(samples.shape), worth)[1]))


def column_levels(samples: Floats, worth: float = 1.0) -> Floats:
    """Each column's noise level, by factor analysis: from the error with which the other columns predict it."""
    levels = np.sqrt(np.mean(samples**2, axis=0))
    varies = levels > 0
    samples, sizes = samples[:, varies], levels[varies]
    if min(samples.shape) < 2:
        return np.asarray(levels)
    found = sizes
    for number in range(ROUNDS):
        residuals, own_share, rank = left_out(samples / found, worth)
        variances = np.sum(residuals**2, axis=0) / (len(samples) - rank)
        if number >= ROUNDS - 2:  # any sooner, and a column could become a factor of its own, without noise
            variances *= np.maximum(own_share, np.median(own_share) / 2)
        found = pooled(found * np.sqrt(np.maximum(variances, 1e-8)), worth * (len(samples) - rank), sizes)
    levels[varies] = found * bulk_level(samples / found, worth)
    return np.asarray(levels)


def left_out(samples: Floats, worth: float = 1.0) -> tuple[Floats, Floats, int]:
    """The columns less their prediction from the others, the share of that which is their own noise, and the rank."""
    squares, axes = principal_axes(samples)
    rank = min(_bulk(squares, max(samples.shape), worth)[0], len(squares) // 2)
    gains, axes = 1 - squares[rank:].sum() / (samples.shape[1] - rank) / squares[:rank], axes[:, :rank]
    own_share = np.maximum(1 - axes**2 @ gains, 1e-12)
    return (samples - samples @ axes * gains @ axes.T) / own_share, own_share, rank


def pooled(levels: Floats, freedom: float, sizes: Floats | None = None) -> Floats:
    """Levels with so many degrees of `freedom` each, drawn together as far as chance explains their spread.

    They are drawn towards one level or, if that is plainly nearer, towards one share of their columns' `sizes`.
    """
    logs, chance, base = np.log(levels), 1 / freedom, np.zeros(len(levels))
    if sizes is not None and np.var(logs - np.log(sizes)) < np.var(logs) - chance:
        base = np.log(sizes)
    base = base + np.median(logs - base)
    between = max(float(np.var(logs - base)) - chance - EVEN_ENOUGH**2, 0)
    is_clear = (logs - base) ** 2 > 25 * (chance + EVEN_ENOUGH**2)  # a few odd ones among many that agree
    return np.asarray(np.exp(np.where(is_clear, logs, base + (logs - base) * between / (between + chance))))


def principal_axes(samples: NDArray[Any]) -> tuple[Floats, NDArray[Any]]:
    """The squared singular values, falling, and the right singular vectors, by way of the smaller Gram matrix."""
    squares, vectors = np.linalg.eigh(_gram(samples))
    squares, vectors = squares[::-1].clip(0), vectors[:, ::-1]
    if len(samples) >= samples.shape[1]:
        return squares, vectors
    axes = samples.conj().T @ vectors
    return squares, axes / np.maximum(np.linalg.norm(axes, axis=0), 1e-30)


def optimal_gains(squares: Floats, rows: float, columns: float) -> Floats:
    """Gavish and Donoho's factors for singular values, of least squared error under noise of level 1."""
    aspect, relative = min(rows, columns) / max(rows, columns), np.maximum(squares / max(rows, columns), 1)
    above = relative > (1 + aspect**0.5) ** 2
    return np.asarray(above * np.sqrt(np.maximum((1 - (aspect + 1) / relative) ** 2 - 4 * aspect / relative**2, 0)))


def contrasts(table: Floats) -> Floats:
    """One row fewer, orthogonal to the constant. Subtracting the columns' means would leave a singular value of 0."""
    root = np.sqrt(len(table))
    return np.asarray(table[1:] - (table.sum(axis=0) / root + table[0]) / (root + 1))  # Householder's reflection


def _bulk(squares: Floats, longer: int, worth: float) -> tuple[int, float]:
    """The least rank past which the squares lie within the edge of their own bulk, and its variance.

    This follows Veraart et al. (2016), but ignores the lower edge, which one duplicated column would move to 0.
    """
    ranks = np.arange(len(squares))
    left, rows = len(squares) - ranks, longer - ranks
    variances = np.cumsum(squares[::-1])[::-1] / (left * rows)
    rank = int(np.argmax(squares <= variances * (np.sqrt(left / worth) + np.sqrt(rows)) ** 2))
    return rank, float(variances[rank])


def _gram(samples: NDArray[Any]) -> NDArray[Any]:
    tall = samples if len(samples) >= samples.shape[1] else samples.conj().T
    return np.asarray(tall.conj().T @ tall)
