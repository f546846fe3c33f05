import numpy as np
import pytest
import scipy.sparse as sp
from beds import by_rows, denoise, graph_of, jump, mse, noisy, roll, smooth

from tightframe_cli.denoising.noise.anscombe import anscombe, unbiased_inverse

POINTS, SQUARE = roll(800)
GRAPH, JUMP, SMOOTH = graph_of(POINTS), jump(SQUARE), smooth(SQUARE)
JUMP_DEPTH = SQUARE[:, 1] - SQUARE[:, 0]  # how far a point lies on the low side
filling_methods = pytest.mark.parametrize("method", ["auto", "haar"])


def with_gaps(values, share=0.3):
    return np.where(np.random.default_rng(0).random(values.shape) < share, np.nan, values)


def test_a_jump_stays_sharp_where_values_are_missing():
    assert mse(denoise(GRAPH, with_gaps(noisy(JUMP))).estimate, JUMP) < 0.5


def test_filling_is_as_good_as_the_best_tikhonov():
    values, weights = with_gaps(noisy(SMOOTH, 1)[:, 0]), by_rows(GRAPH)
    gaps, laplacian = np.isnan(values), np.diag(weights.sum(axis=1)) - weights
    rivals = (
        np.linalg.solve(np.diag(~gaps) + t * laplacian, np.nan_to_num(values)) for t in np.geomspace(0.03, 10, 12)
    )
    best = min(mse(rival[gaps], SMOOTH[gaps]) for rival in rivals)
    assert mse(denoise(GRAPH, values).estimate[gaps], SMOOTH[gaps]) < 1.1 * best


def test_a_large_hole_in_a_large_graph_is_filled():
    points, square = roll(5000)
    truth, hole = 6 * square[:, 0], np.linalg.norm(square - 0.5, axis=1) < 0.2
    found = denoise(points, np.where(hole, np.nan, noisy(truth, 1)[:, 0])).estimate
    assert mse(found[hole], truth[hole]) < 0.05


@filling_methods
@pytest.mark.parametrize("depth", [0.04, -0.04, 0.1, 1])
def test_one_gap_never_spreads(method, depth):
    complete, gap = noisy(JUMP, 2), abs(JUMP_DEPTH - depth).argmin()  # 0.04 is one spacing from the jump
    values = complete.copy()
    values[gap, 0] = np.nan
    found, expected = (denoise(GRAPH, each, method=method).estimate for each in (values, complete))
    assert abs(found[gap, 0] - JUMP[gap]) < (1 if method == "auto" or depth == 1 else 4)
    assert mse(np.delete(found[:, 0], gap), np.delete(expected[:, 0], gap)) < 0.01
    np.testing.assert_allclose(found[:, 1], expected[:, 1], atol=1e-4)


@filling_methods
def test_a_component_without_observations_is_reached_by_coordinates_or_left_missing(method):
    points = np.random.default_rng(0).random((90, 2)) + np.repeat([[0, 0], [100, 0], [110, 0]], 30, axis=0)
    values = noisy(np.repeat([20, 50, np.nan], 30), 1)[:, 0]
    np.testing.assert_allclose(denoise(points, values, method=method, graph="knn").estimate[60:], 50, atol=1.5)
    found = denoise(sp.csr_array(by_rows(graph_of(points, graph="knn"))), values, method=method).estimate
    np.testing.assert_array_equal(np.isnan(found), np.isnan(values))


@filling_methods
def test_columns_with_one_observation_or_none(method):
    values = np.full((800, 2), np.nan)
    values[5, 0] = 7
    np.testing.assert_allclose(denoise(GRAPH, values, method=method).estimate, np.tile([7, np.nan], (800, 1)))


@pytest.mark.parametrize("rate", [0.02, 0.2, 3, 99, 500])
def test_the_inverse_of_anscombes_transform_is_unbiased(rate):
    counts = np.random.default_rng(0).poisson(rate, 400_000)
    assert unbiased_inverse(anscombe(counts).mean()) == pytest.approx(counts.mean(), rel=0.003)


@pytest.mark.parametrize("share", [0, 0.2])
def test_counts_lose_four_fifths_of_their_error(share):
    rates = np.where(JUMP > 0, 3, 0.2)
    counts = np.random.default_rng(0).poisson(rates, (6, 800)).T.astype(float)
    found = denoise(GRAPH, with_gaps(counts, share), noise="poisson").estimate
    assert found.min() >= 0
    assert mse(found, rates) < 0.2 * mse(counts, rates)
    assert found[JUMP_DEPTH > 0.2].mean() == pytest.approx(0.2, abs=0.04)


@pytest.mark.parametrize("method", ["auto", "frame", "haar"])
def test_rare_counts_keep_their_total(method):
    counts = np.random.default_rng(0).poisson([0, 0.005, 0.05], (800, 3))
    found = denoise(GRAPH, counts, noise="poisson", method=method).estimate
    assert found.min() >= 0
    np.testing.assert_allclose(found.sum(axis=0), counts.sum(axis=0), atol=1e-6)
