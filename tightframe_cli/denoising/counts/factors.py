"""The factor model of counts, fitted by variational Newton steps (Chiquet, Mariadassou and Robin 2018).

The count of gene g in cell i is negative binomial with the dispersion φ_g and the mean depth_i · exp(z_i · w_g). Each
score z_i and each loading w_g has a Gaussian posterior. Everything here is float32, and works on tiles of cells.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tightframe_cli.arrays import Floats, Indices, Mask

LONGEST_STEP = 0.8  # of a Newton step, as the root mean square change in the log mean
LARGEST_LOG_RATE = 10.0  # only stops an overflow: depths are scaled so that a cell's rates add up to about 1


@dataclass(frozen=True, eq=False)
class Factors:
    """The posterior means and variances (rows, rank) of the scores of cells, or of the loadings of genes."""

    mean: Floats
    variance: Floats

    def __getitem__(self, rows: slice | Indices | Mask) -> "Factors":
        return Factors(self.mean[rows], self.variance[rows])

    @cached_property
    def products(self) -> Floats:
        """The upper triangle of each row's outer product with itself."""
        left, right = np.triu_indices(self.mean.shape[1])
        return np.asarray(self.mean[:, left] * self.mean[:, right])

    @cached_property
    def gram(self) -> Floats:
        """The mean of those outer products."""
        return np.asarray(self.mean.T @ self.mean / len(self.mean))


def rates(cells: Factors, loadings: Floats) -> Floats:
    """E exp(z · w) over the posterior of z, for each cell and gene."""
    logs = np.hstack([cells.mean, cells.variance / 2]) @ np.hstack([loadings, loadings**2]).T
    return np.asarray(np.exp(np.minimum(logs, LARGEST_LOG_RATE, out=logs), out=logs))


def expected_counts(depth: Floats, cells: Factors, loadings: Floats) -> Floats:
    means = rates(cells, loadings)
    means *= depth[:, None]
    return means


def slopes(counts: Floats, means: Floats, dispersion: Floats, gaps: bool) -> tuple[Floats, Floats]:
    """The first derivative of the log-likelihood by the log mean, and minus the second. Both are 0 in a gap."""
    damping = means * dispersion
    damping += 1
    first = counts - means
    first /= damping
    second = first * dispersion
    second += 1
    second *= means
    second /= damping
    if gaps:
        first[missing := np.isnan(counts)] = 0
        second[missing] = 0
    return first, second


def sums_over(other: Factors, first: Floats, second: Floats) -> Floats:
    """The sums over the other side's rows that `quadratic` needs. Those of several tiles add up."""
    return np.hstack([first @ other.mean, second @ other.variance, second @ other.products])


def quadratic(own: Floats, sums: Floats) -> tuple[Floats, Floats]:
    """The expected log-likelihood of each row of `own`, as b·x - x·Hx/2 near it. Returns H and b."""
    rank = own.shape[1]
    position = np.zeros((rank, rank), np.intp)
    position[np.triu_indices(rank)] = 2 * rank + np.arange(rank * (rank + 1) // 2)
    curvature = sums[:, np.maximum(position, position.T)]
    linear = sums[:, :rank] + times(curvature, own)
    curvature[:, np.arange(rank), np.arange(rank)] += sums[:, rank : 2 * rank]
    return curvature, linear


def times(matrices: Floats, vectors: Floats) -> Floats:
    return np.asarray(np.einsum("ijk,ik->ij", matrices, vectors))


def step_length(step: Floats, gram: Floats) -> Floats:
    """The root mean square change that each row of `step` makes in the log means, given the other side's `gram`."""
    return np.asarray(np.sqrt(np.maximum(np.sum(step @ gram * step, axis=1), 0)))


def limited(step: Floats, gram: Floats) -> Floats:
    return np.asarray(step / np.maximum(1, step_length(step, gram) / LONGEST_STEP)[:, None], np.float32)
