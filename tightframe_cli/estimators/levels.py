"""Drawing values towards the levels that the signal takes often, wherever on the graph it takes them."""

import numpy as np

from tightframe_cli.arrays import Floats

STEP = 0.05  # of the histogram, in units of σ
BLUR = 0.1
REACH = 100  # values further from the middle are left alone
SAMPLE = 2**16


def snap_to_levels(smoothed: Floats, spread: float, pilot: Floats) -> Floats:
    """The posterior mean of a value seen as `smoothed` (n,) with noise `spread`; the prior is the pilot's histogram.

    The histogram is squared, so that its peaks count for more. Where it is flat, as for a ramp, nothing moves.
    """
    sample = pilot[:: 1 + len(pilot) // SAMPLE]
    middle = sample.mean(dtype=float)
    first = np.floor((max(sample.min(), middle - REACH) - 1) / STEP)
    count = max(2, int((min(sample.max(), middle + REACH) + 1) / STEP - first))
    grid = STEP * np.arange(count)

    cell, share = _on_grid(sample, first, count)
    histogram = np.bincount(cell, 1 - share, count) + np.bincount(cell + 1, share, count)
    histogram[[0, -1]] = 0
    prior = _blurred(histogram, BLUR) ** 2
    mass = _blurred(prior, spread)
    pull = ((_blurred(prior * grid, spread) - grid * mass) / (mass + 1e-9)).astype(np.float32)
    pull[[0, -1]] = 0
    cell, share = _on_grid(smoothed, first, count)
    return np.asarray(smoothed + pull[cell] + share * np.diff(pull)[cell])


def _on_grid(values: Floats, first: float, count: int) -> tuple[Floats, Floats]:
    """The grid point below each value, and how far the value is towards the next."""
    position = np.clip(values * np.float32(1 / STEP) - np.float32(first), 0, count - 1.001)
    below = np.floor(position)
    return below.astype(np.intp), position - below


def _blurred(values: Floats, width: float) -> Floats:
    half = int(7 * width / STEP)
    kernel = np.exp(-0.5 * (np.arange(-half, half + 1) * STEP / width) ** 2)
    return np.convolve(values, kernel)[half : half + len(values)]
