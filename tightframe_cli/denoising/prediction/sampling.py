"""Preferential sampling: whether there is a reading may depend on the value, as when clouds form over warm ground.

The readings then differ from the gaps beside them, and kriging is biased. As in Pati, Reich and Dunson (2011), the
density of the readings becomes a covariate. It is used only where the readings clearly show its effect.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tightframe_cli.arrays import Floats
from tightframe_cli.denoising.prediction.patches import Patches
from tightframe_cli.denoising.prediction.variogram import Variogram

NEIGHBOURS = 16  # whose mean distance measures the density; 4 to 40 did alike on a satellite image
PRIOR_WIDTH = 0.2  # of the effect, in standard deviations of the values for a factor e in that distance
CLEAR = 3.0  # standard errors, below which an effect is taken for chance
MOST_DIMENSIONS = 3


@dataclass(frozen=True, eq=False)
class SamplingEffect:
    tree: Any  # of the readings' points
    slope: float
    limits: tuple[float, float]  # of the sparseness at the readings, beyond which nothing is known of its effect
    at_readings: Floats

    @classmethod
    def find(cls, patches: Patches, variogram: Variogram, points: Floats, values: Floats) -> "SamplingEffect | None":
        from scipy.spatial import cKDTree

        if len(points) <= 2 * NEIGHBOURS or points.shape[1] > MOST_DIMENSIONS:
            return None
        tree = cKDTree(points, balanced_tree=False)
        sparseness = np.concatenate(
            [_sparseness(tree, part, 2) for part in np.array_split(points, 1 + len(points) // 2**14)]
        )
        low, high = np.quantile(sparseness, [0.001, 0.999])
        sparseness = np.clip(sparseness, low, high)
        (information, score), _ = patches.inner_products(variogram, np.column_stack([sparseness, values]))
        if score**2 <= CLEAR**2 * abs(information) or high - low < 1e-6:
            return None
        slope = score / (information + PRIOR_WIDTH**-2) * (1 - CLEAR**2 * information / score**2)
        return cls(tree, slope, (low, high), slope * sparseness)

    def __call__(self, targets: Floats) -> Floats:
        return np.asarray(self.slope * np.clip(_sparseness(self.tree, targets, 1), *self.limits))


def _sparseness(tree: Any, points: Floats, first: int) -> Floats:
    """The logarithm of the mean distance to the readings, from the `first` nearest on."""
    return np.asarray(np.log(tree.query(points, first + np.arange(NEIGHBOURS))[0].mean(axis=1) + 1e-9))
