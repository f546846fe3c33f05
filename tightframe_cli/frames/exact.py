"""The spectral frame from the eigenvectors: Ψ_kl = Σ_i √ζ_k(λ_i) Φ_i(x_l) Φ_i (equation 8)."""

from dataclasses import dataclass

import numpy as np

from tightframe_cli.arrays import Floats
from tightframe_cli.execution import parallel
from tightframe_cli.frames.eigenbasis import Eigenbasis
from tightframe_cli.frames.filters import FilterBank


@dataclass(frozen=True, eq=False)
class ExactFrame:
    """Atom (k, l), of band k at vertex l, is number k·n + l. The atoms are never formed to apply them."""

    basis: Eigenbasis
    bank: FilterBank
    atom_norms: Floats

    @property
    def bands(self) -> list[slice]:
        return parallel.slices(len(self.atom_norms), len(self.basis.eigenvalues))

    def analyze(self, signals: Floats) -> Floats:
        spectrum = self.basis.analyze(signals)
        return np.concatenate([vectors @ (gain * spectrum[modes]) for modes, vectors, gain in self._supports()])

    def synthesize(self, coefficients: Floats) -> Floats:
        spectrum = np.zeros((len(self.basis.eigenvalues), coefficients.shape[1]))
        for band, (modes, vectors, gain) in zip(self.bands, self._supports(), strict=True):
            spectrum[modes] += gain * (vectors.T @ coefficients[band])
        return self.basis.synthesize(spectrum)

    def compute_matrix(self, band: int) -> Floats:
        """√ζ_k(L), whose rows are the atoms of band k."""
        _, vectors, gain = self._supports()[band]
        return np.asarray(vectors @ (gain * vectors.T))

    def _supports(self) -> list[tuple[slice, Floats, Floats]]:
        """For each band the eigenvectors that it lets through: their numbers, themselves, and their gains."""
        supports = []
        for gain in self.bank.gains(self.basis.eigenvalues):
            passed = np.flatnonzero(gain)
            modes = slice(passed[0], passed[-1] + 1) if len(passed) else slice(0, 0)
            supports.append((modes, self.basis.eigenvectors[:, modes], gain[modes, None]))
        return supports


def compute_frame(basis: Eigenbasis, bands: int, base: float) -> ExactFrame:
    """The frame, with ‖Ψ_kl‖² = Σ_i ζ_k(λ_i) Φ_i(x_l)²."""
    bank = FilterBank(float(basis.eigenvalues[-1]), bands, base)
    energies, vectors = bank.energies(basis.eigenvalues), basis.eigenvectors
    squares = sum(energies[:, modes] @ vectors[:, modes].T ** 2 for modes in parallel.slices(len(vectors), 128))
    return ExactFrame(basis, bank, np.sqrt(squares).ravel())
