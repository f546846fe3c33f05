"""Drawing values towards the levels that the signal takes often, wherever on the graph it takes them."""

import numpy as np

from tightframe_cli.arrays import Floats, Indices

# Fitted on made-up signals with two to eight levels, and on ramps.
STEP = 0.05  # of the histogram, in units of σ
BLUR = 0.1
MOST_BINS = 2**12  # the histogram is a circle, around which a wider range of values is wound
SAMPLE = 2**15


def snap_to_levels(smoothed: Floats, spread: float, pilot: Floats) -> Floats:
    """The posterior mean of a value seen as `smoothed` (n,) with noise `spread`; the prior is the pilot's histogram.

    The histogram is squared, so that its peaks count for more. Where it is flat, as for a ramp, nothing moves.
    """
    sample = pilot[:: 1 + len(pilot) // SAMPLE]
    bins = min(MOST_BINS, 2 ** int(np.log2((np.ptp(sample) + 8) / STEP) + 1))
    below, share = _between_bins(sample, bins)
    histogram = np.add(np.bincount(below, 1 - share, bins), np.roll(np.bincount(below, share, bins), 1), dtype=float)
    prior = _around(histogram, _gaussian(BLUR)[1]) ** 2
    offsets, likelihood = _gaussian(spread)
    pull = (_around(prior, offsets * likelihood) / (_around(prior, likelihood) + 1e-9)).astype(np.float32)
    below, share = _between_bins(smoothed, bins)
    return np.asarray(smoothed + pull.take(below) + share * np.diff(pull, append=pull[:1]).take(below))


def _between_bins(values: Floats, bins: int) -> tuple[Indices, Floats]:
    """The bin below each value, and how far the value is towards the next."""
    position = values * np.float32(1 / STEP)
    below = np.floor(position)
    return below.astype(np.intp) & (bins - 1), position - below


def _gaussian(width: float) -> tuple[Floats, Floats]:
    half = int(6 * width / STEP)
    offsets = STEP * np.arange(-half, half + 1)
    return offsets, np.exp(-0.5 * (offsets / width) ** 2)


def _around(circle: Floats, kernel: Floats) -> Floats:
    """Σ_j kernel[j]·circle[i + j], with j counted from the kernel's middle."""
    half = len(kernel) // 2
    return np.correlate(np.concatenate([circle[-half:], circle, circle[:half]]), kernel)
