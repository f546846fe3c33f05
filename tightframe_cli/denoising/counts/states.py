"""The prior of the cells' scores: a mixture of Gaussians with one covariance, whose components are cell states.

It draws a shallow cell towards its own kind, where one Gaussian would draw it towards the mean of all kinds.
"""

from dataclasses import dataclass

import numpy as np

from tightframe_cli.arrays import Floats
from tightframe_cli.denoising.counts.factors import times

# The factors by which a gene's rate in a state may differ from the model's, and how many states' worth of prior
# weight each has. Fitted on droplet data.
RATIOS, RATIO_PRIOR = np.array([0.03, 0.12, 0.3, 1, 2.5]), np.array([2, 2, 2, 10, 0.5])


@dataclass(frozen=True, eq=False)
class Posterior:
    """What is known of some cells' scores, and their sums for the next prior."""

    mean: Floats  # (cells, rank)
    variance: Floats  # (cells, rank)
    membership: Floats  # (cells, states) the chance of each state
    state_sums: Floats  # (states, rank) Σ membership · the mean given the state
    squares: Floats  # (rank, rank) Σ E zz'


@dataclass(frozen=True, eq=False)
class States:
    centres: Floats  # (states, rank)
    covariance: Floats  # (rank, rank)
    shares: Floats  # (states,)

    @classmethod
    def single(cls, rank: int) -> "States":
        return cls(np.zeros((1, rank)), np.eye(rank), np.ones(1))

    @classmethod
    def by_kmeans(cls, scores: Floats, variance: Floats, count: int, rng: np.random.Generator) -> "States":
        """A start from k-means++ (Arthur and Vassilvitskii 2007), in units of the scores' standard errors."""
        points = scores / np.sqrt(variance.mean(axis=0))
        centres, distances = [], np.full(len(points), 1e30)
        for _ in range(count):
            centres.append(points[rng.choice(len(points), p=distances / distances.sum())])
            distances = np.minimum(distances, np.sum((points - centres[-1]) ** 2, axis=1) + 1e-9)
        means = np.array(centres)
        for _ in range(5):
            members = np.eye(count)[np.argmax(points @ means.T - np.sum(means**2, axis=1) / 2, axis=1)]
            sizes = members.sum(axis=0) + 1e-3
            means = members.T @ points / sizes[:, None]
        means = members.T @ scores / sizes[:, None]
        within = scores - members @ means
        return cls(means, within.T @ within / len(within) + np.diag(variance.mean(axis=0)) / 2, sizes / len(within))

    @classmethod
    def from_posteriors(cls, parts: list[Posterior]) -> "States":
        """The M-step of EM."""
        sizes = np.sum([part.membership.sum(axis=0, dtype=float) for part in parts], axis=0) + 1e-3
        centres = np.sum([part.state_sums for part in parts], axis=0) / sizes[:, None]
        within = np.sum([part.squares for part in parts], axis=0) - centres.T * sizes @ centres
        return cls(centres, within / sizes.sum() + 1e-6 * np.eye(len(within)), sizes / sizes.sum())

    def posterior(self, curvature: Floats, linear: Floats, shares: Floats) -> Posterior:
        """For cells whose log-likelihood is linear·z - z·curvature z/2, and whose prior has these `shares`."""
        cells, rank = linear.shape
        precision = np.linalg.inv(self.covariance)
        pulls = self.centres @ precision
        outer = (pulls[:, :, None] * pulls[:, None]).reshape(len(pulls), -1)
        within = np.linalg.inv(curvature + precision)
        own, flat = times(within, linear), within.reshape(cells, -1)

        logs = own @ pulls.T + flat @ outer.T / 2 + np.log(shares) - np.sum(pulls * self.centres, axis=1) / 2
        membership = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -40))
        membership /= membership.sum(axis=1, keepdims=True)

        pull = membership @ pulls
        mean = own + times(within, pull)
        between = (membership @ outer).reshape(cells, rank, rank) - pull[:, :, None] * pull[:, None]
        covariance = within + within @ between @ within
        state_sums = membership.T @ own + times((membership.T @ flat).reshape(-1, rank, rank), pulls)
        variance = np.einsum("ijj->ij", covariance).astype(np.float32)
        return Posterior(
            mean, variance, membership.astype(np.float32), state_sums, mean.T @ mean + covariance.sum(axis=0)
        )


def lack_of_fit(pooled: Floats, expected: Floats) -> Floats:
    """The posterior mean ratio of the true to the `expected` counts (states, genes), under a prior fitted to each gene.

    A log-linear model is slow to reach 0, so without this a marker would leak into states that never show it.
    """
    ratios, prior = RATIOS[:, None, None], RATIO_PRIOR[:, None, None]
    logs = pooled * np.log(ratios) - expected * ratios
    likelihood, weights = np.exp(logs - logs.max(axis=0)), prior
    for _ in range(4):
        posterior = likelihood * weights / np.sum(likelihood * weights, axis=0)
        weights = prior + posterior.sum(axis=1, keepdims=True)
    return np.asarray(np.sum(posterior * ratios, axis=0), np.float32)
