"""The Littlewood–Paley filter bank (definition 3 of the frame paper), as functions of the eigenvalue."""

from dataclasses import dataclass

import numpy as np

from tightframe_cli.arrays import Floats


def plateau(x: Floats, base: float) -> Floats:
    """g: 1 up to 1/b, 0 from 1 on, and a polynomial between that makes it three times differentiable."""
    u = np.clip((base * x - 1) / (base - 1), 0, 1)
    near = np.minimum(u, 1 - u)  # the fall is symmetric, and so computed from the end where no digits cancel
    fall = near**4 * (35 - 84 * near + 70 * near**2 - 20 * near**3)
    return np.asarray(np.where(u < 0.5, 1 - fall, fall))


@dataclass(frozen=True)
class FilterBank:
    """Bands on a spectrum that is scaled so that its `top` lies at b^(bands - 2), the last band's peak."""

    top: float
    bands: int = 8
    base: float = 2.0

    @property
    def scale(self) -> float:
        """The factor on the eigenvalues."""
        return float(self.base ** (self.bands - 2) / (self.top or 1.0))

    def energies(self, eigenvalues: Floats) -> Floats:
        """ζ_k(x) = g(x / b^k) - g(x / b^(k-1)), equation 12: shape (bands, eigenvalues), summing to 1 over k.

        The last band goes on for ever, so that this also holds above a `top` that was only estimated.
        """
        steps = plateau(self.scale * eigenvalues / self.base ** np.arange(self.bands - 1.0)[:, None], self.base)
        return np.clip(np.diff(steps, axis=0, prepend=0, append=1), 0, 1)

    def gains(self, eigenvalues: Floats) -> Floats:
        """√ζ_k, which band k applies to each eigenvector."""
        return np.sqrt(self.energies(eigenvalues))
