"""The scale on which the values are most nearly a Gaussian field: their own, or a shifted logarithm's.

This is trans-Gaussian kriging (Cressie 1993, section 3.2.2). The logarithm's origin lies some way beyond the least or
the greatest value, so the result still shifts and scales with the values.
"""

from dataclasses import dataclass

import numpy as np

from tightframe_cli.arrays import Floats

MARGINS = (0.2, 0.6, 2.0)  # between the origin and the nearest value, in standard deviations
NODES, NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(7)


@dataclass(frozen=True)
class Warp:
    """y → log(1 + bend·y)/bend, for values with mean 0 and variance 1. A bend of 0 leaves them as they are."""

    bend: float = 0.0
    far: float = 0.0  # the value farthest from the origin. Beyond it the inverse is straight, lest it explode

    @classmethod
    def choices(cls, values: Floats) -> list["Warp"]:
        low, high = float(values.min()), float(values.max())
        return [cls(), *(cls(1 / (m - low), high) for m in MARGINS), *(cls(-1 / (m + high), low) for m in MARGINS)]

    def __call__(self, values: Floats) -> Floats:
        return np.log1p(self.bend * values) / self.bend if self.bend else values

    def slope(self, values: Floats) -> Floats:
        return 1 / (1 + self.bend * values)

    def inverse(self, warped: Floats) -> Floats:
        if not self.bend:
            return warped
        exponent = self.bend * warped
        bent = np.minimum(exponent, np.log1p(self.bend * self.far))
        return np.asarray((np.expm1(bent) + np.exp(bent) * (exponent - bent)) / self.bend)

    def moments(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """The mean and the variance of the inverse of a normal variable, by Gauss–Hermite quadrature."""
        if not self.bend:
            return mean, variance
        draws, weights = (
            self.inverse(mean[:, None] + np.sqrt(variance)[:, None] * NODES),
            NODE_WEIGHTS / NODE_WEIGHTS.sum(),
        )
        centre = draws @ weights
        return centre, (draws - centre[:, None]) ** 2 @ weights
