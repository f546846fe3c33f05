"""`auto`: what it gains, that it invents nothing, and values that break other tools. σ is 1 unless it is said."""

import numpy as np
import pytest
import scipy.sparse as sp
from beds import by_rows, denoise, graph_of, jump, mse, noisy, roll, smooth
from hypothesis import given, settings
from hypothesis import strategies as st

from tightframe_cli.evaluation.beds import BEDS, draw_sample
from tightframe_cli.execution.parallel import use_threads

POINTS, SQUARE = roll(800)
GRAPH, JUMP, SMOOTH = graph_of(POINTS), jump(SQUARE), smooth(SQUARE)
both_laplacians = pytest.mark.parametrize("kind", ["unnorm", "norm"])


def error(geometry, truth, **options):
    return mse(denoise(geometry, noisy(truth), **options).estimate, truth)


@pytest.mark.parametrize("bed", BEDS)
@pytest.mark.parametrize(("graph", "kind"), [(None, "unnorm"), ("wknn", "norm")])
@pytest.mark.parametrize("engine", ["exact", "chebyshev"])
def test_the_papers_jumps(bed, graph, kind, engine):
    sample = draw_sample(bed, 500, 1, seed=0)
    assert error(graph_of(sample.points, graph=graph), sample.truth, engine=engine, kind=kind) < 0.04


def test_pure_noise_is_removed():
    assert mse(denoise(GRAPH, noisy(np.zeros(800), 16)).estimate, 0) < 0.02


@pytest.mark.parametrize("height", [3, 8, 30])
def test_a_ramp_gets_no_steps(height):
    points = np.random.default_rng(0).random((1500, 2))
    truth = height * points[:, 0]
    misses = denoise(points, noisy(truth)).estimate - truth[:, None]
    edges = sp.coo_array(by_rows(graph_of(points)))
    assert np.mean(misses**2) < 0.06
    assert np.quantile(abs(misses[edges.row] - misses[edges.col]), 0.999) < 0.8


def test_distances_beat_the_graph_on_a_smooth_signal_with_or_without_a_jump():
    points = np.random.default_rng(0).random((1500, 2))
    network = sp.csr_array(by_rows(graph_of(points)))
    for truth in 2 * smooth(points), 2 * smooth(points) + jump(points):
        assert error(points, truth) < 0.7 * error(network, truth)


def test_a_large_smooth_signal_is_smoothed_over_long_distances():
    points, square = roll(20_000)
    assert mse(denoise(points, noisy(square[:, 0], 1)).estimate, square[:, 0]) < 0.003


@both_laplacians
@pytest.mark.parametrize("method", ["auto", "frame", "haar"])
@settings(max_examples=6)
@given(st.sampled_from([(288, 1), (1e9, 1), (0, 1e-9), (0, 1e30), (-5e-9, 1e-9), (1e31, 1e30)]))
def test_the_result_shifts_and_scales_with_the_values(method, kind, change):
    (shift, scale), values = change, noisy(JUMP + SMOOTH, 1)
    plain, changed = (denoise(GRAPH, each, kind=kind, method=method) for each in (values, shift + scale * values))
    np.testing.assert_allclose((changed.estimate - shift) / scale, plain.estimate, atol=1e-4)
    np.testing.assert_allclose(changed.sigma / scale, plain.sigma, rtol=1e-4)


@pytest.mark.parametrize("method", ["auto", "frame", "haar"])
@pytest.mark.parametrize("n", [60, 800, 5000])
def test_a_column_depends_on_no_other_column_and_on_no_thread(method, n):
    points, square = roll(n)
    graph, values = (
        graph_of(points),
        np.hstack([noisy(jump(square), 1), 1e3 * noisy(smooth(square), 2), np.ones((n, 1))]),
    )
    together = denoise(graph, values, method=method).estimate
    np.testing.assert_array_equal(denoise(graph, values, method=method).estimate, together)
    with use_threads(2):
        for column in 0, 2:
            alone = denoise(graph, values[:, column], method=method).estimate
            np.testing.assert_allclose(alone, together[:, column], atol=1e-4 * abs(alone).max())


def test_the_noise_level_is_found_for_each_signal():
    sigmas = np.array([0.01, 0.3, 1, 4])
    for truth in JUMP, SMOOTH:
        np.testing.assert_allclose(denoise(GRAPH, truth[:, None] + sigmas * noisy(0 * truth)).sigma, sigmas, rtol=0.12)


def test_an_outlier_an_offset_or_copies_of_a_point_do_no_harm():
    assert error(np.vstack([POINTS, [1e6, 0, 0]]), np.append(JUMP, 5)) < 0.1
    assert error(GRAPH, JUMP + 288, kind="norm") < 0.1
    assert error(np.vstack([POINTS, POINTS[[0] * 40]]), np.append(JUMP, JUMP[[0] * 40])) < 0.15


@pytest.mark.parametrize("n", [300, 900])
@pytest.mark.parametrize("shape", ["one place", "two places", "one stray", "a line", "whole numbers", "far outlier"])
def test_degenerate_coordinates_do_not_upset_kriging(n, shape):
    rows, line = np.arange(n), np.random.default_rng(0).random(n)
    points = {
        "one place": np.ones((n, 2)),
        "two places": np.c_[rows % 2, rows % 2],
        "one stray": np.c_[rows == 1, 0 * rows],
        "a line": np.outer(line, [1, 2, 3]),
        "whole numbers": np.c_[rows % 5],
        "far outlier": np.c_[line, line[::-1] + 1e12 * (rows == 0)],
    }[shape]
    assert error(points, 3.0 * (points[:, 0] > 0.5)) < 0.15


@pytest.mark.parametrize("fault", ["heavy edge", "hub"])
def test_a_heavy_edge_or_a_hub_does_little_harm(fault):
    weights, truth = by_rows(GRAPH), JUMP + SMOOTH
    plain = error(sp.csr_array(weights), truth)
    if fault == "hub":
        weights[0, 1::3] = weights.max()
    else:
        weights[0, weights[0].argmax()] *= 1000
    assert error(sp.csr_array(weights), truth) < 1.25 * plain


@pytest.mark.parametrize("sigma", [None, 1.0])
@pytest.mark.parametrize("ratio", [30, 1e3, 1e6])
def test_a_strong_signal_is_never_made_worse(ratio, sigma):
    for truth in ratio * JUMP, ratio * SMOOTH:
        assert error(GRAPH, truth, sigma=sigma) < 1.02 * mse(noisy(truth), truth)


@pytest.mark.parametrize("method", ["auto", "frame", "haar"])
def test_a_clean_signal_is_left_alone(method):
    np.testing.assert_array_equal(denoise(GRAPH, np.full(800, 0.1), method=method).estimate, 0.1)
    np.testing.assert_allclose(denoise(GRAPH, JUMP, method=method).estimate, JUMP, atol=1e-3)


@both_laplacians
@pytest.mark.parametrize("engine", ["exact", "chebyshev"])
def test_each_component_keeps_its_mean(engine, kind):
    sizes = [1, 1, 2, 3, 40, 7, 1]
    blocks = [sp.csr_array(np.add.outer(np.arange(size), np.arange(size)) % 2) for size in sizes]  # bipartite
    component = np.repeat(np.arange(len(sizes)), sizes)
    values = noisy(100.0 * component, 1)[:, 0]
    found = denoise(sp.block_diag(blocks), values, engine, kind).estimate
    np.testing.assert_allclose(np.bincount(component, found), np.bincount(component, values), atol=1e-9)


@pytest.mark.parametrize("n", [1, 2, 3, 4, 5, 11])
@pytest.mark.parametrize("method", ["auto", "frame", "haar"])
def test_a_few_points_give_a_result_within_their_range(n, method):
    points, square = roll(n)
    values = noisy(smooth(square))
    found = denoise(points, values, "exact", method=method).estimate
    assert (abs(found - values.mean(axis=0)) <= np.ptp(values, axis=0) + 1e-12).all()


def test_mostly_exact_zeros_still_get_a_noise_level():
    rates = np.where(JUMP > 0, 0.9, 0.05)
    counts = np.random.default_rng(0).poisson(rates, (4, 800)).T
    assert np.mean(counts == 0) > 0.65
    assert mse(denoise(GRAPH, counts).estimate, rates) < 0.2 * mse(counts, rates)
