"""The linear effect of covariates, told apart from a signal that is smooth on the graph.

The regression is on each vertex's difference from its neighbours' mean, which leaves little of such a signal. This is
the spatial error model of Ord (1975), fitted by Cochrane and Orcutt's iteration.
"""

from dataclasses import dataclass

import numpy as np

from tightframe_cli.arrays import Floats, Sparse
from tightframe_cli.denoising.prediction.neighbouring import neighbours_mean

ROUNDS = 8
CAUCHY = 2.385 / 0.6745  # median residuals: the width of Cauchy's weights that is 95% efficient under normal noise


@dataclass(frozen=True, eq=False)
class Effects:
    slopes: Floats  # (c, s)
    covariance: Floats  # (c, c) of a column of slopes, for residuals of variance 1
    variances: Floats  # (s,) of the residuals

    @classmethod
    def fit(cls, weights: Sparse, covariates: Floats, values: Floats) -> "Effects":
        """By least squares, for each column of `values` (n, s)."""
        shifted = (each - each[:1] for each in (covariates, values))  # so that a constant is exactly 0
        return cls._solve(*(each - neighbours_mean(weights, each) for each in shifted))

    @classmethod
    def fit_robustly(cls, weights: Sparse, covariates: Floats, values: Floats, precisions: Floats) -> "Effects":
        """For one column (n,), which may have jumps and outliers, and whose neighbours may have little in common."""
        plain = np.column_stack([covariates, values])
        plain = plain - np.median(plain, axis=0)
        plain[:, -1] = plain[:, -1].clip(*_fences(plain[:, -1]))
        nearby, roots, tie = neighbours_mean(weights, plain), np.sqrt(precisions), 1.0
        trust = np.ones(len(values))
        for _ in range(ROUNDS):
            differences = plain - tie * nearby
            differences = roots[:, None] * (differences - np.average(differences, axis=0, weights=(trust * roots) ** 2))
            found = cls._solve(trust[:, None] * differences[:, :-1], trust[:, None] * differences[:, -1:])
            contrast = np.append(-found.slopes, 1)
            misses = differences @ contrast
            trust = 1 / np.hypot(1, misses / (CAUCHY * np.median(abs(misses)) + 1e-300))
            own, others = (trust * (each - np.median(each)) for each in (plain @ contrast, nearby @ contrast))
            tie = float(np.clip(own @ others / (others @ others + 1e-300), 0, 1))
        return found

    @classmethod
    def _solve(cls, design: Floats, values: Floats) -> "Effects":
        """The ridge is Zellner's unit information prior without its correlations, so that any design can be solved."""
        n, lengths = len(design), np.linalg.norm(design, axis=0)
        lengths[lengths == 0] = np.inf
        design = design / lengths
        gram, ridge = design.T @ design, 1.0
        for _ in range(2):  # the second time, the prior is scaled to what is left unexplained
            inverse = np.linalg.inv(gram + (ridge / n + 1e-10) * np.eye(len(gram)))
            slopes = inverse @ (design.T @ values)
            squares = np.sum((values - design @ slopes) ** 2, axis=0)
            ridge = np.median(squares / (np.sum(values**2, axis=0) + 1e-300))
        freedom = max(1.0, n - 1 - np.vdot(inverse, gram))
        return cls(slopes / lengths[:, None], inverse @ gram @ inverse / np.outer(lengths, lengths), squares / freedom)

    def variance(self, offsets: Floats) -> Floats:
        """(m, s): what the slopes' errors add where the covariates are by `offsets` (m, c) off those nearby."""
        return np.outer(abs(np.vecdot(offsets @ self.covariance, offsets)), self.variances)


def _fences(values: Floats) -> tuple[float, float]:
    """Limits far outside the bulk of the values, which keep a fill code from ruining the first round."""
    low, high = np.quantile(values, [0.05, 0.95])
    return (low - 10 * (high - low), high + 10 * (high - low)) if high > low else (-np.inf, np.inf)
