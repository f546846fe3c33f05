"""Learning the cells' scores and both priors, by variational EM that alternates between genes and cells."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tightframe_cli.arrays import Floats, Sparse
from tightframe_cli.denoising.counts.embedding import column_totals, count_components, dense_rows
from tightframe_cli.denoising.counts.factors import (
    Factors,
    expected_counts,
    limited,
    quadratic,
    slopes,
    sums_over,
    times,
)
from tightframe_cli.denoising.counts.genes import (
    GenePrior,
    Genes,
    added,
    dispersion_sums,
    dispersions,
    gene_sums,
    typical_dispersion,
    update_genes,
)
from tightframe_cli.denoising.counts.neighbourhood import Neighbourhood
from tightframe_cli.denoising.counts.states import Posterior, States
from tightframe_cli.execution import parallel

TILE = 512  # cells
MOST_RANK = 20  # chosen for speed
CELLS_PER_STATE, MOST_STATES = 100, 64  # fitted on droplet and spatial data
STRANGERS = 0.05  # the prior odds that a cell's state is unrelated to its neighbours'; fitted on spatial data
FIRST_DISPERSION, FIRST_PRECISION = 0.2, 10.0
MOST_UNSAMPLED, SAMPLE = 5000, 3072  # past so many cells, the early sweeps see a sample, or an eighth; chosen for speed
SWEEPS_BEFORE_STATES, SWEEPS_WITH_STATES, SWEEPS_WITH_NEIGHBOURS = 2, 6, 3  # more raised the held-out gain by under 1%


@dataclass(frozen=True, eq=False)
class Cells:
    """The counts that a fit sees."""

    counts: Sparse  # (n, genes) float32, in which a stored NaN is a gap
    depth: Floats  # (n,) float32
    fixed: Floats  # (n, 1 + covariates) float32: the scores that are known, 1 first
    neighbourhood: Neighbourhood | None = None

    @cached_property
    def has_gaps(self) -> bool:
        return bool(np.isnan(self.counts.data.sum()))

    def __getitem__(self, rows: slice) -> "Cells":
        return Cells(self.counts[rows], self.depth[rows], self.fixed[rows])


@dataclass(frozen=True, eq=False)
class Fit:
    scores: Factors  # (n, fixed + learned)
    genes: Genes
    prior: GenePrior
    states: States
    membership: Floats  # (n, states)

    @classmethod
    def first(cls, cells: Cells, components: Floats, clear: int) -> "Fit":
        """From principal components: twice as many as stand above the noise, since the prior fades the spare ones."""
        n, width = cells.counts.shape
        learned = components[:n, : min(2 * clear, MOST_RANK, width // 2, n // 2)]
        scores = np.hstack([cells.fixed, learned / (learned.std(axis=0) + 1e-9)]).astype(np.float32)
        totals = column_totals(cells.counts)
        genes = Genes.flat(np.log((totals + 0.3) / (cells.depth.sum() + 1)), scores.shape[1], FIRST_DISPERSION)
        prior = GenePrior(FIRST_PRECISION * np.eye(scores.shape[1] - 1), FIRST_DISPERSION)
        return cls(Factors(scores, 0 * scores), genes, prior, States.single(learned.shape[1]), np.ones((n, 1)))

    @property
    def rank(self) -> int:
        """The number of learned scores."""
        return len(self.states.covariance)

    def with_states(self, count: int, rng: np.random.Generator) -> "Fit":
        if count < 2 or not self.rank:
            return self
        scores, variance = self.scores.mean[:, -self.rank :], self.scores.variance[:, -self.rank :]
        return replace(self, states=States.by_kmeans(scores, variance, count, rng))

    def extended(self, cells: Cells, components: Floats) -> "Fit":
        """From the first cells to all. The others start from a regression of the scores on their `components`."""
        known = len(self.membership)
        design = np.hstack([cells.fixed, components])
        scores = (design @ np.linalg.lstsq(design[:known], self.scores.mean)[0]).astype(np.float32)
        scores[:known], scores[:, : cells.fixed.shape[1]] = self.scores.mean, cells.fixed
        variance = np.tile(self.scores.variance.mean(axis=0), (len(scores), 1))
        return replace(self, scores=Factors(scores, variance))


def learn(cells: Cells, rng: np.random.Generator) -> Fit:
    """The cells come in random order, so that the first of them are a sample."""
    sample = cells[: max(SAMPLE, len(cells.depth) // 8)] if len(cells.depth) > MOST_UNSAMPLED else cells
    components, clear = count_components(cells.counts, cells.depth)
    fit = fit_genes(Fit.first(sample, components, clear), sample)
    if fit.rank:
        for _ in range(SWEEPS_BEFORE_STATES):
            fit = fit_genes(fit_cells(fit, replace(sample, neighbourhood=None)), sample)
        fit = fit.with_states(min(len(cells.depth) // CELLS_PER_STATE, MOST_STATES), rng)
        for sweep in range(SWEEPS_WITH_STATES):
            fit = fit_genes(fit_cells(fit, sample), sample, dispersion=sweep % 3 == 1)
    if sample is not cells:
        fit = fit.extended(cells, components)
        for _ in range(SWEEPS_WITH_NEIGHBOURS if cells.neighbourhood else 0):
            fit = fit_cells(fit, cells)
    return fit_cells(fit, cells)


def fit_genes(fit: Fit, cells: Cells, dispersion: bool = False) -> Fit:
    """A step for every gene's loadings, for their prior and, if asked, for the dispersions."""
    gaps, everyone = cells.has_gaps, np.ones(len(fit.genes.level), bool)
    tiles, genes, typical = parallel.slices(len(cells.depth), TILE), fit.genes, fit.prior.dispersion

    def spread(tile: slice) -> Floats:
        means = expected_counts(cells.depth[tile], fit.scores[tile], genes.loadings)
        return dispersion_sums(dense_rows(cells.counts, tile), means, fit.scores[tile], genes, everyone, gaps)

    def sums(tile: slice) -> Floats:
        return gene_sums(dense_rows(cells.counts, tile), cells.depth[tile], fit.scores[tile], genes, gaps)

    if dispersion:
        moments = added(parallel.ordered_map(spread, tiles, len(tiles)))
        typical = typical_dispersion(moments)
        genes = replace(genes, dispersion=dispersions(moments, typical))
    found, squares = update_genes(genes, added(parallel.ordered_map(sums, tiles, len(tiles))), fit.scores, fit.prior)
    precision = np.linalg.inv(np.einsum("g,gjk->jk", genes.tightness, squares) / genes.tightness.sum())
    return replace(fit, genes=found, prior=GenePrior(precision, typical))


def fit_cells(fit: Fit, cells: Cells) -> Fit:
    """A step for every cell's scores, and for their prior."""
    if not fit.rank:
        return replace(fit, membership=np.ones((len(cells.depth), 1), np.float32))
    gaps, known, genes = cells.has_gaps, cells.fixed.shape[1], fit.genes
    loadings, learned = Factors(genes.loadings, genes.variance), fit.scores.mean[:, known:]
    shift, shares = _local_prior(fit, learned, cells.neighbourhood)

    def posterior(tile: slice) -> Posterior:
        means = expected_counts(cells.depth[tile], fit.scores[tile], genes.loadings)
        sums = sums_over(loadings, *slopes(dense_rows(cells.counts, tile), means, genes.dispersion, gaps))
        curvature, linear = quadratic(fit.scores.mean[tile], sums)
        linear = linear[:, known:] - times(curvature[:, known:], np.hstack([cells.fixed[tile], shift[tile]]))
        return fit.states.posterior(curvature[:, known:, known:], linear, shares[tile])

    parts = parallel.map_all(posterior, parallel.slices(len(learned), TILE))
    step = limited(np.concatenate([part.mean for part in parts]) + shift - learned, loadings.gram[known:, known:])
    variance = np.concatenate([part.variance for part in parts])
    scores = Factors(np.hstack([cells.fixed, learned + step]), np.hstack([0 * cells.fixed, variance]))
    membership = np.concatenate([part.membership for part in parts])
    return replace(fit, scores=scores, states=States.from_posteriors(parts), membership=membership)


def _local_prior(fit: Fit, scores: Floats, near: Neighbourhood | None) -> tuple[Floats, Floats]:
    """What the neighbours make likely for each cell: a shift from its state's centre, and the chance of each state."""
    shares = np.broadcast_to(fit.states.shares, (len(scores), len(fit.states.shares)))
    if near is None or fit.membership.shape != shares.shape:
        return np.zeros(scores.shape), shares
    shift = near.predicted(scores - fit.membership @ fit.states.centres, scores)
    return shift, STRANGERS * shares + np.maximum(near.around(fit.membership), 0)
