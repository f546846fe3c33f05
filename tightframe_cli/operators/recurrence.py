"""Polynomials of a sparse symmetric matrix, applied fast. Nearly all the time on large graphs is spent here.

Why it looks as it does: the sparse product is bound by memory, so everything is float32; each step adds its product
in place, since fresh temporaries cost a page fault per 4 kB; a few terms at a time are weighted by one dense product;
and rows go in slices that fit the cache, which threads share when there is only one block of columns.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy.sparse as sp
from scipy.sparse._sparsetools import csc_matvecs, csr_matvec, csr_matvecs  # what `@` calls, but they add in place

from tightframe_cli.arrays import Floats, Sparse
from tightframe_cli.execution import parallel

TERMS_AT_ONCE = 8
SLICE = 2**16  # numbers in a slice of rows
DENSE_SLICE = 2**14


@dataclass(frozen=True, eq=False)
class Recurrence:
    """T_(j+1)(X) = 2X·T_j(X) - T_(j-1)(X) for X = I - 2L/bound, whose spectrum must lie in [-1, 1]."""

    doubled: Sparse  # 2X in float32

    @classmethod
    def of(cls, laplacian: Sparse, bound: float) -> "Recurrence":
        data = (laplacian.data * (-4 / bound)).astype(np.float32)
        data[abs(data) < 1e-15] = 0  # or products become subnormal, which is slow
        scaled = sp.csr_array((data, laplacian.indices, laplacian.indptr), shape=laplacian.shape)
        return cls(scaled + 2 * sp.eye_array(laplacian.shape[0], dtype=np.float32, format="csr"))

    def expand(self, coefficients: Floats, signals: Floats, label: str | None = None) -> Floats:
        """p_k(L)·signals for every row k of `coefficients`: (n, s) → (filters, n, s). A `label` shows progress."""
        filtered = np.zeros((len(coefficients), *signals.shape), np.float32)
        ring = np.empty((TERMS_AT_ONCE, *signals.shape), np.float32)
        ring[0] = signals
        firsts = range(0, coefficients.shape[1], TERMS_AT_ONCE)
        for first in parallel.tracked(firsts, len(firsts), label) if label else firsts:
            weights = np.ascontiguousarray(coefficients[:, first : first + TERMS_AT_ONCE])
            for slot in range(weights.shape[1]):
                if first + slot == 1:
                    ring[1] = 0
                    self._step(ring[1], ring[0], ring[1], _negate)
                    ring[1] /= 2
                elif first + slot > 1:
                    self._step(ring[slot], ring[slot - 1], ring[slot - 2], _negate)
            _combine(weights, ring[: weights.shape[1]], filtered, add=first > 0)
        return filtered

    def contract(self, coefficients: Floats, stack: Floats) -> Floats:
        """Σ_k p_k(L)·stack[k], the adjoint of `expand`, by Clenshaw's recurrence: (filters, n, s) → (n, s)."""
        stack = np.ascontiguousarray(stack, np.float32)
        ring = np.empty((TERMS_AT_ONCE + 2, *stack.shape[1:]), np.float32)
        ring[:2] = 0
        falling = coefficients.T[::-1]
        for first in range(0, len(falling), TERMS_AT_ONCE):
            weights = np.ascontiguousarray(falling[first : first + TERMS_AT_ONCE])
            if first:
                ring[:2] = ring[-2:]
            _combine(weights, stack, ring[2 : 2 + len(weights)], add=False)
            for slot in range(2, 2 + len(weights)):
                if first + slot - 1 == len(falling):  # the constant term takes X where the others take 2X
                    ring[slot - 1] /= 2
                self._step(ring[slot], ring[slot - 1], ring[slot - 2], _subtract)
        return np.array(ring[slot])

    def _step(self, new: Floats, last: Floats, before: Floats, start: Callable[[Floats, Floats], None]) -> None:
        def advance(rows: slice) -> None:
            start(new[rows], before[rows])
            add_product(self.doubled, rows, last, new)

        if new.shape[1] > 1 and parallel.thread_count() == 1:
            # The matrix is symmetric, so its rows are its columns; by columns no sum waits for the one before it.
            matrix = self.doubled
            start(new, before)
            csc_matvecs(*matrix.shape, new.shape[1], matrix.indptr, matrix.indices, matrix.data, last, new)
        else:
            parallel.for_slices(advance, len(new), SLICE // new.shape[1])


def multiply(matrix: Sparse, vectors: Floats) -> Floats:
    """`matrix @ vectors` (n, s) in the matrix's precision, on all threads."""
    vectors = np.ascontiguousarray(vectors, matrix.dtype)
    product = np.zeros((matrix.shape[0], vectors.shape[1]), matrix.dtype)
    parallel.for_slices(
        partial(add_product, matrix, vectors=vectors, out=product), len(product), SLICE // vectors.shape[1]
    )
    return product


def add_product(matrix: Sparse, rows: slice, vectors: Floats, out: Floats) -> None:
    """`out[rows] += matrix[rows] @ vectors`, for contiguous arrays of the matrix's type."""
    shape = rows.stop - rows.start, len(vectors)
    arrays = matrix.indptr[rows.start : rows.stop + 1], matrix.indices, matrix.data, vectors, out[rows]
    if vectors.shape[1] == 1:
        csr_matvec(*shape, *arrays)
    else:
        csr_matvecs(*shape, vectors.shape[1], *arrays)


def _negate(new: Floats, before: Floats) -> None:
    np.negative(before, out=new)


def _subtract(new: Floats, before: Floats) -> None:
    np.subtract(new, before, out=new)


def _combine(weights: Floats, stack: Floats, out: Floats, add: bool) -> None:
    """out[k] = Σ_j weights[k, j]·stack[j], or += that."""
    stack, out = stack.reshape(len(stack), -1), out.reshape(len(out), -1)

    def combine(part: slice) -> None:
        if add:
            out[:, part] += weights @ stack[:, part]
        else:
            np.matmul(weights, stack[:, part], out=out[:, part])

    parallel.for_slices(combine, stack.shape[1], DENSE_SLICE)
