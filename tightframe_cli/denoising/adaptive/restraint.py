"""Staying near the readings where there is little to gain and much to lose.

Where a strong signal changes from one reading to the next, its detail looks like noise, and the true noise may be far
smaller. Removing that detail would multiply the error, while keeping it forgoes about half of the noise at most.
"""

from dataclasses import replace

import numpy as np

from tightframe_cli.arrays import Floats
from tightframe_cli.denoising.adaptive.weighted import Estimate
from tightframe_cli.denoising.noise.gauge import root_mean_square

# Fitted on random waves, bumps and jumps at 30 to 1,000 points, under six kinds of noise.
LITTLE_GAIN = 0.3, 0.45  # degrees of freedom per reading, between which an estimate stops gaining much
FAINT = 0.05, 0.12  # shares of the variance, below which the noise may be the signal's own detail


def restrained(found: Estimate, readings: Floats) -> Estimate:
    """The estimate, moved back towards the `readings` as far as its noise level is in doubt."""
    if found.leverage < LITTLE_GAIN[0] or not (spread := root_mean_square(readings - readings.mean())):
        return found
    share = min(root_mean_square(found.levels) / spread, 1) ** 2
    doubt = min(2 * float(np.interp(found.leverage, LITTLE_GAIN, (0, 1)) * np.interp(share, FAINT, (1, 0))), 1)
    return replace(
        found,
        clean=readings + (1 - doubt) * (found.clean - readings),
        responses=doubt * found.signs * found.levels + (1 - doubt) * found.responses,
        freedom=doubt * len(readings) + (1 - doubt) * found.freedom,
        doubt=doubt,
    )
