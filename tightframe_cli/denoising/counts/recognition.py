"""Whether a table of whole numbers holds raw counts. Pixel values, ratings and rounded readings are whole too."""

import numpy as np

from tightframe_cli.arrays import Floats
from tightframe_cli.denoising.counts.embedding import column_totals
from tightframe_cli.denoising.counts.genes import added
from tightframe_cli.denoising.counts.tally import Tally
from tightframe_cli.execution import parallel
from tightframe_cli.graphs.graph import with_data

# Bounds on the noise variance over the mean, which is 1 for Poisson counts and 1.0 to 1.5 in droplet data. Where zeros
# and ones are common, as in few measurements but counts, it may be far larger.
LEAST_FANO, MOST_FANO, MOST_FANO_OF_SMALL = 0.6, 2.0, 20.0
COMMON = 0.15
MISSED_VALUES = 10  # that would lie above the largest, if the tail went on


def why_not_counts(tally: Tally, stored_as_counts: bool) -> str:
    """The reason, or "" for counts. A sparse or single-cell matrix may vary at will, as read counts do."""
    if not tally.whole:
        return "some are negative or not whole"
    audited = tally.counts[:, tally.audited].tocsc()
    values, (n, width) = audited.data, audited.shape
    if stop_short(values, n * width):
        return f"they stop short at {np.nanmax(values):g}"
    if stored_as_counts:
        return ""
    if np.mean([stop_short(column, n) for column in np.split(audited.data, audited.indptr[1:-1])]) > COMMON:
        return "many columns stop short at their largest value"
    are_small = len(values) < (1 - COMMON) * n * width and np.mean(values == 1) > COMMON
    if LEAST_FANO < (fano := fano_factor(tally)) < (MOST_FANO_OF_SMALL if are_small else MOST_FANO):
        return ""
    return f"their noise has {fano:.2g} times the variance of counts"


def stop_short(stored: Floats, count: int) -> bool:
    """Whether `count` values, zero but for the `stored` ones, pile up at their largest."""
    largest = np.nanmax(stored, initial=0)
    at_top = np.count_nonzero(stored == largest)
    below = np.count_nonzero(stored == largest - 1) if largest > 1 else count - len(stored)
    return bool(at_top**2 > 2 * MISSED_VALUES * max(below, at_top))


def fano_factor(tally: Tally) -> float:
    """The noise variance over the mean: the median eigenvalue of the Pearson residuals, which signal hardly moves."""
    n, counts = len(tally.depth), tally.counts[:, tally.audited]
    totals = column_totals(counts)
    ranked = np.argsort(-totals, kind="stable")[: max(np.count_nonzero(totals >= 20), 1)]
    chosen = ranked[:: -(-len(ranked) // max(n // 4, 1))]  # on four times as many rows, the median is within 10% of 1
    counts, tiles = counts[:, chosen], parallel.slices(n, 4096)
    seen = tally.depth.sum() - tally.depth @ with_data(counts, np.isnan(counts.data))
    shares = totals[chosen] / (seen + 1e-30)

    def products(tile: slice) -> Floats:
        means = tally.depth[tile, None] * shares
        residuals = (counts[tile].toarray() - means) / np.sqrt(means + 1e-30)
        filled = np.nan_to_num(residuals)
        return np.vstack([np.sum(~np.isnan(residuals) & (means > 0), axis=0), filled.T @ filled])

    sums = added(map(products, tiles))
    scale = 1 / np.sqrt(np.maximum(sums[0], 1))
    return float(np.median(np.linalg.eigvalsh(scale[:, None] * sums[1:] * scale)))
