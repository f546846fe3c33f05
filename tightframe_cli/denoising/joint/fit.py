"""Which model lets the columns inform each other, if any. Each model is imported only where it is used."""

import logging
import math
from collections.abc import Callable

import numpy as np

from tightframe_cli.denoising.joint.order import are_times
from tightframe_cli.denoising.method import Blocking, Domain, Method
from tightframe_cli.denoising.observations import Signals
from tightframe_cli.options import Noise

__all__ = ["are_times", "fit_joint"]

log = logging.getLogger(__name__)

FEWEST_TIMES = 6  # for a model in time. Fewer count as columns without an order, unless one of them is empty
ENOUGH_ALONE = 30  # readings in a column
FEWEST_POINTS = 4  # for related columns
SAMPLED_VALUES, MOST_SAMPLED = 2**20, 128  # values and columns that are searched for relations
RELATED_VALUES, MOST_RELATED = 2**23, 1024  # values and columns in a block of related columns


def fit_joint(domain: Domain, signals: Signals, alone: Callable[[], Method]) -> Method | None:
    """The model for series or for related columns, or None if the columns are better denoised one by one.

    `alone` builds the default for single columns on this domain, which has no places.
    """
    if are_times(signals) and (signals.count >= FEWEST_TIMES or _has_empty_column(signals)):
        from tightframe_cli.denoising.joint.records import fit_series

        return fit_series(domain, signals, alone)
    if signals.count < 2 or domain.graph.size < FEWEST_POINTS or signals.noise.kind == Noise.POISSON:
        return None
    return _for_related(domain, signals, alone)


def _has_empty_column(signals: Signals) -> bool:
    read = signals.read(slice(0, signals.count)).observed.any(axis=0)
    return bool(read.any() and not read.all())


def _for_related(domain: Domain, signals: Signals, alone: Callable[[], Method]) -> Method | None:
    from tightframe_cli.denoising.joint.patches import ONE_PATCH, Layout
    from tightframe_cli.denoising.joint.relations import MANY_COLUMNS, Relations, partial_gaps

    n, count, edges = domain.graph.size, signals.count, domain.graph.weights
    layout = Layout.of(domain)
    chain = layout.chain()
    sample = signals.read(slice(0, min(count, int(np.clip(SAMPLED_VALUES // n, MANY_COLUMNS, MOST_SAMPLED)))))
    is_wide = n <= ONE_PATCH and count >= max(MANY_COLUMNS, n / 3)
    relations = Relations.of(sample, edges, chain)
    if (
        is_wide and partial_gaps(sample).any()
    ):  # unless a column alone has readings enough, and no like among the others
        is_wide = bool(relations.rotated.any() or np.mean(sample.observed.sum(axis=0)) < ENOUGH_ALONE)
    if is_wide and partial_gaps(sample).any():
        log.info("Columns: %s without an order, used together (see --separate)", f"{count:,}")
    else:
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
