"""How tight a spectral frame is, and how a frame's energy is spread over its bands."""

import numpy as np
from numpy.polynomial.chebyshev import chebval

from tightframe_cli.arrays import Floats
from tightframe_cli.frames.chebyshev import ChebyshevFrame
from tightframe_cli.frames.exact import ExactFrame
from tightframe_cli.frames.frame import Frame


def applied_energies(frame: ExactFrame | ChebyshevFrame, eigenvalues: Floats) -> Floats:
    """ζ_k as the engine applies it, which for Chebyshev is a polynomial's square: (bands, eigenvalues)."""
    if isinstance(frame, ExactFrame):
        return frame.bank.energies(eigenvalues)
    return np.asarray(chebval(1 - 2 * eigenvalues / frame.bound, frame.polynomials.T.astype(float)) ** 2)


def frame_bounds(frame: ExactFrame | ChebyshevFrame) -> tuple[float, float]:
    """A and B of definition 1: the extremes of Σζ_k on the eigenvalues or, if they are unknown, on their range."""
    if isinstance(frame, ExactFrame):
        eigenvalues = frame.basis.eigenvalues
    else:
        eigenvalues = frame.bound * np.sin(np.linspace(0, np.pi / 2, min(32 * frame.order, 2**14))) ** 2
    total = applied_energies(frame, eigenvalues).sum(axis=0)
    return float(total.min()), float(total.max())


def band_energies(frame: Frame) -> Floats:
    """Σ‖Ψ‖² in each band. In a Parseval frame they add up to n."""
    return np.array([np.sum(frame.atom_norms[band] ** 2, dtype=float) for band in frame.bands])
