"""What is known of a signal: values with a weight each, and what the user said of the noise."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.sparse import csc_array

from tightframe_cli.arrays import Floats, Indices, Mask, Texts
from tightframe_cli.options import Noise


@dataclass(frozen=True)
class NoiseModel:
    """A reading of weight w has the variance σ²/w, or is a Poisson count with the mean w·rate."""

    kind: Noise = Noise.AUTO  # AUTO leaves the choice to the data
    sigma: float | None = None  # None is unknown, and 0 means that the readings are exact
    period: float | None = None  # of values that are angles
    despike: bool = False  # whether outliers are replaced or kept


@dataclass(frozen=True)
class Observations:
    """A block of consecutive columns, with a row per vertex.

    A gap has weight 0. A known noise level σ_i is the weight 1/σ_i², with σ = 1 in the noise model. An exposure is a
    weight under the count model.
    """

    values: Floats  # (n, s) float64, and NaN exactly where the weight is 0
    weights: Floats  # (n, s) float64, finite; may be a read-only broadcast view
    noise: NoiseModel = field(default_factory=NoiseModel)
    first: int = 0  # the number of the first column in the whole table
    coefficients: Floats | None = None  # (atoms, s) of the centred values, if an earlier run kept them

    @classmethod
    def of(cls, values: Floats, noise: NoiseModel, weights: Floats | float = 1.0, first: int = 0) -> "Observations":
        """From values in which NaN is a gap, and weights that broadcast to their shape."""
        weights = np.broadcast_to(weights, values.shape)
        if (gaps := np.isnan(values) | (weights == 0)).any():
            values, weights = np.where(gaps, np.nan, values), np.where(gaps, 0.0, weights)
        return cls(values, weights, noise, first)

    @property
    def observed(self) -> Mask:
        return self.weights > 0

    def columns(self, which: slice | Indices | Mask) -> "Observations":
        return replace(self, values=self.values[:, which], weights=self.weights[:, which], coefficients=None)


@dataclass(frozen=True)
class Signals:
    """All columns of a job. They are read in blocks, because together they may not fit in memory."""

    count: int
    read: Callable[[slice], Observations]
    noise: NoiseModel = field(default_factory=NoiseModel)
    names: Texts | None = None
    times: Floats | None = None  # (count,) increasing, where the file says that the columns are times
    sparse: csc_array | None = None  # (n, count): the values, where they are stored sparse; `read` gives them too
    exposure: Floats | None = None  # (n,) as the user gave it; `read` has it in the weights
    depth: Floats | None = None  # (n,) the rows' totals over a whole matrix, of which these are only some columns
