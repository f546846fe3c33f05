"""Which model of counts suits the columns, if any."""

import logging
from collections.abc import Callable

import numpy as np

from tightframe_cli.denoising.counts.embedding import is_whole
from tightframe_cli.denoising.counts.leakage import has_features, has_own_information
from tightframe_cli.denoising.joint.order import FEWEST_TIMES, are_times
from tightframe_cli.denoising.method import Domain, Method
from tightframe_cli.denoising.observations import Signals
from tightframe_cli.denoising.prediction.dispersion import are_counts_given
from tightframe_cli.options import Noise

log = logging.getLogger(__name__)

MANY_COLUMNS = 20  # from here on a row's total is taken for its depth, and no longer for a signal
GLANCE = 16  # columns that show at little cost whether a table could be counts
LEAST_JUMP = 0.4  # in the log of a column's total, beyond its noise: less than between genes, more than between days


def fit_counts(domain: Domain, signals: Signals, separate: bool, edge_aware: Callable[[], Method]) -> Method | None:
    """The model for cells by genes or for cases by population, or None if the columns are neither.

    `edge_aware` builds the default for single columns, which is a candidate for maps.
    """
    noise, many = signals.noise, signals.count >= MANY_COLUMNS and not separate
    exposure = signals.depth if signals.exposure is None else signals.exposure
    if exposure is None and not many and _are_counts_with_covariates(domain, signals, separate):
        exposure = np.ones(domain.graph.size)  # covariates multiply a rate, where elsewhere they add
    if exposure is None and signals.count < MANY_COLUMNS and _are_stored_as_counts(signals):
        exposure = np.ones(domain.graph.size)  # the totals of so few columns may be the signal
    _warn_of_mistakes(signals, separate)
    if noise.kind == Noise.GAUSSIAN or (exposure is None and not many):
        return None
    if noise.kind == Noise.AUTO and not _could_be_counts(signals):
        if signals.sparse is not None or signals.depth is not None:
            log.info("Not counts: some values are negative or not whole, as after normalising or scaling")
        return None
    is_series = not separate and signals.count >= FEWEST_TIMES and are_times(signals)
    if is_series and not (many and _are_sorted_genes(domain, signals)):
        return None
    if many:
        return _for_cells(domain, signals)

    from tightframe_cli.denoising.counts.maps import MapModel

    assert exposure is not None
    model = MapModel.on(domain, exposure, edge_aware())
    shares = signals.count > 1 and not separate
    parts = ["a smooth and an independent part"] + ["covariates"] * (domain.covariates is not None)
    parts += ["the other columns' risk"] * shares
    log.info("Model: counts per exposure, with %s, and with borders where held-out counts show them", ", ".join(parts))
    if exposure is signals.depth:
        log.info("Depth: the totals of the whole matrix")
    return model.sharing(signals.read(slice(0, signals.count)).values) if shares else model


def fit_unjoined(domain: Domain, signals: Signals) -> Method | None:
    """The model for cells by genes if it would use no neighbours, so that the domain's graph needs no edges."""
    if signals.noise.kind == Noise.GAUSSIAN or signals.noise.period or signals.times is not None:
        return None
    if signals.noise.kind == Noise.AUTO and not _could_be_counts(signals):
        return None
    return _for_cells(domain, signals, joined=False)


def _warn_of_mistakes(signals: Signals, separate: bool) -> None:
    if signals.exposure is not None:
        if not _could_be_counts(signals):
            log.warning("--exposure is for counts, and the values are not whole; if they are rates, give the cases")
    elif separate and signals.count >= MANY_COLUMNS and signals.depth is None and signals.noise.kind != Noise.GAUSSIAN:
        values = signals.read(slice(0, GLANCE)).values
        if is_whole(values) and np.any(values == 0) and np.any(values > 1):
            log.warning("columns taken alone lose each row's depth; if they are genes, give it with --exposure")


def _are_stored_as_counts(signals: Signals) -> bool:
    """Whether the columns are a sparse matrix of whole numbers that do not stop short, as yes-or-no answers do."""
    if (matrix := signals.sparse) is None or not matrix.data.any() or not is_whole(matrix.data):
        return False
    from tightframe_cli.denoising.counts.recognition import stop_short

    return not stop_short(matrix.data, matrix.shape[0] * matrix.shape[1])


def _are_counts_with_covariates(domain: Domain, signals: Signals, separate: bool) -> bool:
    """Columns that are to be separate cannot decide this for each other, so they need `--noise poisson`."""
    noise, covariates = signals.noise, domain.covariates
    if covariates is None or noise.kind != Noise.AUTO or (separate and signals.count > 1):
        return covariates is not None and noise.kind == Noise.POISSON
    columns = signals.read(slice(0, signals.count)).values.T
    return all(are_counts_given(covariates, domain.graph.weights, column) for column in columns)


def _could_be_counts(signals: Signals) -> bool:
    if signals.depth is not None and not is_whole(signals.depth):
        return False
    if signals.sparse is not None:
        return is_whole(signals.sparse.data[: 2**20])
    return is_whole(signals.read(slice(0, min(signals.count, GLANCE))).values)


def _for_cells(domain: Domain, signals: Signals, joined: bool = True) -> Method | None:
    from tightframe_cli.denoising.counts.recognition import why_not_counts
    from tightframe_cli.denoising.counts.tally import tally
    from tightframe_cli.denoising.counts.training import fit_cell_model

    found = tally(signals, domain)
    if signals.noise.kind == Noise.AUTO:
        if not found.molecules:
            return None
        if reason := why_not_counts(found, signals.sparse is not None or signals.depth is not None):
            if joined:
                log.info("Not counts: %s; --noise poisson takes the values for counts", reason)
            return None
    by_places = has_own_information(domain, found, signals.count)
    return fit_cell_model(domain, found, by_places) if joined or not by_places else None


def _are_sorted_genes(domain: Domain, signals: Signals) -> bool:
    """Genes sorted by cell type resemble their neighbours as times do. But their levels jump, or the rows are cells."""
    if signals.times is not None:
        return False
    if has_features(domain.graph.points, domain.embedded):
        return True
    totals = np.nansum(signals.read(slice(0, min(signals.count, 4 * GLANCE))).values, axis=0)
    jumps, spread = np.var(np.diff(logs := np.log1p(abs(totals)))) / 2, np.var(logs)
    return bool(jumps > max(spread / 2, LEAST_JUMP**2 + 2 * np.mean(1 / (1 + abs(totals)))))
