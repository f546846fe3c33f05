"""The estimated error of a column's result, with its margin, or the reason why there is none."""

from dataclasses import dataclass

import numpy as np

from tightframe_cli.arrays import Floats
from tightframe_cli.denoising.adaptive.weighted import Column, Estimate
from tightframe_cli.denoising.noise.gauge import root_mean_square
from tightframe_cli.denoising.noise.profile import NoiseKind

SIGMA_ERROR = 0.05  # of an estimated σ², beyond chance; fitted on made-up signals
DOUBT = 0.2  # the share of the way back to the readings, from which σ is too doubtful for SURE
FEWEST_LOUD = 20  # readings that must share an uneven noise's energy


@dataclass(frozen=True)
class Risk:
    mean_square: float = np.nan
    margin: float = np.nan  # two standard errors
    reason: str = ""  # why it is withheld


def estimate_risk(column: Column, found: Estimate, means: int, units: Floats, kept: Floats) -> Risk:
    """SURE for the mean squared error of `units` times the estimate, for which so many `means` were fitted too.

    It is held above the error that the estimate's degrees of freedom imply, which SURE can miss by chance.
    `kept` is how far the result stays from its neighbours at the lone extreme readings.
    """
    n, levels = len(found.clean), found.levels
    if found.doubt and not levels.any():
        return Risk(reason="no noise was found")
    if found.doubt > DOUBT:
        return Risk(reason="the signal changes too fast between the readings to tell it from the noise")
    if column.kind == NoiseKind.COUNTS:
        levels = np.sqrt(np.maximum(found.clean, 0) / column.weights)
    if not (unit := root_mean_square(units * levels)):
        return Risk(0.0, 0.0)
    variances = (units * levels / unit) ** 2
    loud = n / np.mean(variances**2)
    if loud < min(FEWEST_LOUD, n / 2):
        return Risk(reason="a few readings hold most of the noise")

    share = (found.freedom + means) / n
    if loud < 0.999 * n:
        leverages = np.mean(found.signs * found.responses, axis=0) / np.maximum(found.levels, 1e-300)
        share += float(np.mean((variances - 1) * leverages))
    share = float(np.clip(share, means / n, 1))
    residuals = (column.values - found.clean) * units / unit
    residuals[column.outliers.vertices] = np.sqrt(variances[column.outliers.vertices])
    is_fitted = column.kind not in (NoiseKind.EVEN, NoiseKind.GIVEN)  # to these residuals, which then say little
    risk = max(float(np.mean(residuals**2)) + 2 * share - 1, share if is_fitted else share / 2)
    margin = float(np.hypot(2 * np.sqrt(2 / loud), SIGMA_ERROR * (column.estimated or is_fitted)))
    if len(kept) and root_mean_square(kept) / unit > np.sqrt(min(margin, risk) * n / len(kept)):
        return Risk(reason="it depends on whether the lone extreme values are true")
    with np.errstate(over="ignore"):
        return Risk(float(risk * np.square(unit)), float(margin * np.square(unit)))
