"""Symmetric positive definite band matrices, stored as LAPACK stores their lower half: row k is the k-th diagonal."""

import numpy as np
import scipy.sparse as sp

from tightframe_cli.arrays import Floats, Sparse


def bandwidth(matrix: Sparse) -> int:
    entries = sp.coo_array(matrix)
    return int(np.max(entries.row - entries.col, initial=0))


def to_band(matrix: Sparse) -> Floats:
    lower = sp.tril(matrix, format="coo")
    band = np.zeros((bandwidth(matrix) + 1, matrix.shape[0]), order="F")
    band[lower.row - lower.col, lower.col] = lower.data
    return band


def inverse_diagonal(cholesky: Floats) -> Floats:
    """The diagonal of the inverse from the banded Cholesky factor, by Takahashi's recursion (Rue and Martino 2007)."""
    size, n = cholesky.shape
    window, diagonal = np.zeros((size, size)), np.empty(n)  # row j of the inverse's band is row j % size here
    for i in reversed(range(n)):
        column = np.roll(cholesky[:, i] / cholesky[0, i], slot := i % size)
        column[slot] = 0
        row = -(window @ column)
        row[slot] = diagonal[i] = cholesky[0, i] ** -2 - row @ column
        window[slot], window[:, slot] = row, row
    return diagonal
