"""The parts of the count models against dense references."""

import numpy as np
import scipy.linalg
import scipy.sparse as sp
import scipy.stats
from beds import graph_of
from count_beds import areas
from hypothesis import given, settings
from hypothesis import strategies as st

from tightframe_cli.denoising.counts import bym
from tightframe_cli.denoising.counts.banded import inverse_diagonal, to_band
from tightframe_cli.denoising.counts.factors import Factors, expected_counts, quadratic, slopes, sums_over
from tightframe_cli.denoising.counts.intervals import count_interval
from tightframe_cli.denoising.counts.states import States
from tightframe_cli.denoising.counts.thinning import thinned

quick = settings(max_examples=30, deadline=None, derandomize=True)


@quick
@given(st.integers(1, 30), st.integers(0, 8))
def test_takahashis_recursion_gives_the_inverses_diagonal(n, width):
    lower = np.triu(np.tril(np.random.default_rng(n).normal(size=(n, n))), -width)
    matrix = lower @ lower.T + np.eye(n)
    cholesky = scipy.linalg.cholesky_banded(to_band(sp.csr_array(matrix)), lower=True)
    np.testing.assert_allclose(inverse_diagonal(cholesky), np.linalg.inv(matrix).diagonal())


def test_the_maps_mode_variance_and_evidence_are_laplaces(monkeypatch):
    monkeypatch.setattr(bym, "LAST_STEP", 1e-9)
    points, people, rng = areas(40)
    field = bym.Field.on(graph_of(points, k=4).weights, np.arange(40))
    design, expected = np.column_stack([np.ones(40), rng.normal(size=40)]), people / 200 * (np.arange(40) > 2)
    counts = bym.Map(field, design, rng.poisson(expected * rng.lognormal(0, 0.5, 40)).astype(float), expected)
    lower = sum(np.diag(row[: 40 - k], -k) for k, row in enumerate(field.precision))
    smooth = np.linalg.inv(lower + np.tril(lower, -1).T)[np.ix_(field.knot, field.knot)]

    offsets = []
    for deviations in (0.5, 0.1), (0.1, 0.6):
        found = counts.mode(deviations, np.zeros(40))
        prior = deviations[0] ** 2 * smooth + deviations[1] ** 2 * np.eye(40)
        prior += design * [bym.LEVEL_VARIANCE, bym.COEFFICIENT_VARIANCE] @ design.T
        means, pull = expected * np.exp(found.log_risk), np.linalg.solve(prior, found.log_risk)
        np.testing.assert_allclose(pull, counts.cases - means, atol=1e-6)
        posterior = np.linalg.inv(np.linalg.inv(prior) + np.diag(means))
        np.testing.assert_allclose(counts.log_variance(found), posterior.diagonal(), rtol=1e-5)
        evidence = counts.cases @ found.log_risk - means.sum() - pull @ found.log_risk / 2
        evidence -= np.linalg.slogdet(np.eye(40) + prior * means)[1] / 2
        evidence += np.sum(np.log(deviations) - np.divide(deviations, bym.TYPICAL_DEVIATIONS))
        offsets.append(found.evidence - evidence)
    np.testing.assert_allclose(*offsets, atol=1e-5)


def test_the_quadratic_has_the_negative_binomials_slope_and_curvature():
    rng = np.random.default_rng(0)
    cells = Factors(rng.normal(size=(50, 3)), np.zeros((50, 3)))
    loadings, depth, dispersion = 0.3 * rng.normal(size=(1, 3)), rng.uniform(1, 5, 50), np.array([0.4])
    counts = rng.poisson(3, (50, 1)).astype(float)
    counts[:5] = np.nan

    def likelihood(shift):
        means = expected_counts(depth, cells, loadings + shift)
        return scipy.stats.nbinom.logpmf(counts, 1 / dispersion, 1 / (1 + dispersion * means))[5:].sum()

    first, second = slopes(counts, expected_counts(depth, cells, loadings), dispersion, gaps=True)
    (curvature,), (linear,) = quadratic(loadings, sums_over(cells, first.T, second.T))
    for step in 1e-3 * rng.normal(size=(5, 3)):
        ahead, here, behind = (likelihood(sign * step) for sign in (1, 0, -1))
        np.testing.assert_allclose((ahead - behind) / 2, (linear - curvature @ loadings[0]) @ step, rtol=1e-3)
        np.testing.assert_allclose(2 * here - ahead - behind, step @ curvature @ step, rtol=1e-3)


def test_the_posterior_under_states_matches_integration_on_a_grid():
    states = States(np.array([[-1.0, 0.5], [1.5, 0.0]]), np.array([[0.3, 0.1], [0.1, 0.5]]), np.array([0.7, 0.3]))
    curvature, linear = np.array([[1.0, 0.3], [0.3, 2.0]]), np.array([0.6, -0.4])
    grid = np.stack(np.meshgrid(*[np.linspace(-6, 6, 200)] * 2), axis=-1).reshape(-1, 2)
    priors = [scipy.stats.multivariate_normal(centre, states.covariance).pdf(grid) for centre in states.centres]
    joint = states.shares[:, None] * priors * np.exp(grid @ linear - np.sum(grid @ curvature * grid, axis=1) / 2)
    joint /= joint.sum()
    found, mean = states.posterior(curvature[None], linear[None], states.shares), joint.sum(axis=0) @ grid
    np.testing.assert_allclose(found.membership[0], joint.sum(axis=1), rtol=1e-5)
    np.testing.assert_allclose(found.mean[0], mean, rtol=1e-5)
    np.testing.assert_allclose(found.variance[0], joint.sum(axis=0) @ (grid - mean) ** 2, rtol=1e-5)
    np.testing.assert_allclose(found.state_sums, joint @ grid, rtol=1e-5)


@quick
@given(st.floats(-3, 5), st.floats(0.01, 0.5))
def test_intervals_are_the_negative_binomials_quantiles(exponent, relative_error):
    mean, shape = 10.0**exponent, relative_error**-2
    found = np.ravel(count_interval(np.array([mean]), np.array([mean * relative_error])))
    exact = scipy.stats.nbinom.ppf([0.025, 0.975], shape, shape / (shape + mean))
    np.testing.assert_allclose(found, exact, rtol=0.02 * (mean > 30), atol=1.0 * (mean > 30))


def test_thinning_leaves_two_uncorrelated_poisson_counts():
    counts = np.random.default_rng(0).poisson(2, 400_000).astype(np.float32)
    kept = thinned(counts, 0.25, np.random.default_rng(1))
    np.testing.assert_allclose(np.cov(kept, counts - kept), np.diag([1.5, 0.5]), atol=0.015)
    np.testing.assert_allclose(kept.mean(), 1.5, atol=0.01)
