"""Steep low-pass filters of the random walk's Laplacian, which follow a signal that has diffused over a network.

The other filters weaken the edges of hubs. These do not, so a hub takes the mean of all its many neighbours.
"""

from dataclasses import dataclass

import numpy as np

from tightframe_cli.arrays import Floats, Sparse
from tightframe_cli.graphs.graph import laplacian
from tightframe_cli.operators.polynomials import fit
from tightframe_cli.operators.recurrence import Recurrence
from tightframe_cli.options import Laplacian

WIDTHS = np.array([1.4, 2.4, 4.5, 9])  # τ: octaves, from the middle of the spectrum to what the order resolves
ORDER = 23
BOUND = 2.0  # of the normalised Laplacian's spectrum


@dataclass(frozen=True, eq=False)
class Diffusion:
    """The filters 1 / (1 + (τλ)⁴) of I - D⁻¹W, computed through the symmetric I - D^(-1/2)·W·D^(-1/2)."""

    recurrence: Recurrence
    roots: Floats  # (n,) of the degrees
    polynomials: Floats

    @classmethod
    def on(cls, weights: Sparse) -> "Diffusion":
        degrees = weights.sum(axis=1)
        roots = np.sqrt(np.where(degrees > 0, degrees / (degrees.max() or 1), 1)).astype(np.float32)
        polynomials = fit(lambda eigenvalues: 1 / (1 + np.outer(WIDTHS, eigenvalues) ** 4), BOUND, ORDER)
        polynomials /= polynomials.sum(axis=1, keepdims=True)  # so that constants pass exactly
        return cls(Recurrence.of(laplacian(weights, Laplacian.NORM), BOUND), np.maximum(roots, 1e-3), polynomials)

    def __call__(self, signals: Floats, nudges: Floats) -> Floats:
        """The filters of `signals` (s, n), as they are and plus each of the `nudges` (p, n): (widths, s, 1 + p, n)."""
        both = self.recurrence.expand(self.polynomials, (np.vstack([signals, nudges]) * self.roots).T)
        plain, nudged = np.split(np.divide(both.mT, self.roots, order="C"), [len(signals)], axis=1)
        return np.asarray(plain[:, :, None] + np.pad(nudged, [(0, 0), (1, 0), (0, 0)])[:, None])  # they are linear
