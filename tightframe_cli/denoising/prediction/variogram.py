"""The law of a Gaussian field, as a nested variogram (Journel and Huijbregts 1978).

The mean is unknown, so only the variogram γ(h) = E[f(x + h) - f(x)]²/2 matters, and -γ serves as a covariance.
"""

from dataclasses import dataclass

import numpy as np

from tightframe_cli.arrays import Floats


@dataclass(frozen=True, eq=False)
class Variogram:
    """A rough part (Matérn 1/2), a smooth part (Matérn 5/2) and a linear trend with a random slope.

    The parts' shares set the smoothness, which may thus differ between short and long distances.
    """

    nugget: float  # the variance of a reading of weight 1 around the field
    rough: float  # a sill
    rough_range: float
    smooth: float
    smooth_range: float
    slope: float  # half the variance of the trend's slope
    stretch: Floats  # (d, d) symmetric, with determinant 1: the field is isotropic in `points @ stretch`

    def __call__(self, squares: Floats) -> Floats:
        """γ, without the nugget, at these squared distances between stretched points."""
        distances = np.sqrt(squares)
        x = distances / -self.smooth_range
        gamma = x / 3  # in place from here on: prediction spends most of its time in this function
        gamma -= 1
        gamma *= x
        gamma += 1
        gamma *= np.exp(x, out=x)
        gamma *= -self.smooth
        gamma += self.smooth
        np.expm1(np.divide(distances, -self.rough_range, out=x), out=x)
        gamma -= np.multiply(x, self.rough, out=x)
        gamma += np.multiply(squares, self.slope, out=x)
        return np.asarray(gamma)

    def derivatives(self, squares: Floats) -> tuple[list[Floats], Floats]:
        """Those of γ by the logarithms of the five parameters after the nugget, and by that of the squared distance."""
        distances = np.sqrt(squares)
        r, s = distances / self.rough_range, distances / self.smooth_range
        rough, decay = -self.rough * np.expm1(-r), self.smooth * np.exp(-s)
        by_rough_range, by_smooth_range = r * (rough - self.rough), s * s * (1 + s) * decay / -3
        smooth, trend = self.smooth - (1 + s * (1 + s / 3)) * decay, self.slope * squares
        by_squares = trend - (by_rough_range + by_smooth_range) / 2
        return [rough, by_rough_range, smooth, by_smooth_range, trend], by_squares
