"""The error bars of fills, checked on readings that are hidden in the shape of the real gaps."""

import numpy as np

from tightframe_cli.arrays import Floats
from tightframe_cli.denoising.joint.completion import complete
from tightframe_cli.denoising.prediction.fills import Z95
from tightframe_cli.execution import parallel

DRAWS = 24  # from the law of the gaps, for their variance
TRUSTED = 200  # hidden readings, at which they count as much as the model's own claim


def calibration(tables: list[tuple[Floats, Floats]], seed: int, ordered: bool = True) -> float:
    """The factor on the fills' variance at which 95% intervals cover 95%. Each table comes with its kernels."""
    scores = np.concatenate(parallel.map_all(lambda pair: _scores(*pair, seed, ordered), tables))
    if not len(scores):
        return 1.0
    factor = max(float(np.quantile(scores, 0.95)) / Z95, 0.1) ** 2
    return float(factor ** (len(scores) / (len(scores) + TRUSTED)))


def _scores(table: Floats, kernels: Floats, seed: int, ordered: bool) -> Floats:
    """The hidden readings' distances from their fills, in the standard deviations that the model claims."""
    gaps = np.isnan(table)
    hidden = np.roll(gaps, len(table) // 3 + 1, axis=0) & ~gaps
    hidden &= np.sum(~gaps & ~hidden, axis=0) > np.sum(~gaps, axis=0) / 5
    if not hidden.any():
        return np.empty(0)
    rng = np.random.default_rng([seed, 6])
    completion = complete(np.where(hidden, np.nan, table), kernels, rng, ordered)
    variance = completion.variance([completion.deviation(rng) for _ in range(DRAWS)])
    return np.asarray(abs(completion.table - table)[hidden] / np.sqrt(variance[hidden] + 1e-300))
