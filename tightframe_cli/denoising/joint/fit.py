"""Which model lets the columns inform each other, if any. Each model is imported only where it is used."""

import logging
import math
from collections.abc import Callable

import numpy as np

from tightframe_cli.denoising.joint.order import are_times, clock_ticks
from tightframe_cli.denoising.method import Blocking, Domain, Method
from tightframe_cli.denoising.observations import Observations, Signals
from tightframe_cli.execution import parallel
from tightframe_cli.options import Noise

__all__ = ["are_times", "fit_joint"]

log = logging.getLogger(__name__)

FEWEST_TIMES = 6  # for a model in time. Fewer are related like columns without an order
BLOCK_VALUES, FEWEST_PER_BLOCK, MOST_PER_BLOCK = 2**21, 48, 10_000  # values and ticks in a block of times
WIDEST_MARGIN = 256
MOST_STRETCHES = 6
FEWEST_POINTS = 4  # for related columns
SAMPLED_VALUES, MOST_SAMPLED = 2**21, 128  # values and columns that are searched for relations
RELATED_VALUES, MOST_RELATED = 2**23, 1024  # values and columns in a block of related columns


def fit_joint(domain: Domain, signals: Signals, alone: Callable[[], Method]) -> Method | None:
    """The model for series or for related columns, or None if the columns are better denoised one by one.

    `alone` builds the default for single columns on this domain, which has no places.
    """
    if signals.count >= FEWEST_TIMES and are_times(signals):
        return _for_series(domain, signals, alone)
    if signals.count < 2 or domain.graph.size < FEWEST_POINTS or signals.noise.kind == Noise.POISSON:
        return None
    return _for_related(domain, signals, alone)


def _for_related(domain: Domain, signals: Signals, alone: Callable[[], Method]) -> Method | None:
    from tightframe_cli.denoising.joint.patches import ONE_PATCH, Layout
    from tightframe_cli.denoising.joint.relations import MANY_COLUMNS, Relations, partial_gaps

    n, count, edges = domain.graph.size, signals.count, domain.graph.weights
    layout = Layout.of(domain)
    chain = layout.chain()
    sample = signals.read(slice(0, min(count, int(np.clip(SAMPLED_VALUES // n, MANY_COLUMNS, MOST_SAMPLED)))))
    is_wide = n <= ONE_PATCH and count >= max(MANY_COLUMNS, n / 3)
    if is_wide and partial_gaps(sample).any():
        log.info("Columns: %s without an order, used together (see --separate)", f"{count:,}")
    else:
        relations = Relations.of(sample, edges, chain)
        if not (related := int(np.sum(relations.rotated | relations.helped))):
            return None
        among = f"the first {len(relations.rotated)}" if len(relations.rotated) < count else count
        use = "used together" if relations.rotated.any() else "have their gaps filled with the others' help"
        log.info("Columns: %d of %s are related, and %s (see --separate)", related, among, use)

    from tightframe_cli.denoising.joint.components import Components
    from tightframe_cli.denoising.joint.wide import Completed

    blocks = math.ceil(count / np.clip(RELATED_VALUES // n, MANY_COLUMNS, MOST_RELATED))
    method = Components(alone(), Blocking(math.ceil(count / blocks), 0), edges, chain, domain.seed, domain.errors)
    return Completed(method, layout, domain.seed) if is_wide else method


def _for_series(domain: Domain, signals: Signals, alone: Callable[[], Method]) -> Method:
    from tightframe_cli.denoising.joint.patches import ONE_PATCH, Layout
    from tightframe_cli.denoising.joint.roots import RootScale, steps_grow_with_level
    from tightframe_cli.denoising.joint.series import Series
    from tightframe_cli.denoising.joint.tables import TableCleaner

    n, count, noise = domain.graph.size, signals.count, signals.noise
    ticks = np.arange(count) if signals.times is None else clock_ticks(signals.times)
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
    cleaner = TableCleaner(Layout.of(domain), alone() if needs_maps else None, domain.seed, domain.errors)

    source = "as their order shows" if signals.times is None else "as given"
    skipped = f", with {ticks[-1] + 1 - count:,} steps skipped" * int(ticks[-1] >= count)
    scale = ", on a square-root scale" * (root is not None)
    log.info("Columns: %s times, %s%s; used together%s (see --separate)", f"{count:,}", source, skipped, scale)
    blocking = Blocking(width, min(max(width // 8, 8), WIDEST_MARGIN))
    return Series(cleaner, blocking, ticks, tuple(stretches), root, signals.exposure)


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
