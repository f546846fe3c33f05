"""What all blocks of a record share: its clock, its scale, and a few stretches that show its stations."""

import logging
import math
from collections.abc import Callable

import numpy as np

from tightframe_cli.arrays import Indices
from tightframe_cli.denoising.joint.calibration import clock_misleads
from tightframe_cli.denoising.joint.order import clock_ticks
from tightframe_cli.denoising.joint.patches import ONE_PATCH, Layout
from tightframe_cli.denoising.joint.roots import RootScale, has_dry_spells, steps_grow_with_level
from tightframe_cli.denoising.joint.series import Series
from tightframe_cli.denoising.joint.tables import TableCleaner
from tightframe_cli.denoising.method import Blocking, Domain, Method
from tightframe_cli.denoising.observations import Observations, Signals
from tightframe_cli.execution import parallel
from tightframe_cli.options import Noise

log = logging.getLogger(__name__)

BLOCK_VALUES, FEWEST_PER_BLOCK, MOST_PER_BLOCK = 2**21, 48, 10_000  # values and ticks in a block of times
WIDEST_MARGIN = 256
MOST_STRETCHES = 6
UNEVEN, TRIED_TIMES = 0.2, 512  # the share of long steps from which the clock is tried, and on how many times


def fit_series(domain: Domain, signals: Signals, alone: Callable[[], Method]) -> Method:
    n, count, noise = domain.graph.size, signals.count, signals.noise
    layout = Layout.of(domain)
    ticks, true_times = np.arange(count) if signals.times is None else clock_ticks(signals.times), None
    if _is_better_even(signals, ticks, layout, domain.seed):
        ticks, true_times = np.arange(count), signals.times
    blocks = math.ceil((ticks[-1] + 1) / np.clip(BLOCK_VALUES // n, FEWEST_PER_BLOCK, MOST_PER_BLOCK))
    width = math.ceil(count / blocks)
    stretches, is_negative = _survey(signals, n, max(width // 8, 1)) if blocks > 1 else ([], False)
    sample = np.hstack([part.values for part in stretches or [signals.read(slice(0, count))]]).T

    root = None
    if noise.kind == Noise.POISSON:
        root = RootScale(3 / 8)
    elif noise.kind == Noise.AUTO and noise.sigma is None and not is_negative and steps_grow_with_level(sample):
        root = RootScale.of(sample)
    needs_maps = n > ONE_PATCH or np.isnan(sample).all(axis=0).any()
    ceiling = 1.0 if noise.kind == Noise.POISSON else np.inf  # the roots of small counts have less noise than 1
    zero = np.nan
    if noise.sigma is None and noise.kind != Noise.POISSON and has_dry_spells(sample):
        zero = float(root(np.zeros(1))[0]) if root else 0.0
    cleaner = TableCleaner(layout, alone() if needs_maps else None, ceiling, zero, domain.seed, domain.errors)

    source = "as their order shows" if signals.times is None else "as given"
    skipped = f", with {ticks[-1] + 1 - count:,} steps skipped" * int(ticks[-1] >= count)
    if true_times is not None:
        skipped = ", whose uneven steps count only for times without a reading"
    scale = ", on a square-root scale" * (root is not None)
    log.info("Columns: %s times, %s%s; used together%s (see --separate)", f"{count:,}", source, skipped, scale)
    blocking = Blocking(width, min(max(width // 8, 8), WIDEST_MARGIN))
    return Series(cleaner, blocking, ticks, true_times, tuple(stretches), root, signals.exposure)


def _is_better_even(signals: Signals, ticks: Indices, layout: Layout, seed: int) -> bool:
    """Whether many ticks are empty, and a trial on the first columns finds that harmful."""
    count = min(signals.count, max(min(TRIED_TIMES, BLOCK_VALUES // len(layout.points)), FEWEST_PER_BLOCK))
    if np.mean(np.diff(ticks) > 1) < UNEVEN or not (block := signals.read(slice(0, count))).observed.any():
        return False
    members = layout.patches(np.flatnonzero(block.observed.any(axis=1)))[0].members
    return clock_misleads(block.values[members].T, ticks[:count], layout.kernels(members), seed)


def _survey(signals: Signals, n: int, length: int) -> tuple[list[Observations], bool]:
    """One pass over a long record: a few stretches that show the most stations, and whether any value is negative."""
    spans, counts, is_negative = parallel.slices(signals.count, length), [], False
    for span in parallel.tracked(spans, len(spans), "Surveying"):
        part = signals.read(span)
        counts.append(part.observed.sum(axis=1, dtype=np.uint16))
        is_negative |= bool((part.values < 0).any())
    chosen, known = [], np.zeros(n)
    for _ in range(MOST_STRETCHES):  # greedily, by the root of each station's readings so far
        best = int(np.argmax([np.sqrt(np.minimum(known + more, length)).sum() for more in counts]))
        chosen.append(signals.read(spans[best]))
        known, counts[best] = known + counts[best], 0 * counts[best]
        if not any((more > 2 * known).any() for more in counts):
            break
    return chosen, is_negative
