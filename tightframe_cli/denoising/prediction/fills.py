"""What every way of filling returns. Values are standardized, as the readings are."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from tightframe_cli.arrays import Floats, Indices, Mask

Z95 = 1.959964  # the normal law's 97.5% quantile


@dataclass(frozen=True, eq=False)
class Fills:
    """Candidate values at some targets, which run along the last axis, and what is known of their uncertainty.

    The variance of a new reading is modelled as a weighted sum of four terms: two for its noise, and two for the error
    of the fill. The first of each pair comes from a model, and the second from the readings nearby.
    """

    candidates: Floats  # (c, m)
    responses: Floats  # (c, p, m) to the probes; p is 0 unless readings were held out
    terms: Floats  # (4, m): the nugget, the local residuals, the model's error, and that by the local roughness
    noisiness: Floats  # (m,) the mean inverse weight of the readings nearby; the terms are for the weight 1
    floor: Floats  # (m,) the error variance of the clean values nearby
    sides: Floats  # (2, m) how far a 95% interval reaches down and up, in standard deviations
    reach: Floats  # (m,) the distance to the nearest reading; infinite if there is none
    outside: Floats  # (m,) the distance to the box around the readings; 0 for fills that never extrapolate
    converged: Mask  # (m,) False where an iterative solver stopped short

    @classmethod
    def joined(cls, parts: list["Fills"]) -> "Fills":
        return cls(
            *(np.concatenate(arrays, axis=-1) for arrays in zip(*(vars(p).values() for p in parts), strict=True))
        )

    def at(self, targets: Indices | Mask) -> "Fills":
        return Fills(*(array[..., targets] for array in vars(self).values()))


class Filler(Protocol):
    """A way of filling, fitted to one column's readings."""

    @property
    def mix(self) -> Floats:
        """The candidates' weights before any reading is held out."""

    @property
    def cautious_mix(self) -> Floats:
        """The same far outside the readings: weights that carry no trend onward."""

    @property
    def scales(self) -> Floats:
        """The same for the four terms of the variance."""

    def regions(self, size: float) -> Indices:
        """Number the readings by compact regions, which have about so many each."""

    def __call__(self, known: Mask, targets: Indices) -> Fills:
        """The fills at these vertices from the `known` readings. Places are numbered after the last vertex."""
