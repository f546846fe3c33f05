"""The method for cells by genes."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csc_array

from tightframe_cli.arrays import Floats
from tightframe_cli.denoising.counts.candidates import CellModel, own_count
from tightframe_cli.denoising.counts.rates import from_rates
from tightframe_cli.denoising.method import Blocking, Denoised
from tightframe_cli.denoising.observations import Observations

BLOCK_VALUES, NARROWEST, WIDEST = 2**20, 16, 256


@dataclass(frozen=True, eq=False)
class CellMethod:
    """Results are float32."""

    model: CellModel
    exposure: Floats  # (n,) in the user's units
    unit: float  # the model's depth per unit of exposure
    is_counted: bool  # whether the exposure is itself a count, with a count's noise
    spikes: csc_array  # (n, columns)
    errors: bool

    @property
    def blocking(self) -> Blocking:
        """Fixed blocks, since float32 products round differently at other widths."""
        return Blocking(min(max(BLOCK_VALUES // len(self.exposure), NARROWEST), WIDEST), margin=0)

    def __call__(self, block: Observations) -> Denoised:
        model, counts = self.model, block.values.astype(np.float32)
        columns = block.first + np.arange(counts.shape[1])
        is_empty = np.isnan(counts[0]).any() and np.isnan(counts).all(axis=0)
        spikes = self.spikes[:, columns].nonzero()
        counts[spikes] = np.nan

        shared = model.shared(counts, columns)
        rate, dispersion = model.local(shared)
        error = model.relative_error(shared, rate, model.pull * dispersion) if self.errors else None
        rate = own_count(counts, model.depth, rate, model.pull * dispersion)
        rate *= np.where(is_empty, np.nan, self.unit).astype(np.float32)
        if not block.noise.despike:
            rate[spikes] = block.values[spikes] / np.maximum(self.exposure[spikes[0]], 1e-6 / self.unit)
        found = from_rates(rate, None if error is None else rate * error, self.exposure, self.is_counted)
        if not block.noise.despike:
            found.estimate[spikes] = block.values[spikes]
        wanted = self.spikes.nnz or block.noise.despike
        return replace(found, outliers=self.spikes[:, columns].toarray()) if wanted else found
