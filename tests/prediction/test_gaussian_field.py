"""The field's mathematics against dense references."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import null_space
from scipy.spatial.distance import cdist
from scipy.special import gamma, kv

from tightframe_cli.denoising.prediction import likelihood, nearest
from tightframe_cli.denoising.prediction.effort import Effort
from tightframe_cli.denoising.prediction.neighbourhoods import Neighbourhoods
from tightframe_cli.denoising.prediction.patches import Patches
from tightframe_cli.denoising.prediction.pyramid import Pyramid
from tightframe_cli.denoising.prediction.variogram import Variogram
from tightframe_cli.denoising.prediction.warping import Warp

LAW = Variogram(0.2, 0.5, 0.3, 0.7, 0.15, 0.1, np.eye(2))
quick = settings(max_examples=20, deadline=None, derandomize=True)


def matern(distances, smoothness):
    x = np.maximum(distances, 1e-12)
    return 2 ** (1 - smoothness) / gamma(smoothness) * x**smoothness * kv(smoothness, x)


def covariance(law, rows, columns):
    rows, columns = rows @ law.stretch, columns @ law.stretch
    distances = cdist(rows, columns)
    x = distances / law.smooth_range
    parts = law.rough * np.exp(-distances / law.rough_range) + law.smooth * (1 + x + x**2 / 3) * np.exp(-x)
    return parts + 2 * law.slope * rows @ columns.T


def dense_kriging(law, points, weights, targets):
    """Ordinary kriging from the covariance, by generalised least squares for the mean."""
    precision = np.linalg.inv(covariance(law, points, points) + np.diag(law.nugget / weights))
    across = covariance(law, targets, points)
    simple, to_mean = across @ precision, precision.sum(axis=0) / precision.sum()
    left = 1 - simple.sum(axis=1)
    variance = covariance(law, targets, targets).diagonal() - np.vecdot(simple, across) + left**2 / precision.sum()
    return simple + np.outer(left, to_mean), variance


def test_the_variogram_is_two_materns_and_a_trend():
    distances = np.geomspace(1e-3, 5, 30)
    expected = 0.5 * (1 - matern(distances / 0.3, 0.5)) + 0.7 * (1 - matern(distances / 0.15, 2.5)) + 0.1 * distances**2
    np.testing.assert_allclose(LAW(distances**2), expected, rtol=1e-8)


@quick
@given(st.integers(1, 60), st.integers(0, 99))
def test_few_readings_are_kriged_exactly(n, seed):
    rng = np.random.default_rng(seed)
    points, weights, targets = rng.random((n, 2)), rng.uniform(0.3, 3, n), 2 * rng.random((9, 2))
    kriged = Neighbourhoods.of(LAW, points, weights, None, weights > 0).krige(targets)
    expected, variance = dense_kriging(LAW, points, weights, targets)
    np.testing.assert_allclose(kriged.weights, expected, atol=1e-8)
    np.testing.assert_allclose(kriged.variance, variance, atol=1e-8)


def test_kriging_from_cells_is_nearly_as_good_as_exact_kriging_also_in_a_hole():
    rng = np.random.default_rng(0)
    points, targets = rng.random((1100, 2)), rng.random((200, 2))
    points = points[np.hypot(*(points - 0.5).T) > 0.25]
    ones = np.ones(len(points))
    around = Neighbourhoods.of(LAW, points, ones, Pyramid.of(points), ones > 0)
    kriged = around.krige(targets)
    weights, least = (kriged.weights @ around.cells.averaging).toarray(), dense_kriging(LAW, points, ones, targets)[1]
    among = covariance(LAW, points, points) + LAW.nugget * np.eye(len(points))
    true = covariance(LAW, targets, targets).diagonal()
    true = true + np.vecdot(weights, weights @ among - 2 * covariance(LAW, targets, points))
    np.testing.assert_allclose(weights.sum(axis=1), 1)
    assert np.all(true >= least - 1e-9)
    assert true.mean() < 1.05 * least.mean()
    assert kriged.variance.mean() == pytest.approx(true.mean(), rel=0.1)


@quick
@given(st.integers(2, 300), st.integers(1, 6), st.integers(0, 99))
def test_boxes_nest_and_shrink(n, dimension, seed):
    points = np.random.default_rng(seed).integers(50, size=(n, dimension)) / 49
    pyramid = Pyramid.of(points)
    np.testing.assert_array_equal(np.sort(pyramid.order), np.arange(n))
    sizes = pyramid.sizes(4, 2)
    assert len(pyramid.starts(sizes[0])) == n
    for small, large in pairwise(sizes):
        assert set(pyramid.starts(large)) < set(pyramid.starts(small))


def posterior_on(n):
    rng = np.random.default_rng(0)
    points, weights, values = rng.random((n, 2)), rng.uniform(0.5, 2, n), rng.normal(size=(n, 2))
    patches = Patches.of(points, weights, np.eye(2), Effort())
    return likelihood.Posterior.of(patches, values), points, weights, values


def test_the_loss_is_the_restricted_likelihood():
    posterior, points, weights, values = posterior_on(40)
    contrasts = null_space(np.ones((1, 40)))

    def dense(parameters):
        law = posterior.variogram(parameters)
        matrix = contrasts.T @ (covariance(law, points, points) + np.diag(law.nugget / weights)) @ contrasts
        return np.linalg.slogdet(matrix)[1] + np.vdot(seen := contrasts.T @ values, np.linalg.solve(matrix, seen)) / 2

    # The prior is the same at two points that mirror each other about its centre.
    centre, step = np.append(likelihood.PRIOR_MEANS, [0, 0]), np.linspace(-0.5, 0.6, 8)
    difference = posterior.expand(centre + step).loss - posterior.expand(centre - step).loss
    assert difference == pytest.approx(dense(centre + step) - dense(centre - step))


@pytest.mark.parametrize("n", [40, 600])
def test_the_gradient_is_that_of_the_loss(n):
    posterior, here = posterior_on(n)[0], np.append(likelihood.PRIOR_MEANS, [0.2, -0.3])
    slopes = [(posterior.expand(here + h).loss - posterior.expand(here - h).loss) / 2e-5 for h in 1e-5 * np.eye(8)]
    np.testing.assert_allclose(posterior.expand(here).gradient, slopes, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("n", [200, 900])
def test_a_fit_finds_the_nugget_the_variogram_and_the_anisotropy(n):
    rng, law = np.random.default_rng(1), Variogram(0.1, 0.1, 0.3, 0.9, 0.1, 0, np.array([[1.25, 0.75], [0.75, 1.25]]))
    points = rng.random((n, 2))
    values = np.linalg.cholesky(covariance(law, points, points) + 0.1 * np.eye(n)) @ rng.normal(size=(n, 10))
    found, squares = likelihood.fit_field(points, np.ones(n), values, Effort())[1], np.array([0.05, 0.1, 0.3]) ** 2
    assert found.nugget == pytest.approx(0.1, rel=0.2)
    np.testing.assert_allclose(found(squares), law(squares), rtol=0.25)
    np.testing.assert_allclose(found.stretch, law.stretch, atol=0.15)


def test_warps_invert_and_give_the_moments_of_their_inverses():
    rng = np.random.default_rng(0)
    values, draws = rng.normal(size=200), 0.3 + 0.5 * rng.normal(size=200_000)
    for warp in Warp.choices(values):
        np.testing.assert_allclose(warp.inverse(warp(values)), values, atol=1e-12)
        moments = np.ravel(warp.moments(np.array([0.3]), np.array([0.25])))
        np.testing.assert_allclose(moments, [warp.inverse(draws).mean(), warp.inverse(draws).var()], atol=0.005)


@pytest.mark.parametrize("dimension", [2, 40])
def test_the_local_plane_is_a_weighted_ridge_regression(dimension):
    rng = np.random.default_rng(0)
    offsets, shares = rng.normal(size=(14, dimension)), rng.dirichlet(np.ones(14))
    design, ridge = np.c_[np.ones(14), offsets], np.diag(np.r_[0, np.full(dimension, nearest.RIDGE)])
    expected = np.linalg.solve(design.T * shares @ design + ridge, design.T * shares)[0]
    np.testing.assert_allclose(nearest.local_plane(offsets[None], shares[None])[0], expected, atol=1e-9)
