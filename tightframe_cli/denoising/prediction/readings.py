"""One column's readings, with what the denoiser made of them."""

from dataclasses import dataclass, replace

import numpy as np

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.denoising.adaptive.mixing import probe_count
from tightframe_cli.denoising.method import Denoised, Domain
from tightframe_cli.denoising.observations import Observations
from tightframe_cli.denoising.prediction.neighbouring import among_readings
from tightframe_cli.denoising.prediction.uncertainty import (
    borrowed_variance,
    jump_variance,
    roughness,
    smoothing_variance,
)

FAR_TAIL = 5.0  # noise levels, from which a reading in the tail of skewed noise is drawn in too, as an outlier would be
DRAWN_IN = 3.0  # noise levels from its clean value, to which an outlier is moved: it still counts as a miss


@dataclass(frozen=True)
class Scale:
    """values = centre + spread·standardized values."""

    centre: float
    spread: float  # 0 for a constant

    @classmethod
    def of(cls, values: Floats) -> "Scale":
        offsets, width = values - values[0], np.ptp(values)  # which keep a constant exact, and squares finite
        return cls(values[0] + offsets.mean(), float(width and width * np.std(offsets / width)))


@dataclass(frozen=True, eq=False)
class Readings:
    """Arrays with a row per reading. The values are standardized."""

    vertices: Indices
    values: Floats  # with outliers drawn in
    weights: Floats  # whose inverses have the mean 1
    clean: Floats  # the denoised values
    levels: Floats  # the noise's standard deviations
    probes: Floats  # (k, p) random changes of the values, of the noise's size
    responses: Floats  # (k, p) the changes of `clean` that these cause
    variance: Floats  # of the errors of `clean`. This and the next are 0 unless error bars are wanted
    roughness: Floats  # the mean squared steps of `clean` to the neighbours

    @classmethod
    def of(cls, domain: Domain, block: Observations, found: Denoised) -> tuple["Readings", Scale]:
        """From a block of one column and its result."""
        seen = np.flatnonzero(block.observed[:, 0])
        values, weights, none = block.values[seen, 0], block.weights[seen, 0], np.zeros(len(seen))
        clean = (found.estimate if found.clean is None else found.clean)[seen, 0]
        levels = np.nan_to_num(found.sigma[0] + none if found.levels is None else found.levels[seen, 0])
        if found.outliers is not None:
            drawn_in = values.clip(clean - DRAWN_IN * levels, clean + DRAWN_IN * levels)
            values = np.where(found.outliers[seen, 0] | (abs(values - clean) > FAR_TAIL * levels), drawn_in, values)
        scale = Scale.of(values)
        unit = scale.spread or levels.max() or 1
        values, clean, levels = (values - scale.centre) / unit, (clean - scale.centre) / unit, levels / unit
        probes, responses = (
            none[:, None] if each is None else each[:, seen, 0].T.astype(float) / unit
            for each in (found.probes, found.responses)
        )
        # Error bars bring more probes, which must not change the estimate.
        used = slice(None if domain.places else probe_count(domain.graph.size))
        weights = weights * np.mean(1 / weights)
        readings = cls(seen, values, weights, clean, levels, probes[:, used], responses[:, used], none, none)
        if domain.errors:
            edges = among_readings(domain.graph.weights, block.observed[:, 0])
            risk = found.risk[0] - (0 if found.risk_margin is None else found.risk_margin[0])
            variance = smoothing_variance(edges, levels, probes, responses, risk / unit / unit)
            variance += jump_variance(edges, values, clean, levels) + borrowed_variance(edges, clean, levels)
            readings = replace(readings, variance=variance, roughness=roughness(edges, clean))
        return readings, Scale(scale.centre, unit if levels.any() else scale.spread)

    def distinct(self, coordinates: Floats | None) -> "Readings":
        """Without copies of a row, and in an order that does not depend on that of the rows."""
        sites = self.vertices[:, None] if coordinates is None else coordinates[self.vertices]
        keys = np.column_stack([sites, self.values])
        order = np.lexsort(keys.T)
        order = order[np.append(True, np.diff(keys[order], axis=0).any(axis=1))]
        return Readings(*(array[order] for array in vars(self).values()))
