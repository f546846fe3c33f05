"""From rates to the result of a block of counts."""

from dataclasses import replace

import numpy as np

from tightframe_cli.arrays import Floats
from tightframe_cli.denoising.counts.intervals import count_interval
from tightframe_cli.denoising.method import Denoised


def from_rates(rate: Floats, rate_error: Floats | None, exposure: Floats) -> Denoised:
    """The risk is withheld: SURE does not hold for counts."""
    estimate, width = rate * exposure[:, None], rate.shape[1]
    sigma, kind = np.sqrt(estimate.mean(axis=0), dtype=float), np.full(width, "counts", object)
    found = Denoised(estimate, sigma, np.full(width, np.nan), rate=rate, noise=kind)
    if rate_error is None:
        return found
    error = rate_error * exposure[:, None]
    lower, upper = (end.astype(rate.dtype) for end in count_interval(estimate, error))
    return replace(found, rate_error=rate_error, error=error, lower=lower, upper=upper)
