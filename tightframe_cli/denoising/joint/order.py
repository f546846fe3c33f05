"""Whether the columns are times, and where uneven times lie on a regular clock."""

import numpy as np

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.denoising.observations import Signals

FEWEST_TIMES = 8  # from which an order can be plain in the data
RUNS, RUN_LENGTH, MOST_ROWS, MOST_VALUES = 3, 256, 1024, 2**22  # of the sample
SIGNIFICANT = 5.0  # standard errors
LEAST_EXCESS = 0.03  # of the correlation of neighbouring columns over that of distant ones
ALIKE_SPREADS = 30.0  # the largest ratio between the columns' spreads, but for the outer tenths, in one unit
MOST_TICKS = 4  # of the clock per column, on average
LONGEST_PAUSE = 200  # usual steps. A longer one is shortened, since nothing is remembered across it anyway


def are_times(signals: Signals) -> bool:
    """Whether the file says so, or else each column is plainly more like the next than like a distant one."""
    if signals.times is not None:
        return True
    if signals.count < FEWEST_TIMES or signals.sparse is not None or signals.depth is not None:
        return False
    rows = len(signals.read(slice(0, 1)).values)
    length = min(signals.count, max(FEWEST_TIMES, min(RUN_LENGTH, MOST_VALUES // RUNS // rows)))
    starts = np.linspace(0, signals.count - length, min(RUNS, signals.count // length)).astype(int).tolist()
    runs = [signals.read(slice(start, start + length)).values[:: 1 + rows // MOST_ROWS] for start in starts]
    sample = np.ma.masked_invalid(np.hstack(runs))
    shifted = sample - np.ma.median(sample, axis=0)
    spreads = abs(shifted).mean(axis=0)
    if len(sample) > 2 and _neighbours_agree(shifted / spreads):
        return True
    # What all rows do together shows only in the values as they are. Unlike quantities sorted by size would pass too.
    least, most = np.quantile(spreads.compressed(), [0.1, 0.9]) if spreads.count() else (0, 0)
    return bool(most <= ALIKE_SPREADS * least) and _neighbours_agree(sample)


def _neighbours_agree(sample: np.ma.MaskedArray) -> bool:
    """A paired test on the ranks within each row, which neither outliers nor the rows' own levels disturb."""
    values, counts = sample.filled(np.inf), sample.count(axis=1)[:, None]
    ordered = np.sort(values, axis=1)
    ranks = np.array(
        [np.searchsorted(a, b) + np.searchsorted(a, b, "right") for a, b in zip(ordered, values, strict=True)]
    )
    scores = np.where(np.isfinite(values), ranks - counts, 0) / np.maximum(counts, 1)
    if not scores.any():
        return False
    scores /= np.sqrt(np.mean(scores**2))
    agreement = np.mean(scores[:, 1:] * scores[:, :-1], axis=0)
    by_chance = -1 / (scores.shape[1] - 1)  # since the scores of a row sum to 0
    excess = agreement.mean() - by_chance
    error = agreement.std(ddof=1) / np.sqrt(len(agreement))
    return bool(excess > max(LEAST_EXCESS, SIGNIFICANT * error))


def clock_ticks(times: Floats) -> Indices:
    """Each time's tick on a regular clock. The ticks between them are treated as times without a reading.

    >>> clock_ticks(np.array([0.0, 31, 59, 90, 181, 212]))
    array([0, 1, 2, 3, 6, 7])
    """
    steps = np.diff(times)
    if not (steps > 0).any():
        return np.arange(len(times))
    steps = np.minimum(steps, np.median(steps[steps > 0]) * min(LONGEST_PAUSE, 3 + len(times) / 4))
    short = np.quantile(steps[steps > 0], 0.1)
    tick = max(np.median(steps[steps < 1.5 * short]), steps.mean() / MOST_TICKS)
    return np.cumsum(np.r_[0, np.maximum(np.rint(steps / tick), 1).astype(int)])
