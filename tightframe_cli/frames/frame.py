"""What an estimator may ask of a frame."""

from collections.abc import Sequence
from typing import Protocol

from tightframe_cli.arrays import Floats


class Frame(Protocol):
    """A Parseval frame of atoms Ψ on n vertices, listed band by band from coarse to fine."""

    @property
    def atom_norms(self) -> Floats:
        """‖Ψ‖ for each atom: shape (atoms,). The squares sum to n."""

    @property
    def bands(self) -> Sequence[slice]:
        """The atoms of each band."""

    def analyze(self, signals: Floats) -> Floats:
        """T, the inner products with every atom (equation 2): (n, signals) → (atoms, signals)."""

    def synthesize(self, coefficients: Floats) -> Floats:
        """T*, the adjoint and also the inverse of T (equation 3): (atoms, signals) → (n, signals)."""
