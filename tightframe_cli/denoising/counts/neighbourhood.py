"""What a place's neighbours, one and two edges away, say about it."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from tightframe_cli.arrays import Floats, Sparse
from tightframe_cli.graphs.graph import at_edges, with_data

RIDGE = 10  # in cells
CLEAR = 3.5  # standard errors by which neighbours' residuals must agree before they are pooled
LEAST_FACTOR = 0.01


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    walk: Sparse  # (n, n) float32: the steps of a random walk
    returns: Floats  # (n, 1) the chance to be back after two steps
    size: Floats  # (n, 1) about how many places `around` averages

    @classmethod
    def on(cls, weights: Sparse) -> "Neighbourhood":
        walk = with_data(weights, (weights.data / at_edges(weights, weights.sum(axis=1))).astype(np.float32))
        returns = sp.csr_array(walk * walk.T).sum(axis=1)[:, None]
        # On a planar graph, two steps reach about twice as many places as one.
        return cls(walk, returns, 2 / np.maximum(walk.power(2).sum(axis=1), 1e-6)[:, None])

    def rings(self, values: Floats) -> tuple[Floats, Floats]:
        """The means after one step and after two, without each place's own value."""
        near = self.walk @ values
        far = self.walk @ near
        far -= self.returns * values
        return near, far

    def around(self, values: Floats) -> Floats:
        near, far = self.rings(values)
        near += far
        near /= 2
        return near

    def predicted(self, target: Floats, scores: Floats) -> Floats:
        """The ridge regression of `target` on the neighbours' centred scores."""
        design = np.hstack(self.rings(scores - scores.mean(axis=0))).astype(float)
        design -= design.mean(axis=0)
        gram = design.T @ design
        gram += np.diag(RIDGE * gram.diagonal() / len(design) + 1e-9)
        return np.asarray(design @ np.linalg.solve(gram, design.T @ target))

    def correct(self, rate: Floats, first: Floats, second: Floats) -> None:
        """Multiply `rate` by a gamma–Poisson estimate of the local lack of fit, for genes that clearly have one.

        `first` and `second` are the likelihood's slopes. The gamma's variance is the covariance of neighbours' rates.
        """
        pooled = self.around(first)
        squares = np.einsum("ij,ij->j", second, second) + 1e-20
        variance = np.einsum("ij,ij->j", first, pooled) / squares
        error = np.sqrt(2 * (1 / self.size.T @ (second * second))[0]) / squares
        # One count beside another is no evidence, though for a rare gene it is many standard errors.
        if len(clear := np.flatnonzero(variance > CLEAR * error + 2 / self.size.mean() / squares)):
            strength = self.size * variance[clear]
            factor = 1 + strength * pooled[:, clear] / (1 + strength * abs(self.around(second[:, clear])))
            rate[:, clear] *= np.maximum(factor, LEAST_FACTOR)
