"""From rates to the result of a block of counts."""

from dataclasses import replace

import numpy as np

from tightframe_cli.arrays import Floats
from tightframe_cli.denoising.counts.intervals import count_interval
from tightframe_cli.denoising.method import Denoised


def from_rates(rate: Floats, rate_error: Floats | None, exposure: Floats, is_counted: bool = False) -> Denoised:
    """The risk is withheld: SURE does not hold for counts. An exposure that `is_counted` has an error of its own."""
    estimate, width = rate * exposure[:, None], rate.shape[1]
    sigma, kind = np.sqrt(estimate.mean(axis=0), dtype=float), np.full(width, "counts", object)
    found = Denoised(estimate, sigma, np.full(width, np.nan), rate=rate, noise=kind)
    if rate_error is None:
        return found
    error = np.sqrt((rate_error * exposure[:, None]) ** 2 + is_counted * rate * estimate)
    lower, upper = (end.astype(rate.dtype) for end in count_interval(estimate, error))
    return replace(found, rate_error=rate_error, error=error, lower=lower, upper=upper)
