"""Whether the columns are times, and where uneven times lie on a regular clock."""

import numpy as np

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.denoising.observations import Signals

FEWEST_TIMES = 8  # from which an order can be plain in the data
RUNS, RUN_LENGTH, MOST_ROWS, MOST_VALUES = 3, 256, 256, 2**22  # of the sample
SIGNIFICANT = 5.0  # standard errors
LEAST_EXCESS = 0.03  # of the correlation of neighbouring columns beyond chance
ALIKE_SPREADS = 30.0  # the largest ratio between the columns' spreads, but for the outer tenths, in one unit
SORTED = 0.9  # the rank correlation of the columns' sizes with their order
MOST_TICKS = 4  # of the clock per column, on average
LONGEST_PAUSE = 200  # usual steps. A longer one is shortened, since nothing is remembered across it anyway


def are_times(signals: Signals) -> bool:
    """Whether the file says so, or else neighbouring columns are plainly alike."""
    if signals.times is not None:
        return True
    if signals.count < FEWEST_TIMES or signals.sparse is not None or signals.depth is not None:
        return False
    rows = len(signals.read(slice(0, 1)).values)
    length = min(signals.count, max(FEWEST_TIMES, min(RUN_LENGTH, MOST_VALUES // RUNS // rows)))
    starts = np.linspace(0, signals.count - length, min(RUNS, signals.count // length)).astype(int).tolist()
    runs = [signals.read(slice(start, start + length)).values[:: 1 + rows // MOST_ROWS] for start in starts]
    sample = np.ma.masked_invalid(np.hstack(runs))
    shifted = sample - np.nanmedian(np.where(sample.count(axis=0), sample.filled(np.nan), 0), axis=0)
    spreads = abs(shifted).mean(axis=0)
    if not spreads.count():
        return False
    sizes = abs(sample).mean(axis=0).compressed()
    is_sorted = len(sizes) > 2 and abs(np.corrcoef(sizes.argsort().argsort(), np.arange(len(sizes)))[0, 1]) > SORTED
    degree = min(1 + length // 32, 4) * is_sorted  # genes sorted by their mean have a trend, and nothing beyond it
    if len(sample) > 2 and _neighbours_agree(shifted / spreads, len(runs), degree):
        return True
    least, most = np.quantile(spreads.compressed(), [0.1, 0.9])  # what all rows do together is not in `shifted`
    return bool(most <= ALIKE_SPREADS * least) and _neighbours_agree(sample, len(runs), degree)


def _neighbours_agree(sample: np.ma.MaskedArray, runs: int, degree: int) -> bool:
    """A test of the autocorrelation of the ranks in each row and run, less a polynomial of this `degree`."""
    values = sample.filled(np.inf).reshape(len(sample) * runs, -1)
    known, length = np.isfinite(values), values.shape[1]
    counts = known.sum(axis=1, keepdims=True)
    pairs = zip(np.sort(values, axis=1), values, strict=True)
    ranks = np.array([np.searchsorted(ordered, row) + np.searchsorted(ordered, row, "right") for ordered, row in pairs])
    scores = known * (ranks - counts) / np.maximum(counts, 1)
    if not (size := np.mean(scores**2)):
        return False
    trends = np.polynomial.legendre.legvander(np.linspace(-1, 1, length), degree)
    normal = known @ np.einsum("ta,tb->tab", trends, trends).reshape(length, -1)
    normal = normal.reshape(-1, degree + 1, degree + 1) + 1e-6 * np.eye(degree + 1)
    scores -= known * (np.linalg.solve(normal, (scores @ trends)[..., None])[..., 0] @ trends.T)
    agreement = (scores[:, 1:] * scores[:, :-1]).reshape(len(sample), -1).mean(axis=0) / size
    excess = agreement.mean() + (degree + 1) / length * np.mean(scores**2) / size  # what the fit took away by chance
    return bool(excess > max(LEAST_EXCESS, SIGNIFICANT * agreement.std(ddof=1) / np.sqrt(len(agreement))))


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
