"""Each gene's rates, given the cells' scores: by factors, by states, from neighbours and from a cell's own count."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tightframe_cli.arrays import Floats, Indices, Mask
from tightframe_cli.denoising.counts.factors import Factors, rates, slopes, step_length
from tightframe_cli.denoising.counts.genes import (
    GenePrior,
    Genes,
    added,
    dispersion_sums,
    dispersions,
    flat_dispersions,
    gene_sums,
    update_genes,
)
from tightframe_cli.denoising.counts.neighbourhood import Neighbourhood
from tightframe_cli.denoising.counts.states import lack_of_fit
from tightframe_cli.denoising.counts.structure import ScoreTest
from tightframe_cli.execution import parallel

TILE = 1024  # cells
MOST_STEPS, LAST_STEP = 12, 0.12  # Newton's error after a step of this length is about its square


@dataclass(frozen=True, eq=False)
class Shared:
    """Two candidates for what cells share: rates that keep each gene's total."""

    counts: Floats
    genes: Genes
    varies: Mask
    seen: Mask  # the genes that the scores were learned from
    by_factors: Floats
    state_rates: Floats  # (states, genes)


@dataclass(frozen=True, eq=False)
class CellModel:
    """Arrays have a row per cell, and are float32."""

    depth: Floats  # in molecules
    scores: Factors
    membership: Floats  # (n, states)
    prior: GenePrior
    test: ScoreTest
    learned_genes: Indices  # increasing
    learned_loadings: Floats
    neighbourhood: Neighbourhood | None
    pooling: float = 0.0  # the weight of the states' pooled counts
    pull: float = 1.0  # the factor on the dispersion, which draws an estimate towards the cell's own count

    def shared(self, counts: Floats, columns: Indices) -> Shared:
        """The candidates for the counts (n, genes) of the columns with these numbers."""
        gaps = np.isnan(counts)
        filled, exposure = counts, self.depth[:, None]
        if has_gaps := bool(gaps.any()):
            filled, exposure = np.where(gaps, 0, counts), exposure * ~gaps
        totals = np.ones(len(counts), np.float32) @ filled
        mean = (totals / (exposure.sum(axis=0, dtype=float) + 1e-30)).astype(np.float32)

        position = np.minimum(np.searchsorted(self.learned_genes, columns), len(self.learned_genes) - 1)
        seen = self.learned_genes[position] == columns
        trust = self.test.trust(filled - exposure * mean, mean, seen[:, None] * self.learned_loadings[position])
        varies = trust > 0
        pooled, pooled_depth = self.membership.T @ filled, self.membership.T @ exposure
        genes = Genes.flat(np.log(mean + 1e-30), self.scores.mean.shape[1], self.prior.dispersion)
        genes = self._fitted(self._started(genes, varies, pooled, pooled_depth * mean), counts, varies, has_gaps)

        by_factors = rates(self.scores, genes.loadings)
        expected = self.membership.T @ (exposure * by_factors)
        correction = np.where(varies, lack_of_fit(pooled, expected), 1)
        by_factors *= self.membership @ correction
        fitted = np.einsum("ij,ij->j", exposure, by_factors) if has_gaps else self.depth @ by_factors
        by_factors *= trust * totals / (fitted + 1e-30)
        by_factors += (1 - trust) * mean
        # A state's own counts, with the factor model's rate there worth one molecule.
        expected *= correction
        state_rates = expected * (pooled + 1) / (expected + 1) / (pooled_depth + 1e-9)
        state_rates *= totals / (np.sum(state_rates * pooled_depth, axis=0) + 1e-30)
        return Shared(counts, genes, varies, seen, by_factors, trust * state_rates + (1 - trust) * mean)

    def local(self, shared: Shared) -> tuple[Floats, Floats]:
        """The mixed candidates, corrected by the neighbours, and each gene's dispersion about them."""
        pooling = np.float32(self.pooling) * shared.varies
        rate = shared.by_factors * (1 - pooling)
        if self.pooling:
            rate += self.membership @ (shared.state_rates * pooling)
        counts, genes, gaps = shared.counts, shared.genes, bool(np.isnan(shared.counts).any())
        if self.neighbourhood:
            self.neighbourhood.correct(rate, *slopes(counts, self.depth[:, None] * rate, genes.dispersion, gaps))

        def spread(rows: slice, cells: Factors) -> Floats:
            return dispersion_sums(counts[rows], self.depth[rows, None] * rate[rows], cells, genes, shared.seen, gaps)

        sums = self._over_tiles(spread)
        typical = self.prior.dispersion
        return rate, np.where(shared.varies, dispersions(sums, typical), flat_dispersions(sums, typical))

    @cached_property
    def tiles(self) -> list[tuple[slice, Factors]]:
        return [(rows, self.scores[rows]) for rows in parallel.slices(len(self.depth), TILE)]

    @cached_property
    def centres(self) -> Floats:
        """The mean scores of each state's molecules."""
        shares = self.membership * self.depth[:, None]
        return np.asarray(shares.T @ self.scores.mean / (shares.sum(axis=0)[:, None] + 1e-9))

    def _over_tiles(self, part: Callable[[slice, Factors], Floats]) -> Floats:
        return added(parallel.ordered_map(lambda tile: part(*tile), self.tiles, len(self.tiles)))

    def _started(self, genes: Genes, varies: Mask, pooled: Floats, expected: Floats) -> Genes:
        """Loadings from a weighted regression of the states' log rates, which saves Newton steps."""
        centres = self.centres
        logs, weights = np.log((pooled + 0.5) / (expected + 0.5)).T[varies], np.minimum(pooled + 0.5, 100).T[varies]
        curvature = (centres.T * weights[:, None]) @ centres
        curvature[:, 1:, 1:] += self.prior.precision
        genes.loadings[varies] += np.linalg.solve(curvature, (weights * logs @ centres)[:, :, None])[:, :, 0]
        return genes

    def _fitted(self, genes: Genes, counts: Floats, varies: Mask, gaps: bool) -> Genes:
        """Newton steps for the genes that vary, each until it has converged."""
        going = np.flatnonzero(varies)

        def part(rows: slice, cells: Factors) -> Floats:
            return gene_sums(counts[rows].take(going, axis=1), self.depth[rows], cells, before, gaps)

        for _ in range(MOST_STEPS):
            if not len(going):
                break
            before = genes[going]
            genes[going] = after = update_genes(before, self._over_tiles(part), self.scores, self.prior)[0]
            going = going[step_length(after.loadings - before.loadings, self.scores.gram) > LAST_STEP]
        return genes

    def relative_error(self, shared: Shared, rate: Floats, dispersion: Floats) -> Floats:
        """The gamma posterior's own spread, and the part of the factor model's that the cell's count leaves."""
        genes, counts = shared.genes, np.nan_to_num(shared.counts)
        variance = self.scores.variance @ (genes.loadings**2).T + self.scores.mean**2 @ genes.variance.T
        variance += ~shared.varies * self.test.freedom / (counts.sum(axis=0) + 1)  # what the test could not see
        damping = 1 + dispersion * self.depth[:, None] * rate * ~np.isnan(shared.counts)
        return np.asarray(np.sqrt(variance / damping**2 + dispersion / (1 + dispersion * counts)), np.float32)


def own_count(counts: Floats, depth: Floats, rate: Floats, dispersion: Floats) -> Floats:
    """The gamma–Poisson posterior mean: rate · (1 + φy)/(1 + φμ). A gap keeps its rate."""
    above, below = counts * dispersion, depth[:, None] * dispersion
    above += 1
    below *= rate
    below += 1
    above /= below
    above[np.isnan(above)] = 1
    above *= rate
    return above
