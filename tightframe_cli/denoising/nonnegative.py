"""A quantity that is never negative and often exactly zero, such as rain, stays so."""

from dataclasses import dataclass, replace

import numpy as np

from tightframe_cli.arrays import Floats, Mask
from tightframe_cli.denoising.method import Blocking, Denoised, Method
from tightframe_cli.denoising.noise.profile import NoiseKind
from tightframe_cli.denoising.observations import Observations, Signals

OFTEN = 0.01  # the share of readings at zero that shows zero to be a limit
FEWEST_ZEROS = 2
LOOKED_AT = 64  # columns


@dataclass(frozen=True, eq=False)
class NeverNegative:
    inner: Method
    always: bool  # whether the table as a whole shows the limit, so that a column without zeros has it too

    @classmethod
    def around(cls, inner: Method, signals: Signals, together: bool) -> "NeverNegative":
        if not together or signals.count == 1 or signals.sparse is not None:
            return cls(inner, False)
        width = min(signals.count, LOOKED_AT, 4 * inner.blocking.width)
        return cls(inner, bool(_rests_on_zero(signals.read(slice(0, width)).values.reshape(-1, 1))[0]))

    @property
    def blocking(self) -> Blocking:
        return self.inner.blocking

    def __call__(self, block: Observations) -> Denoised:
        found = self.inner(block)
        limited = ~(block.values < 0).any(axis=0) if self.always else _rests_on_zero(block.values)
        if found.noise is not None:
            limited |= found.noise == NoiseKind.COUNTS
        if not limited.any():
            return found
        floor = np.where(limited, 0, -np.inf)

        def raised(array: Floats | None) -> Floats | None:
            return None if array is None else np.maximum(array, floor)

        estimate = np.maximum(found.estimate, floor)
        return replace(
            found, estimate=estimate, rate=raised(found.rate), lower=raised(found.lower), upper=raised(found.upper)
        )


def _rests_on_zero(values: Floats) -> Mask:
    zeros = np.count_nonzero(values == 0, axis=0)
    if not zeros.any():
        return np.zeros(len(zeros), bool)
    often = zeros >= np.maximum(FEWEST_ZEROS, OFTEN * np.count_nonzero(values >= 0, axis=0))
    return np.asarray(often & ~(values < 0).any(axis=0))
