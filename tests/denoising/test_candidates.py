"""Each candidate of the default, and their mixing, against its definition in dense matrices."""

import pickle

import numpy as np
import pytest
from beds import frame_of, graph_of, jump, roll, smooth
from scipy.spatial.distance import cdist

from tightframe_cli.denoising.adaptive import mixing, smoother
from tightframe_cli.denoising.adaptive.candidates import diffusion, kriging, levels, peaks, pooling, trend
from tightframe_cli.denoising.adaptive.toolkit import Deferred

N = 120
POINTS, SQUARE = roll(N)
GRAPH, RNG = graph_of(POINTS), np.random.default_rng(0)
PILOT = (jump(SQUARE) + smooth(SQUARE))[GRAPH.order].astype(np.float32)
SIGNAL = PILOT + RNG.normal(size=N).astype(np.float32)
PRECISION = np.exp(RNG.normal(size=N))
CAPPED = smoother.cap_degrees(GRAPH.weights).toarray()
even_or_not = pytest.mark.parametrize("precision", [None, PRECISION], ids=["even", "uneven"])


def laplacian(weights):
    return np.diag(weights.sum(axis=1)) - weights


def weakened(weights, steps):
    return weights * np.exp(-(steps**2) / 2)


@even_or_not
@pytest.mark.parametrize("contrast", [np.inf, 0.7])
def test_the_smoother_is_a_rational_filter_of_the_weakened_laplacian(precision, contrast, monkeypatch):
    monkeypatch.setattr(smoother, "ORDER", 151)  # enough for the polynomials to be the filters
    weights, steps = CAPPED, (PILOT[:, None] - PILOT) / contrast
    if precision is not None:
        around = CAPPED @ precision / CAPPED.sum(axis=1)
        weights = CAPPED * precision / np.maximum.outer(around, around)
        steps = steps * np.sqrt(np.minimum.outer(around, around))
    matrix = laplacian(weakened(weights, steps))
    expected = [np.linalg.solve(np.eye(N) + width**2 * matrix @ matrix, SIGNAL) for width in smoother.WIDTHS]
    stack = np.array([SIGNAL, -SIGNAL])
    found = smoother.Smoother.on(GRAPH.weights, precision).low_pass(stack, np.array([PILOT, -PILOT]), contrast)
    np.testing.assert_allclose(found[:, 0], expected, atol=2e-3)
    np.testing.assert_allclose(found[:, 1], -found[:, 0], atol=1e-5)


def test_the_weighted_smoother_keeps_the_weighted_mean():
    found = smoother.Smoother.on(GRAPH.weights, PRECISION).low_pass(SIGNAL, PILOT, 1.0)
    np.testing.assert_allclose(found @ PRECISION / PRECISION.sum(), np.average(SIGNAL, weights=PRECISION), atol=1e-4)


@even_or_not
def test_reassignment_is_a_posterior_mean_over_the_neighbours(precision):
    built = smoother.Smoother.on(GRAPH.weights, precision)
    own = 1 if precision is None else np.sqrt(precision)[:, None]
    odds = weakened(built.weights.toarray(), own * (SIGNAL[:, None] - PILOT)) + smoother.STAYS * np.eye(N)
    np.testing.assert_allclose(built.reassign(SIGNAL, PILOT), odds @ PILOT / odds.sum(axis=1), atol=1e-4)


def test_diffusion_filters_the_random_walk(monkeypatch):
    monkeypatch.setattr(diffusion, "ORDER", 151)
    weights, nudge = GRAPH.weights.toarray(), np.ones((1, N), np.float32)
    fourth = np.linalg.matrix_power(np.eye(N) - weights / weights.sum(axis=1)[:, None], 4)
    expected = np.array([np.linalg.solve(np.eye(N) + width**4 * fourth, SIGNAL) for width in diffusion.WIDTHS])
    found = diffusion.Diffusion.on(GRAPH.weights)(SIGNAL[None], nudge)[:, 0]
    np.testing.assert_allclose(found, np.stack([expected, expected + 1], axis=1), atol=1e-3)


@even_or_not
def test_kriging_averages_ordinary_kriging_by_its_restricted_likelihood(precision, monkeypatch):
    monkeypatch.setattr(kriging, "EXPONENTS", (1,))
    built = kriging.Kriging.on(GRAPH.coordinates)
    built = built if precision is None else built.weighted(precision)
    noise = np.eye(N) if precision is None else np.diag(1 / precision)
    contrasts = np.linalg.qr(np.ones((N, 1)), mode="complete").Q[:, 1:]
    estimates, deviances = [], []
    for power, spectrum, variances in zip(kriging.POWERS, built.spectra, built.variances, strict=True):
        variogram = (cdist(GRAPH.coordinates, GRAPH.coordinates) / abs(GRAPH.coordinates).max()) ** power
        for strength in variances[:, -1] / spectrum[-1]:
            covariance = contrasts.T @ (noise - strength * variogram) @ contrasts
            pull = contrasts @ np.linalg.solve(covariance, contrasts.T @ SIGNAL)
            estimates.append(SIGNAL - noise @ pull)
            deviances.append(SIGNAL @ pull + np.linalg.slogdet(covariance)[1])
    expected = np.average(estimates, axis=0, weights=np.exp((min(deviances) - np.array(deviances)) / 2))
    np.testing.assert_allclose(built(SIGNAL[None, None], np.ones(1))[0, 0], expected, atol=1e-4)


def test_landmarks_krige_a_smooth_signal_almost_as_all_points_do(monkeypatch):
    points = np.random.default_rng(1).random((500, 2))
    signal = (smooth(points) + RNG.normal(size=500))[None, None]
    exact = kriging.Kriging.on(points)(signal, np.ones(1))
    monkeypatch.setattr(kriging, "EXACT_UP_TO", 100)
    assert np.mean((kriging.Kriging.on(points)(signal, np.ones(1)) - exact) ** 2) < 0.005  # the error is 0.05


def test_levels_are_the_posterior_mean_under_the_squared_density_of_the_pilot():
    pilot = (np.repeat([-1.0, 0.4, 3], 400) + 0.2 * RNG.normal(size=1200)).astype(np.float32)
    seen, grid = pilot + 0.3 * RNG.normal(size=1200).astype(np.float32), np.arange(-4, 6, 0.01)
    prior = weakened(1, (grid[:, None] - pilot) / levels.BLUR).sum(axis=1) ** 2
    posterior = weakened(prior, (seen[:, None] - grid) / 0.4)
    expected = posterior @ grid / posterior.sum(axis=1)
    np.testing.assert_allclose(levels.snap_to_levels(seen, 0.4, pilot), expected, atol=0.02)  # bins are 0.05 wide


def test_the_trend_fits_the_differences_along_edges_without_their_jumps():
    modes = kriging.Kriging.on(GRAPH.coordinates).modes[-1]
    start, end = np.nonzero(CAPPED)
    steps, roots = PILOT[start] - PILOT[end], np.sqrt(CAPPED[start, end])
    basis = modes[-(N // trend.POINTS_PER_MODE + 1) :].T
    shares = np.linalg.lstsq(roots[:, None] * (basis[start] - basis[end]), roots * weakened(steps, steps / trend.JUMP))
    found = trend.Trend.of(modes, smoother.Smoother.on(GRAPH.weights))(PILOT)
    np.testing.assert_allclose(found, basis @ shares[0], atol=1e-4)


def test_pooling_shrinks_each_coefficient_by_the_energy_around_it():
    frame = frame_of(GRAPH, "exact")
    atoms = np.array([frame.compute_matrix(band) for band in range(8)])
    around, coefficients = CAPPED + np.diag(CAPPED.sum(axis=1) / 7), atoms @ SIGNAL
    energies = coefficients**2 @ around / ((atoms**2).sum(axis=2) @ around + 1e-20)
    energies = (1 - pooling.PARENT) * energies + pooling.PARENT * energies[[0, *range(7)]]
    gains = 1 - pooling.STRENGTHS[:, None, None] / np.maximum(energies, pooling.STRENGTHS[:, None, None])
    built = pooling.PooledShrinkage.of(frame, GRAPH.weights)
    expected = np.einsum("kij,tki->tj", atoms, gains * coefficients)
    np.testing.assert_allclose(built(SIGNAL), expected, atol=1e-4)
    np.testing.assert_allclose(built.weighted(np.full(N, 0.25))(2 * SIGNAL), 2 * expected, atol=2e-4)


def test_a_deferred_frame_reaches_a_worker_built():
    built = pooling.PooledShrinkage.of(frame_of(GRAPH), GRAPH.weights)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(Deferred(lambda: built)))()(SIGNAL), built(SIGNAL))


def test_spill_finds_what_sources_pass_to_their_neighbours():
    excess = np.zeros((1, N))
    excess[0, [5, 70]] = 40, -25
    passed = 0.3 * (excess / GRAPH.weights.sum(axis=1)) @ GRAPH.weights
    np.testing.assert_allclose(peaks.spill(GRAPH.weights, passed[None], excess)[0], passed, atol=1e-5)


@even_or_not
def test_the_mix_of_a_shrinkage_is_that_of_james_and_stein(precision, monkeypatch):
    monkeypatch.setattr(mixing, "RIDGE", 1e-9)
    whitening = np.ones(N, np.float32) if precision is None else np.sqrt(precision, dtype=np.float32)
    signs = mixing.random_signs(3, N, 0)
    runs = (SIGNAL / 3 + mixing.NUDGE * np.vstack([0 * SIGNAL, signs / whitening]))[None]
    alone = mixing.Mixture.of(runs, signs, None if precision is None else whitening).with_noise(np.ones(1), np.zeros(1))
    mixed = alone.add(0 * runs)
    gain = 1 - N / np.sum((whitening * runs[0, 0]) ** 2)
    np.testing.assert_allclose(mixed.best, gain * runs, atol=1e-4)
    assert mixed.freedom == pytest.approx(N * gain + 1, rel=1e-4)
    np.testing.assert_array_equal(alone.best, runs)  # adding left it as it was
    np.testing.assert_array_equal(alone.add(0 * runs, where=np.array([False])).best, runs)
