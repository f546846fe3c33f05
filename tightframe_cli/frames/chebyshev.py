"""The spectral frame without eigenvectors: each √ζ_k(L) is replaced by a polynomial in L."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tightframe_cli import parallel
from tightframe_cli.arrays import Floats, Sparse
from tightframe_cli.errors import InputError
from tightframe_cli.frames.filters import FilterBank
from tightframe_cli.frames.recurrence import TERMS_AT_ONCE, Recurrence, fit
from tightframe_cli.frames.spectrum import bound_top, estimate_top
from tightframe_cli.options import MAX_ORDER
from tightframe_cli.resources import require_memory

PROBES = 16
PROBES_AT_ONCE = 8


@dataclass(frozen=True, eq=False)
class ChebyshevFrame:
    """Numbered as `ExactFrame` is, in float32. T* is exactly T's adjoint, but only nearly its inverse."""

    recurrence: Recurrence
    bank: FilterBank
    bound: float  # on the Laplacian's eigenvalues
    order: int
    atom_norms: Floats

    @cached_property
    def polynomials(self) -> Floats:
        return fit(self.bank.gains, self.bound, self.order)

    @property
    def bands(self) -> list[slice]:
        return parallel.slices(len(self.atom_norms), self.recurrence.doubled.shape[0])

    def analyze(self, signals: Floats) -> Floats:
        return self.recurrence.expand(self.polynomials, signals).reshape(-1, signals.shape[1])

    def synthesize(self, coefficients: Floats) -> Floats:
        stack = coefficients.reshape(self.bank.bands, -1, coefficients.shape[1])
        return self.recurrence.contract(self.polynomials, stack)


def estimate_frame(laplacian: Sparse, bands: int, base: float, order: int | None, seed: int) -> ChebyshevFrame:
    """The frame, with atom norms from seeded probes. Without an `order` it gets one that resolves the first band."""
    n = laplacian.shape[0]
    size = 4.0 * n * PROBES_AT_ONCE * (bands + TERMS_AT_ONCE + 2)
    require_memory(size, f"a frame of {bands} bands on {n:,} vertices", "lower --bands")
    bank, bound = FilterBank(estimate_top(laplacian), bands, base), bound_top(laplacian)
    order = order or sufficient_order(bank, bound)
    recurrence = Recurrence.of(laplacian, bound)
    return ChebyshevFrame(recurrence, bank, bound, order, _probe(recurrence, fit(bank.gains, bound, order), seed))


def sufficient_order(bank: FilterBank, bound: float) -> int:
    """Polynomials resolve angles of about π/order, where λ = bound·sin²(angle/2); band 0 falls over the narrowest."""
    falls_from, falls_to = (2 * math.asin(math.sqrt(min(1, x / bank.scale / bound))) for x in (1 / bank.base, 1))
    order = max(16, math.ceil(2.9 / (falls_to - falls_from)))
    if order > MAX_ORDER:
        raise InputError(
            f"{bank.bands} bands of base {bank.base:g} need polynomials of order {order:,}, and the limit is "
            f"{MAX_ORDER:,}; lower --bands or --base, or use --engine exact"
        )
    return order


def _probe(recurrence: Recurrence, polynomials: Floats, seed: int) -> Floats:
    """‖Ψ‖² = E⟨Ψ, z⟩² for random signs z.

    The probes share one such z: each takes every 16th vertex. Neighbours then fall in different probes, so an atom
    of a fine band is measured almost exactly, and a wide one as well as by 16 independent probes.
    """
    n = recurrence.doubled.shape[0]
    signs = np.random.default_rng(seed).choice(np.array([-1, 1], np.float32), n)
    squares = np.zeros(len(polynomials) * n, np.float32)

    def add_squares(coefficients: Floats) -> None:
        def add(atoms: slice) -> None:
            squares[atoms] += np.einsum("ij,ij->i", coefficients[atoms], coefficients[atoms])

        parallel.for_slices(add, len(squares), 2**14)

    for first in parallel.tracked(range(0, PROBES, PROBES_AT_ONCE), PROBES // PROBES_AT_ONCE, "Atom norms"):
        probes = np.zeros((n, PROBES_AT_ONCE), np.float32)
        for column in range(PROBES_AT_ONCE):
            probes[first + column :: PROBES, column] = signs[first + column :: PROBES]
        add_squares(recurrence.expand(polynomials, probes).reshape(-1, PROBES_AT_ONCE))
    return np.sqrt(squares)
