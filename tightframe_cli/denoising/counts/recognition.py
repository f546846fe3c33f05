"""Whether a table of whole numbers holds raw counts. Pixel values, ratings and rounded readings are whole too."""

import numpy as np

from tightframe_cli.arrays import Floats
from tightframe_cli.denoising.counts.genes import added
from tightframe_cli.denoising.counts.tally import Tally
from tightframe_cli.execution import parallel
from tightframe_cli.graphs.graph import with_data

# Bounds on the noise variance over the mean, which is 1 for Poisson counts and 1.0 to 1.5 in droplet data.
LEAST_FANO, MOST_FANO, MOST_FANO_WITHOUT_ZEROS = 0.6, 3.0, 1.5
COMMON_ZEROS = 0.1
MISSED_VALUES = 10  # that would lie above the largest, if the tail went on


def why_not_counts(tally: Tally, stored_as_counts: bool) -> str:
    """The reason, or "" for counts. A sparse or single-cell matrix may vary more, as read counts do."""
    if not tally.whole:
        return "some are negative or not whole"
    values = tally.counts.data
    largest = np.nanmax(values, initial=0)
    at_top, below = np.count_nonzero(values == largest), np.count_nonzero(values == largest - 1)
    zeros = np.prod(tally.counts.shape) - len(values)
    if at_top**2 > 2 * MISSED_VALUES * max(below if largest > 1 else zeros, at_top):
        return f"they stop short at {largest:g}"
    if stored_as_counts:
        return ""
    fano, most = (
        fano_factor(tally),
        MOST_FANO if zeros > COMMON_ZEROS * (zeros + len(values)) else MOST_FANO_WITHOUT_ZEROS,
    )
    return "" if LEAST_FANO < fano < most else f"their noise has {fano:.2g} times the variance of counts"


def fano_factor(tally: Tally) -> float:
    """The noise variance over the mean: the median eigenvalue of the Pearson residuals, which signal hardly moves."""
    n, counts = len(tally.depth), tally.counts[:, tally.audited]
    totals = np.bincount(counts.indices, np.nan_to_num(counts.data), counts.shape[1])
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
