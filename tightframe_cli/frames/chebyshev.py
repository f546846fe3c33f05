"""The spectral frame without eigenvectors: each √ζ_k(L) is replaced by a polynomial in L."""

import math
from dataclasses import dataclass

from tightframe_cli.arrays import Floats, Sparse
from tightframe_cli.errors import InputError
from tightframe_cli.execution import parallel
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.frames.filters import FilterBank
from tightframe_cli.frames.probes import estimate_norms, probes_in_a_set
from tightframe_cli.operators.polynomials import fit, tightened
from tightframe_cli.operators.recurrence import TERMS_AT_ONCE, Recurrence
from tightframe_cli.operators.spectrum import bound_top, estimate_top
from tightframe_cli.options import MAX_ORDER


@dataclass(frozen=True, eq=False)
class ChebyshevFrame:
    """Numbered as `ExactFrame` is, in float32. T* is exactly T's adjoint, but only nearly its inverse."""

    recurrence: Recurrence
    bank: FilterBank
    bound: float  # on the Laplacian's eigenvalues
    polynomials: Floats  # (bands, order + 1)
    atom_norms: Floats

    @property
    def order(self) -> int:
        return int(self.polynomials.shape[1]) - 1

    @property
    def bands(self) -> list[slice]:
        return parallel.slices(len(self.atom_norms), self.recurrence.doubled.shape[0])

    def analyze(self, signals: Floats) -> Floats:
        return self.recurrence.expand(self.polynomials, signals).reshape(-1, signals.shape[1])

    def synthesize(self, coefficients: Floats) -> Floats:
        stack = coefficients.reshape(self.bank.bands, -1, coefficients.shape[1])
        return self.recurrence.contract(self.polynomials, stack)


def estimate_frame(
    laplacian: Sparse, degrees: Floats, bands: int, base: float, order: int | None, seed: int
) -> ChebyshevFrame:
    """The frame, with atom norms from seeded probes. Without an `order` it gets one that resolves the first band."""
    n = laplacian.shape[0]
    size = 8.0 * n * probes_in_a_set(n) * (bands + TERMS_AT_ONCE + 2)
    require_memory(size, f"a frame of {bands} bands on {n:,} vertices", "lower --bands")

    def bounded() -> tuple[float, Recurrence]:
        return (bound := bound_top(laplacian)), Recurrence.of(laplacian, bound)

    top, (bound, recurrence) = parallel.call_all(lambda: estimate_top(laplacian), bounded)
    bank = FilterBank(top, bands, base)
    polynomials = tightened(fit(bank.gains, bound, order or sufficient_order(bank, bound)))
    return ChebyshevFrame(recurrence, bank, bound, polynomials, estimate_norms(recurrence, polynomials, degrees, seed))


def sufficient_order(bank: FilterBank, bound: float) -> int:
    """Polynomials resolve angles of about π/order, where λ = bound·sin²(angle/2); band 0 falls over the narrowest."""
    falls_from, falls_to = (2 * math.asin(math.sqrt(min(1, x / bank.scale / bound))) for x in (1 / bank.base, 1))
    order = TERMS_AT_ONCE * max(2, round(2.9 / (falls_to - falls_from) / TERMS_AT_ONCE)) - 1
    if order > MAX_ORDER:
        raise InputError(
            f"{bank.bands} bands of base {bank.base:g} need polynomials of order {order:,}, and the limit is "
            f"{MAX_ORDER:,}; lower --bands or --base, or use --engine exact"
        )
    return order
