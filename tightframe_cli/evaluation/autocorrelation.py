"""The chance that values without any structure look as structured as these.

Moran's I (Moran 1950) sees only neighbours, and adds up evidence over the whole graph. So it misses faint long waves
and small patches. Here it is taken on ever coarser graphs, beside a scan for the one neighbourhood that stands out
most (Kulldorff 1997). No column needs permutations.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import scipy.sparse as sp
from scipy.special import log_ndtr, ndtri

from tightframe_cli.arrays import Floats, Indices, Mask, Sparse
from tightframe_cli.evaluation.moran import CellGraph, Sample, dot, scaled
from tightframe_cli.graphs.cells import contract, membership
from tightframe_cli.graphs.graph import with_data
from tightframe_cli.trees.merging import HASTY_SHARE, merge_round

# All are chosen for precision or speed, and were checked on made-up noise and counts.
SHRINKAGE = 0.55  # a level has at most this share of the finer one's cells
FEWEST_CELLS = 10  # with fewer, moments no longer describe Moran's I
FEWEST_VALUES = 6  # fewer have too few orders for any to be rare
DRAWS, SIMULATED_CELLS = 4000, 100  # of noise, on the levels with at most so many cells
TAIL = 0.03  # below this p the draws are too few, and the normal tail takes over
SCAN_LIMIT = 0.04  # the scan counts only below this p
DEPENDENCE = 6  # 1 if the two tests were independent; fitted to Gaussian noise on points in a plane


@dataclass(frozen=True, eq=False)
class Level:
    cells: CellGraph
    gather: Sparse  # (cells, cells of the finer level), with orthonormal rows


@dataclass(frozen=True, eq=False)
class StructureTest:
    """A graph and its coarsenings, with the law of the largest Moran score over them under noise."""

    levels: Sequence[Level]
    null: Floats  # (DRAWS,) increasing

    @classmethod
    def on(cls, weights: Sparse, seed: int) -> "StructureTest":
        rng = np.random.default_rng(seed)
        levels = list(_coarsenings(weights, rng))
        return cls(levels, np.sort(_largest_of_noise(levels, rng)) if levels else np.zeros(0))

    def log_p(self, values: Floats, observed: Mask) -> Floats:
        """The natural logarithm of p for each column of `values` (n, s).

        They have mean 0 and variance 1 where they are observed, and are 0 elsewhere. `observed` may be one column.
        """
        if not self.levels:
            return np.zeros(values.shape[1])
        count, squares = observed.sum(axis=0), values * values
        sample = Sample(values, observed.astype(float), dot(squares, values) / count, dot(squares, squares) / count)
        scores = [(cells.moran(there), cells.scan(there)) for cells, there in descend(self.levels, sample)]
        moran, scan = np.max(scores, axis=0)
        # Bonferroni's bound. It leaves out the factor 2 for up and down, which the windows' overlap makes up for.
        windows = sum(len(level.cells.sizes) for level in self.levels)
        log_p = _either(self._log_p_of_moran(moran), np.log(windows) + log_ndtr(-scan))
        return np.where(count < FEWEST_VALUES, 0, log_p)

    def _log_p_of_moran(self, largest: Floats) -> Floats:
        edge = max(self.null[int((1 - TAIL) * DRAWS)], -ndtri(TAIL))
        p = np.interp(np.minimum(largest, edge), self.null, 1 - np.arange(DRAWS) / DRAWS)
        return np.asarray(np.log(np.maximum(p, TAIL)) + log_ndtr(-np.maximum(largest, edge)) - log_ndtr(-edge))


def _coarsenings(weights: Sparse, rng: np.random.Generator) -> Iterator[Level]:
    """The graph itself, with its weights normalised by the degrees, and then graphs of ever larger cells."""
    n = weights.shape[0]
    weights = scaled(weights, 1 / np.sqrt(np.maximum(weights.sum(axis=1), 1e-300)))
    sizes, gather = np.ones(n), sp.eye_array(n, format="csr")
    while weights.nnz and (len(sizes) == n or np.count_nonzero(np.diff(weights.indptr)) >= FEWEST_CELLS):
        yield Level(CellGraph.of(weights, sizes), gather)
        cells: Indices = np.arange(len(sizes))
        merged = sizes
        while weights.nnz and len(merged) > SHRINKAGE * len(sizes):
            untied = merged * (1 + 1e-9 * rng.random(len(merged)))
            parents = merge_round(weights, untied, HASTY_SHARE)
            cells, merged = parents[cells], np.bincount(parents, merged)
            weights = contract(weights, parents, len(merged))
        gather = with_data(membership(cells, len(merged)), np.sqrt(sizes / merged[cells])).T.tocsr()
        sizes = merged


def descend(levels: Sequence[Level], sample: Sample) -> Iterator[tuple[CellGraph, Sample]]:
    """A sample on the first of the levels, as each of them sees it."""
    yield levels[0].cells, sample
    for finer, level in pairwise(levels):
        observed = level.gather @ (sample.observed * np.sqrt(finer.cells.sizes)) / np.sqrt(level.cells.sizes)
        sample = replace(sample, sums=level.gather @ sample.sums, observed=observed)
        yield level.cells, sample


def _largest_of_noise(levels: Sequence[Level], rng: np.random.Generator) -> Floats:
    """Draws of the largest Moran score of Gaussian noise.

    The noise is drawn on the small levels only. On the large ones the scores are Gaussian, and form a Markov chain:
    a level's statistic is a part of the next finer one's, and independent of the rest of it.
    """
    large = sum(len(level.cells.sizes) > SIMULATED_CELLS for level in levels)
    scores: list[Floats]
    if large == len(levels):
        large, scores = large - 1, [rng.standard_normal(DRAWS)]
    else:
        sizes = levels[large].cells.sizes
        sums, constant = rng.standard_normal((len(sizes), DRAWS)), np.sqrt(sizes / sizes.sum())
        sums -= constant * (constant.T @ sums)
        within_cells = 2 * rng.standard_gamma((sizes.sum() - len(sizes)) / 2, DRAWS)
        sums /= np.sqrt((dot(sums, sums) + within_cells) / sizes.sum())
        noise = Sample(sums, np.ones_like(sizes), np.zeros(DRAWS), np.full(DRAWS, 3.0))
        scores = [cells.moran(there) for cells, there in descend(levels[large:], noise)]
    score = np.maximum(scores[0], -10)
    for coarser, finer in pairwise(levels[large::-1]):
        shared = min(coarser.cells.variance / finer.cells.variance, 1)
        score = np.sqrt(shared) * score + np.sqrt(1 - shared) * rng.standard_normal(DRAWS)
        scores.append(score)
    return np.asarray(np.maximum(np.max(scores, axis=0), -10))


def _either(log_moran: Floats, log_scan: Floats) -> Floats:
    """One log p from two. A Moran p of t counts as much as a scan p of h = 1/(1/t + 1/SCAN_LIMIT).

    So the two share the small p evenly, where the scan's bound is good, and the large p are Moran's, which are uniform.
    Under noise, one of the two is that small with the chance t + h·(1 - t)^DEPENDENCE.
    """
    as_moran = log_scan - np.log(np.maximum(1 - np.exp(log_scan) / SCAN_LIMIT, 1e-300))
    least = np.minimum(log_moran, as_moran)
    t = np.exp(least)
    return np.asarray(least + np.log1p((1 - t) ** DEPENDENCE / (1 + t / SCAN_LIMIT)))
