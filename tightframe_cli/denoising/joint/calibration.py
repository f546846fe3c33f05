"""What the model of a table is checked for on hidden readings: its error bars, and its clock."""

import numpy as np

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.denoising.joint.completion import complete
from tightframe_cli.denoising.prediction.fills import Z95
from tightframe_cli.execution import parallel

DRAWS = 24  # from the law of the gaps, for their variance
PLAINLY = 0.03  # of the mean absolute error
TRUSTED = 200  # hidden readings, at which they count as much as the model's own claim


def calibration(tables: list[tuple[Floats, Floats]], seed: int, ordered: bool = True) -> float:
    """The factor on the fills' variance at which 95% intervals cover 95%.

    Each table comes with its kernels. Readings are hidden in the shape of its real gaps, a third of the record later.
    """
    scores = np.concatenate(parallel.map_all(lambda pair: _scores(*pair, seed, ordered), tables))
    if not len(scores):
        return 1.0
    factor = max(float(np.quantile(scores, 0.95)) / Z95, 0.1) ** 2
    return float(factor ** (len(scores) / (len(scores) + TRUSTED)))


def clock_misleads(table: Floats, ticks: Indices, kernels: Floats, seed: int) -> bool:
    """Whether hidden readings are filled plainly better if the times are taken to be evenly spaced after all.

    That happens where stations say much more of each other than times do, since empty ticks blur their covariance.
    """
    read = ~np.isnan(table)
    hidden = read & (np.random.default_rng([seed, 7]).random(table.shape) < 0.1) & (read.cumsum(axis=0) > 1)
    errors = []
    for rows in (ticks - ticks[0], np.arange(len(table))):
        spaced = np.full((rows[-1] + 1, table.shape[1]), np.nan)
        spaced[rows] = np.where(hidden, np.nan, table)
        errors.append(np.sum(abs(complete(spaced, kernels, np.random.default_rng(seed)).table[rows] - table)[hidden]))
    return bool(errors[1] < (1 - PLAINLY - 1 / np.sqrt(1 + hidden.sum())) * errors[0])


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
