"""A signal whose noise grows with it, such as a rate or a concentration, is mostly smoother as a root or a logarithm.

The readings are not transformed, which would bias their mean. They are linearised about a pilot estimate, as the
working response of a generalised linear model is.
"""

from dataclasses import dataclass, replace

import numpy as np

from tightframe_cli.arrays import Floats
from tightframe_cli.denoising.adaptive.weighted import Column, Estimate
from tightframe_cli.denoising.noise.outliers import Outliers
from tightframe_cli.denoising.noise.profile import NoiseKind

POWERS = 0.02, 0.7  # from all but the logarithm to where a transform stops being worth it
FARTHEST = 4.0  # the factor by which an estimate may leave the range of the pilot


@dataclass(frozen=True)
class PowerScale:
    """x ↦ ((x + shift) / unit)^power."""

    power: float
    shift: float
    unit: float
    pilot: Floats  # (x + shift) / unit for the pilot, which is positive

    @classmethod
    def of(cls, column: Column, pilot: Floats) -> "PowerScale | None":
        """The power that would even out the column's noise levels; None if that is about 1."""
        if not (_grows(column) or column.kind == NoiseKind.COUNTS):
            return None
        levels = column.levels * np.sqrt(column.weights / column.weights.mean())
        shifted = np.maximum(pilot, 0) + (shift := float(levels.min()))
        logs = np.log(shifted) - np.log(shifted).mean()
        power = 1 - float(logs @ np.log(levels)) / max(float(logs @ logs), 1e-300)
        if not power < POWERS[1]:
            return None
        return cls(max(power, POWERS[0]), shift, float(shifted.mean()), shifted / shifted.mean())

    @property
    def slopes(self) -> Floats:
        return np.asarray(self.power * self.pilot ** (self.power - 1) / self.unit)

    def forward(self, column: Column) -> Column:
        offsets = self.pilot**self.power + (self.shift - self.unit * self.pilot) * self.slopes
        at = column.outliers.vertices
        outliers = replace(column.outliers, medians=offsets[at] + self.slopes[at] * column.outliers.medians)
        values, levels = offsets + self.slopes * column.values, self.slopes * column.levels
        return replace(column, values=values, levels=levels, outliers=outliers)

    def back(self, found: Estimate) -> Estimate:
        least, most = (self.pilot.min() / FARTHEST) ** self.power, (self.pilot.max() * FARTHEST) ** self.power
        clean = self.unit * np.clip(found.clean, least, most) ** (1 / self.power) - self.shift
        return replace(found, clean=clean, levels=found.levels / self.slopes, responses=found.responses / self.slopes)


def outliers_on_log_scale(column: Column) -> Outliers:
    """The column's outliers, with an excess measured on a log scale if the noise grows with a positive signal.

    Such noise has a long upper tail. A reading in it loses its weight, but it is noise and is not kept.
    """
    outliers = column.outliers
    if not _grows(column):
        return outliers
    expected = np.maximum(outliers.medians, column.levels[outliers.vertices]) + 1e-300
    excess = np.clip(column.values[outliers.vertices] / expected - 1, 1e-9, 1e300)
    return replace(outliers, sizes=outliers.sizes * (np.log1p(excess) / excess))


def _grows(column: Column) -> bool:
    return column.kind in (NoiseKind.LEVEL, NoiseKind.BOTH) and bool(np.quantile(column.values, 0.01) > 0)
