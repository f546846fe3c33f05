"""The paper's linear competitors equal their formulas, and choose their parameters well."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist

from tightframe_cli.denoising.paper.baselines import prepare_baseline, refuse_if_too_large
from tightframe_cli.errors import InputError
from tightframe_cli.evaluation.beds import draw_sample
from tightframe_cli.frames.eigenbasis import compute_eigenbasis
from tightframe_cli.graphs.build import build_graph, graph_from_adjacency
from tightframe_cli.graphs.graph import laplacian
from tightframe_cli.options import EstimatorOptions, GraphOptions, Laplacian, Method, Metric

LINEAR = [Method.EIGEN_TRUNCATE, Method.KERNEL_SMOOTH, Method.KERNEL_RIDGE]


def prepared(points, method, metric=None, **parameters):
    graph, _ = build_graph(points, GraphOptions(metric=metric))
    basis = compute_eigenbasis(laplacian(graph.weights, Laplacian.UNNORM), graph.components)
    return graph, basis, prepare_baseline(graph, basis, EstimatorOptions(method=method, **parameters))


@pytest.mark.parametrize("method", LINEAR)
def test_given_parameters_give_the_textbook_matrix_and_its_trace(method):
    points = np.random.default_rng(0).random((60, 2))
    graph, basis, baseline = prepared(points, method, modes=9, kernel_width=0.2, ridge=0.3)
    kernel = np.exp(-(cdist(graph.points, graph.points) ** 2) / (2 * 0.2**2))
    matrix = {
        Method.EIGEN_TRUNCATE: basis.eigenvectors[:, :9] @ basis.eigenvectors[:, :9].T,
        Method.KERNEL_SMOOTH: kernel / kernel.sum(axis=1, keepdims=True),
        Method.KERNEL_RIDGE: kernel @ np.linalg.inv(kernel + 0.3 * np.eye(60)),
    }[method]
    estimate, freedom = pickle.loads(pickle.dumps(baseline))(np.eye(60), np.ones(60))
    np.testing.assert_allclose(estimate, matrix, atol=1e-10)
    np.testing.assert_allclose(freedom, np.trace(matrix))


@pytest.mark.parametrize("method", LINEAR)
def test_each_column_gets_a_parameter_near_its_best(method):
    random = np.random.default_rng(1)
    graph, _, baseline = prepared(draw_sample("sphere", 300, 0, 1).points, method)
    truth = np.column_stack([2 * graph.points[:, 0], 3 * np.sin(4 * graph.points[:, 1]), 1e6 * graph.points[:, 2]])
    sigma = np.array([1, 0.5, 1])
    signals = truth + sigma * random.normal(size=truth.shape)
    estimate, freedom = baseline(signals, sigma)
    errors, best = (np.mean((each - truth) ** 2, axis=0) for each in (estimate, baseline(signals, 0 * sigma, truth)[0]))
    assert (best <= errors + 1e-9).all()
    assert (errors < best + 0.08 * sigma**2).all()
    assert (errors < [0.15, 0.2, 1.001 * np.mean((signals - truth)[:, 2] ** 2)]).all()
    assert freedom[0] < freedom[1]
    np.testing.assert_allclose(baseline(signals[:, 1:2], sigma[1:2])[0][:, 0], estimate[:, 1], atol=1e-9)


def test_the_kernel_width_is_in_kilometres_on_the_globe():
    stations = np.array([[179.5, 0], [-179.5, 0]])  # 111.2 km apart, across the date line
    _, _, baseline = prepared(stations, Method.KERNEL_SMOOTH, Metric.HAVERSINE, kernel_width=111.195)
    weights, _ = baseline(np.eye(2), np.ones(2))
    assert weights[0, 1] / weights[0, 0] == pytest.approx(np.exp(-0.5), rel=1e-4)


@pytest.mark.parametrize("method", LINEAR)
@pytest.mark.parametrize("points", [np.zeros((1, 2)), np.ones((5, 3)), np.repeat([[0.0], [1e9]], 4, axis=0)])
def test_single_and_repeated_points_give_a_finite_result(method, points):
    signal = np.arange(len(points), dtype=float)[:, None]
    assert all(np.isfinite(part).all() for part in prepared(points, method)[2](signal, np.ones(1)))


def test_what_cannot_be_done_is_refused_with_the_remedy():
    graph = graph_from_adjacency(sp.coo_array(np.ones((3, 3))))
    with pytest.raises(InputError, match=r"needs points.*--method auto"):
        prepare_baseline(graph, None, EstimatorOptions(method=Method.KERNEL_RIDGE))
    with pytest.raises(InputError, match="--modes must be at most"):
        prepared(np.eye(4), Method.EIGEN_TRUNCATE, modes=5)
    for method in (*LINEAR, Method.EIGEN_THRESHOLD):
        refuse_if_too_large(method, 1000)
        with pytest.raises(InputError, match="use --method auto"):
            refuse_if_too_large(method, 100_000)
    refuse_if_too_large(Method.AUTO, 10**9)
