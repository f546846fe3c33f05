"""The genes' half of the factor model: each gene's loadings and dispersion, given the cells' scores."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from tightframe_cli.arrays import Floats, Indices, Mask
from tightframe_cli.denoising.counts.factors import (
    Factors,
    expected_counts,
    limited,
    quadratic,
    slopes,
    sums_over,
    times,
)

TAIL = 4  # degrees of freedom of the loadings' Student prior, which leaves room for markers
LEVEL_PRECISION = 0.01  # of the prior on a gene's log mean: almost none
PRIOR_PAIRS = 10.0  # the weight of the typical dispersion, in squared counts; fitted on droplet and spatial data
LEAST_DISPERSION, MOST_DISPERSION = 1e-5, 5.0
CLEAR = 3.0  # standard errors


@dataclass(frozen=True, eq=False)
class Genes:
    """Each array has a row per gene. The first loading is the gene's level."""

    loadings: Floats  # (genes, rank) float32
    variance: Floats  # (genes, rank) float32
    dispersion: Floats  # float32
    tightness: Floats  # the factor on the prior precision that makes it a Student prior
    level: Floats  # the log of the mean rate

    @classmethod
    def flat(cls, level: Floats, rank: int, dispersion: float) -> "Genes":
        loadings = np.zeros((len(level), rank), np.float32)
        loadings[:, 0] = level
        return cls(loadings, 0 * loadings, np.full(len(level), dispersion, np.float32), np.ones(len(level)), level)

    def __getitem__(self, which: Indices | Mask) -> "Genes":
        return Genes(*(array[which] for array in vars(self).values()))

    def __setitem__(self, which: Indices | Mask, other: "Genes") -> None:
        for array, part in zip(vars(self).values(), vars(other).values(), strict=True):
            array[which] = part


@dataclass(frozen=True, eq=False)
class GenePrior:
    precision: Floats  # (rank - 1, rank - 1) of the loadings after the level
    dispersion: float  # of a typical gene


def gene_sums(counts: Floats, depth: Floats, cells: Factors, genes: Genes, gaps: bool) -> Floats:
    """One tile's part of what `update_genes` needs."""
    first, second = slopes(counts, expected_counts(depth, cells, genes.loadings), genes.dispersion, gaps)
    return sums_over(cells, first.T, second.T)


def update_genes(genes: Genes, sums: Floats, scores: Factors, prior: GenePrior) -> tuple[Genes, Floats]:
    """A Newton step. Also each gene's E ww' without the level, from which the prior is learned."""
    curvature, linear = quadratic(genes.loadings, sums)
    curvature, linear = curvature.astype(float), linear.astype(float)
    curvature[:, 1:, 1:] += genes.tightness[:, None, None] * prior.precision
    curvature[:, 0, 0] += LEVEL_PRECISION
    linear[:, 0] += LEVEL_PRECISION * genes.level
    covariance = np.linalg.inv(curvature)
    loadings = genes.loadings + limited(times(covariance, linear) - genes.loadings, scores.gram)
    squares = covariance[:, 1:, 1:] + loadings[:, 1:, None] * loadings[:, None, 1:]
    tightness = (TAIL + len(prior.precision)) / (TAIL + np.einsum("gjk,jk->g", squares, prior.precision))
    variance = np.einsum("gjj->gj", covariance).astype(np.float32)
    return replace(genes, loadings=loadings, variance=variance, tightness=tightness), squares


def dispersion_sums(counts: Floats, means: Floats, cells: Factors, genes: Genes, seen: Mask, gaps: bool) -> Floats:
    """One tile's Σ w((y - μ)² - y) and Σ wμ², whose ratio is the moment estimate of the dispersion.

    A fit is closer to the counts that it has seen than the truth is, by its own variance, which is added back. The
    cells' scores have seen only the genes marked in `seen`.
    """
    weights = means * genes.dispersion
    weights += 1
    weights *= weights
    surplus = counts - means
    surplus *= surplus
    surplus -= counts
    surplus /= weights
    squares = means * means
    squares /= weights
    if gaps:
        surplus[missing := np.isnan(counts)] = 0
        squares[missing] = 0
    moments = squares.T @ np.hstack([cells.mean**2, cells.variance])
    fitted = np.sum(moments * np.hstack([genes.variance, seen[:, None] * genes.loadings**2]), axis=1)
    return np.array([surplus.sum(axis=0) + fitted, moments[:, 0]], float)


def typical_dispersion(sums: Floats) -> float:
    """The genes' mean dispersion, with a bound on the weight of any one."""
    surplus, pairs = sums / (sums[1] + 2 * PRIOR_PAIRS)
    return float(np.clip(surplus.sum() / max(pairs.sum(), 1e-9), LEAST_DISPERSION, MOST_DISPERSION))


def dispersions(sums: Floats, typical: float) -> Floats:
    """The moment estimates, shrunk towards the typical one."""
    found = (sums[0] + PRIOR_PAIRS * typical) / (sums[1] + PRIOR_PAIRS)
    return np.asarray(np.clip(found, LEAST_DISPERSION, MOST_DISPERSION), np.float32)


def flat_dispersions(sums: Floats, typical: float) -> Floats:
    """For genes without shared structure: the posterior mean if it is either 0 or typical, unless it is clearly more.

    For Poisson counts the first sum has the mean 0 and at most twice the second as its variance.
    """
    surplus, pairs = sums
    either = typical * expit((surplus - typical * pairs / 2) * typical / 2)
    at_least = (surplus - CLEAR * np.sqrt(2 * pairs) - 2) / (pairs + 1e-9)  # one count of 2 is no evidence
    return np.asarray(np.clip(np.maximum(either, at_least), LEAST_DISPERSION, MOST_DISPERSION), np.float32)


def added(parts: Iterable[Floats]) -> Floats:
    """The sum in float64, without holding all parts."""
    parts = iter(parts)
    total = next(parts).astype(float)
    for part in parts:
        total += part
    return total
