"""The model of Besag, York and Mollié (1991): log rate = covariates + a smooth field + an independent part.

It is fitted by Laplace's method, and averaged over the two parts' standard deviations by their evidence.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.linalg import cho_solve_banded, cholesky_banded

from tightframe_cli.arrays import Floats, Indices, Sparse
from tightframe_cli.denoising.counts.banded import bandwidth, inverse_diagonal, to_band
from tightframe_cli.graphs.cells import cells_around, contract
from tightframe_cli.graphs.graph import inverse, laplacian, renumber
from tightframe_cli.options import Laplacian

MOST_KNOTS, MOST_WORK = 20_000, 5e8  # of the field, and knots × bandwidth² for one factorization; chosen for speed
DEGREE = 5  # the weights are normalised to about this degree, which is that of a contiguity graph
DEVIATIONS = 0.01 * 1.6 ** np.arange(14)  # the grid for both standard deviations, in log rate
TYPICAL_DEVIATIONS = (0.4, 0.1)  # the means of their exponential priors (Simpson et al. 2017); fitted on disease maps
NEGLIGIBLE = 3.5  # nats of evidence below the best, past which the grid is not explored
LEVEL_VARIANCE, COEFFICIENT_VARIANCE = 25.0, 1.0
MOST_STEPS, LAST_STEP = 60, 0.03


@dataclass(frozen=True, eq=False)
class Laplace:
    """The posterior mode at one pair of standard deviations."""

    deviations: tuple[float, float]  # of the smooth and of the independent part
    log_risk: Floats
    evidence: float


@dataclass(frozen=True, eq=False)
class Field:
    """The prior of the smooth part. On a large graph, neighbouring vertices share a knot."""

    knot: Indices  # of each vertex
    precision: Floats  # banded, at standard deviation 1

    @classmethod
    def on(cls, weights: Sparse, shuffled: Indices) -> "Field":
        """The first vertices in the order `shuffled` become the knots."""
        weights, n = renumber(weights, shuffled), len(shuffled)
        one_in_each = np.unique(sp.csgraph.connected_components(weights)[1], return_index=True)[1]
        knot: Indices = np.arange(n)
        count, coarse = n, weights
        while True:
            order = sp.csgraph.reverse_cuthill_mckee(coarse, symmetric_mode=True)
            coarse = renumber(coarse, order)
            if count <= MOST_KNOTS and len(order) * bandwidth(coarse) ** 2 <= MOST_WORK:
                break
            count = min(count * 2 // 3, MOST_KNOTS)
            seeds = np.union1d(np.arange(count), one_in_each)
            knot = cells_around(weights, seeds)
            coarse = contract(weights, knot, len(seeds))
        components = sp.csgraph.connected_components(coarse)[1]
        sizes = np.bincount(components)[components]
        scale = sp.diags_array(np.sqrt(DEGREE / np.where(sizes > 1, coarse.sum(axis=1), 1)))
        # The diagonal gives each component's mean, an island's too, the variance 1 (Freni-Sterrantino et al. 2018).
        precision = laplacian(scale @ coarse @ scale, Laplacian.UNNORM) + sp.diags_array(1 / sizes)
        return cls(inverse(order)[knot][inverse(shuffled)], to_band(precision))


@dataclass(frozen=True, eq=False)
class Map:
    """One column of counts. Both `cases` and `expected` are 0 in a gap."""

    field: Field
    design: Floats  # (n, 1 + covariates)
    cases: Floats
    expected: Floats  # at the common rate

    def averaged(self) -> tuple[Floats, Floats, Laplace]:
        """The relative risk, its variance between the settings, and the best setting."""
        first = (7, 5)
        best = self.mode((DEVIATIONS[first[0]], DEVIATIONS[first[1]]), np.zeros(len(self.cases)))
        waiting, listed = [(first, best)], {first}
        moments = np.zeros((3, len(self.cases)))
        while waiting:
            waiting.sort(key=lambda entry: entry[1].evidence)
            (i, j), found = waiting.pop()
            if found.evidence > best.evidence:
                moments, best = moments * np.exp(best.evidence - found.evidence), found
            if found.evidence < best.evidence - NEGLIGIBLE:
                break
            moments += np.exp(found.evidence - best.evidence + np.arange(3)[:, None] * found.log_risk)
            for place in sorted({(i - 1, j), (i + 1, j), (i, j - 1), (i, j + 1)} - listed):
                if min(place) >= 0 and max(place) < len(DEVIATIONS):
                    listed.add(place)
                    waiting.append((place, self.mode((DEVIATIONS[place[0]], DEVIATIONS[place[1]]), found.log_risk)))
        mean = moments[1] / moments[0]
        return mean, np.maximum(moments[2] / moments[0] - mean**2, 0), best

    def mode(self, deviations: tuple[float, float], log_risk: Floats) -> Laplace:
        """Newton's method from `log_risk`, with the independent part and the coefficients eliminated."""
        for _ in range(MOST_STEPS):
            means = self.expected * np.exp(log_risk)
            system = _System.of(self, deviations, means)
            working = self.cases - means + means * log_risk
            shared = system.solve(working / system.damping)
            step = (shared + deviations[1] ** 2 * working) / system.damping - log_risk
            log_risk = log_risk + np.minimum(step, 1 + np.log(np.maximum(step, 1)))  # exp makes long steps overshoot
            if abs(step).max() < LAST_STEP:
                break
        # At the mode, the prior's quadratic form is the log risk times the likelihood's slope.
        fit = self.cases @ log_risk - self.expected @ np.exp(log_risk) - log_risk @ (working - means * log_risk) / 2
        prior = sum(np.log(each) - each / typical for each, typical in zip(deviations, TYPICAL_DEVIATIONS, strict=True))
        return Laplace(deviations, log_risk, float(fit - system.log_determinant / 2 + prior))

    def covariate_risk(self, at: Laplace) -> Floats:
        """The factor of the relative risk that the covariates account for."""
        means = self.expected * np.exp(at.log_risk)
        system = _System.of(self, at.deviations, means)
        working = (self.cases - means + means * at.log_risk) / system.damping
        return np.asarray(np.exp(self.design[:, 1:] @ np.linalg.solve(system.schur, working @ system.leftover)[1:]))

    def log_variance(self, at: Laplace) -> Floats:
        """The posterior variance of the log risk."""
        system = _System.of(self, at.deviations, self.expected * np.exp(at.log_risk))
        shared = inverse_diagonal(system.cholesky)[self.field.knot]
        shared += np.sum(system.leftover * np.linalg.solve(system.schur, system.leftover.T).T, axis=1)
        return np.asarray(shared / system.damping**2 + at.deviations[1] ** 2 / system.damping)


@dataclass(frozen=True, eq=False)
class _System:
    """The normal equations of the field and the coefficients."""

    knot: Indices
    damping: Floats  # 1 + σ²μ, by which the independent part lowers each count's weight
    cholesky: Floats
    leftover: Floats  # the covariates, less what the field can mimic of them
    schur: Floats
    log_determinant: float  # of the posterior precision over the prior's, but for a constant

    @classmethod
    def of(cls, counts: Map, deviations: tuple[float, float], means: Floats) -> "_System":
        knot, design, (smooth, independent) = counts.field.knot, counts.design, deviations
        damping = 1 + independent**2 * means
        weights, band = means / damping, counts.field.precision / smooth**2
        band[0] += np.bincount(knot, weights)
        cholesky = cholesky_banded(band, overwrite_ab=True, lower=True, check_finite=False)
        weighted = weights[:, None] * design
        by_knot = np.column_stack([np.bincount(knot, column) for column in weighted.T])
        leftover = design - cho_solve_banded((cholesky, True), by_knot, check_finite=False)[knot]
        variances = np.append(LEVEL_VARIANCE, np.full(design.shape[1] - 1, COEFFICIENT_VARIANCE))
        schur = weighted.T @ leftover + np.diag(1 / variances)
        determinant = np.log(damping).sum() + 2 * np.log(smooth * cholesky[0]).sum() + np.linalg.slogdet(schur)[1]
        return cls(knot, damping, cholesky, leftover, schur, float(determinant))

    def solve(self, right: Floats) -> Floats:
        """The field plus the covariates' part, at each vertex."""
        field = cho_solve_banded((self.cholesky, True), np.bincount(self.knot, right), check_finite=False)
        return np.asarray(field[self.knot] + self.leftover @ np.linalg.solve(self.schur, right @ self.leftover))
