"""Fitting the model of cells by genes: learn on most molecules, mix the candidates by the rest, then use all."""

import logging
from dataclasses import replace

import numpy as np

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.denoising.counts.candidates import CellModel, own_count
from tightframe_cli.denoising.counts.design import orthonormal
from tightframe_cli.denoising.counts.expression import CellMethod
from tightframe_cli.denoising.counts.learning import Cells, Fit, fit_cells, fit_genes, learn
from tightframe_cli.denoising.counts.neighbourhood import Neighbourhood
from tightframe_cli.denoising.counts.structure import ScoreTest
from tightframe_cli.denoising.counts.tally import Depth, Tally
from tightframe_cli.denoising.counts.thinning import thinned
from tightframe_cli.denoising.method import Domain
from tightframe_cli.graphs.graph import inverse, renumber, with_data

log = logging.getLogger(__name__)

HELD_OUT = 0.1
POOLINGS, PULLS = (0.0, 0.15, 0.3, 0.5, 0.75), (0.35, 0.6, 1.0, 1.6, 2.5)


def fit_cell_model(domain: Domain, tally: Tally, by_places: bool) -> CellMethod:
    """The graph's edges are used only `by_places`."""
    graph, order, rng = domain.graph, tally.order, np.random.default_rng(domain.seed)
    unit = max(tally.molecules, 1) / (tally.depth.sum() or 1)
    fixed = np.hstack([np.ones((graph.size, 1)), orthonormal(domain.covariates, order)]).astype(np.float32)
    around = Neighbourhood.on(renumber(graph.weights, order)) if by_places else None
    cells = Cells(tally.counts, (unit * tally.depth).astype(np.float32), fixed, around)

    kept = with_data(cells.counts, thinned(cells.counts.data, HELD_OUT, rng))
    training = replace(cells, counts=kept, depth=cells.depth * (1 - HELD_OUT))
    fit = learn(training, rng)
    audited, whole = (counts[:, tally.audited].toarray() for counts in (kept, cells.counts))
    model = _model(fit, training.depth, tally.genes, around)
    mixed, gain = _mixed(model, tally.genes[tally.audited], audited, np.nan_to_num(whole - audited))
    fit = fit_cells(fit_genes(fit, cells), cells)

    sources = f"{len(tally.genes):,} columns" + " and from neighbours" * by_places
    log.info("Model: counts; %d factor(s), %d state(s), learned from %s", fit.rank, len(fit.states.shares), sources)
    if not by_places:
        log.info("Neighbours: not used, since the geometry seems to be made from these counts and to share their noise")
    log.info("Depth: %s, %.4g at the median", tally.source, np.median(tally.depth))
    log.info("Held-out gain: %.3f nats per molecule over depth × mean, on %d columns", gain, len(tally.audited))

    back = inverse(order)
    fit = replace(fit, scores=fit.scores[back], membership=fit.membership[back])
    model = _model(fit, cells.depth[back], tally.genes, Neighbourhood.on(graph.weights) if by_places else None)
    model, exposure = replace(model, pooling=mixed.pooling, pull=mixed.pull), tally.depth[back].astype(np.float32)
    return CellMethod(model, exposure, unit, tally.source != Depth.GIVEN, tally.spikes, domain.errors)


def _model(fit: Fit, depth: Floats, genes: Indices, around: Neighbourhood | None) -> CellModel:
    test = ScoreTest.of(fit.scores, depth + np.float32(1e-20), fit.prior.precision)
    return CellModel(depth, fit.scores, fit.membership, fit.prior, test, genes, fit.genes.loadings, around)


def _mixed(model: CellModel, columns: Indices, kept: Floats, held: Floats) -> tuple[CellModel, float]:
    """The weights under which the held-out molecules are most likely, and their gain per molecule."""
    shared, exposure = model.shared(kept, columns), model.depth[:, None] * ~np.isnan(kept)
    flat = (np.nansum(kept, axis=0) + 0.1) / (exposure.sum(axis=0) + 1e-30)
    seen, exposure = np.flatnonzero(held), exposure * np.float32(HELD_OUT / (1 - HELD_OUT))
    molecules, floor = held.take(seen), 0.01 * flat.take(seen % held.shape[1])  # so that no one molecule decides

    def likelihood(rate: Floats) -> float:
        return float(molecules @ np.log(0.99 * rate.take(seen) + floor, dtype=float) - np.vdot(exposure, rate))

    by_factors, by_states = shared.by_factors.take(seen), (model.membership @ shared.state_rates).take(seen)
    # Both keep the totals, so only the places with a molecule tell them apart.
    pooling = max(POOLINGS, key=lambda w: molecules @ np.log((1 - w) * by_factors + w * by_states + floor, dtype=float))
    rate, dispersion = replace(model, pooling=pooling).local(shared)
    best, pull = max((likelihood(own_count(kept, model.depth, rate, pull * dispersion)), pull) for pull in PULLS)
    gain = (best - likelihood(np.broadcast_to(flat, held.shape).astype(np.float32))) / max(molecules.sum(), 1)
    return replace(model, pooling=pooling, pull=pull), float(gain)
