import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from tree_support import atoms, chain_linkage, cloud, folders, metric, network, seeds, trees

from tightframe_cli.api.classifier import Classifier
from tightframe_cli.api.job import Placement
from tightframe_cli.classification.ancestry import Ancestry, similarity
from tightframe_cli.classification.kernels import TreeKernel
from tightframe_cli.classification.options import ClassifyOptions, Estimator
from tightframe_cli.classification.paper import estimate_coefficients
from tightframe_cli.classification.regression import MOST_ANCHORS, regress
from tightframe_cli.execution.parallel import use_threads
from tightframe_cli.frames.haar import HaarBasis, HaarFrame
from tightframe_cli.graphs.graph import Graph
from tightframe_cli.trees.forest import random_forest
from tightframe_cli.trees.splitting import two_means_tree
from tightframe_cli.trees.tree import Tree

both_methods = pytest.mark.parametrize("method", [Estimator.AUTO, Estimator.HAAR])


def run(graph, labels, method=Estimator.AUTO, forest=None, classes=None):
    """Scores by row, from labels by row."""
    frame = HaarFrame(forest or random_forest(graph, 9, seed=0))
    columns = np.reshape(labels, (graph.size, -1))
    placement, classes = Placement(graph.order, graph.size), classes or columns.max() + 1
    return Classifier(graph, frame, placement, classes, ClassifyOptions(method), 0, {}, "")(columns).scores.reshape(
        *np.shape(labels), -1
    )


def error(graph, truth, per_class, **options):
    labels = np.full(len(truth), -1)
    for kind in np.unique(truth):
        labels[np.flatnonzero(truth == kind)[:per_class]] = kind
    return np.mean(run(graph, labels, **options).argmax(axis=1) != truth, where=labels < 0)


def rings(n, rng):
    truth, angle = np.arange(n) % 3, rng.uniform(0, 2 * np.pi, n)
    radius = 2 + truth + 0.08 * rng.normal(size=n)
    return cloud(radius[:, None] * np.c_[np.cos(angle), np.sin(angle)]), truth


def some_of(n, rng):
    return rng.permutation(n)[: rng.integers(1, n + 1)]


@given(trees(), seeds)
def test_a_coefficient_is_that_of_the_subfolders_labelled_means(tree, seed):
    rng = np.random.default_rng(seed)
    labelled, signal, basis = some_of(tree.size, rng), rng.normal(size=tree.size), atoms(tree)
    expected, levels = np.zeros(tree.size), np.append([1], tree.cuts().level)
    expected[0] = np.sqrt(tree.size) * signal[labelled].mean()
    for level, _, parts in folders(tree):
        if all(np.isin(part, labelled).any() for part in parts):
            expected[0] *= level > 1
            for part in parts:
                mean = signal[np.intersect1d(part, labelled)].mean()
                expected += (levels == level) * basis[:, part].sum(axis=1) * mean
    found = estimate_coefficients(HaarBasis.of(tree), labelled, signal[labelled, None])
    np.testing.assert_allclose(found[:, 0], expected, atol=1e-10)


@given(trees(), seeds)
def test_the_tree_kernel_is_a_function_of_the_tree_metric(tree, seed):
    anchors = some_of(tree.size, np.random.default_rng(seed))
    kernel = TreeKernel.of([tree, tree], anchors)
    expected = similarity(np.maximum(metric(tree), 1 / tree.size))[:, anchors]
    np.testing.assert_allclose(kernel.gram(), expected[anchors], atol=1e-4)
    np.testing.assert_allclose(kernel.extend(np.eye(len(anchors))), expected, atol=1e-6)


@given(trees(), seeds)
def test_an_anchors_own_folder_is_the_largest_without_another(tree, seed):
    anchors = some_of(tree.size, np.random.default_rng(seed))
    holders = [*(leaves for _, leaves, _ in folders(tree)), *np.arange(tree.size)[:, None]]
    expected = [max(len(each) for each in holders if set(each) & set(anchors) == {anchor}) for anchor in anchors]
    assert Ancestry.of(anchors, tree).own_folder_sizes().tolist() == expected


@given(seeds)
def test_empty_folders_in_a_binary_tree(seed):
    rng = np.random.default_rng(seed)
    tree, anchors = two_means_tree(rng.random((30, 2)), rng), rng.permutation(30)[:4]
    empty = [part for _, _, parts in folders(tree) for part in parts if not np.isin(part, anchors).any()]
    expected = [max((len(each) for each in empty if vertex in each), default=1) for vertex in range(30)]
    assert Ancestry.of(anchors, tree).empty_folder_sizes().tolist() == expected


def test_leave_one_out_equals_fitting_without_each_target():
    rng = np.random.default_rng(0)
    features, targets = rng.normal(size=(7, 4)), rng.normal(size=(7, 2))
    matrix = features @ features.T + 0.1 * np.eye(7)
    for left_out, found in enumerate(regress(matrix[None], targets)[2][0]):
        rest = np.arange(7) != left_out
        [weights], [offset], _ = regress(matrix[None, rest][..., rest], targets[rest])
        np.testing.assert_allclose(matrix[rest][:, rest] @ weights + offset, targets[rest])
        np.testing.assert_allclose(found, targets[left_out] - matrix[left_out, rest] @ weights - offset)


@both_methods
def test_scores_are_shares_and_keep_even_a_wrong_label(method):
    graph, truth = rings(300, np.random.default_rng(0))
    labels = np.where(np.arange(300) < 60, truth, -1)
    labels[0] = 2
    scores = run(graph, labels, method)
    assert scores.min() >= 0
    np.testing.assert_allclose(scores.sum(axis=1), 1)
    np.testing.assert_array_equal(scores[:60], np.eye(3)[labels[:60]])


@both_methods
def test_a_column_ignores_its_neighbours_their_classes_and_the_threads(method):
    graph, truth = rings(300, np.random.default_rng(0))
    labels = np.where(np.arange(300) < 12, truth, -1)
    table = np.c_[np.where(labels < 0, -1, labels % 2 * 2 + 1), np.where(labels < 0, -1, 2 * labels)]
    with use_threads(2):
        alone, together = run(graph, labels, method), run(graph, table, method)[:, 1]
    np.testing.assert_array_equal(together[:, ::2], alone)
    assert not together[:, 1::2].any()


@both_methods
def test_a_component_without_a_label_is_left_missing_in_a_graph(method):
    scores = run(network([0, 1, 2, 4], [1, 2, 3, 5], 8), [0, -1, -1, 1, -1, -1, -1, 1], method)
    assert np.isnan(scores).all(axis=1).tolist() == [False] * 4 + [True] * 3 + [False]
    assert scores[[1, 7]].argmax(axis=1).tolist() == [0, 1]


@both_methods
@pytest.mark.parametrize("dimension", [2, 20])
def test_a_component_without_a_label_is_reached_through_the_coordinates(method, dimension):
    points = np.random.default_rng(0).normal(size=(120, dimension)) + np.repeat([0, 100, 130], 40)[:, None]
    labels = np.r_[[0] * 30, [-1] * 10, 1, [-1] * 79]
    assert run(cloud(points), labels, method).argmax(axis=1).tolist() == [0] * 40 + [1] * 80


@both_methods
def test_a_column_with_one_class_or_none(method):
    scores = run(cloud(np.arange(4)[:, None]), [[1, -1], [-1, -1], [-1, -1], [1, -1]], method)
    assert (scores[:, 0] == [0, 1]).all()
    assert np.isnan(scores[:, 1]).all()


@both_methods
@pytest.mark.parametrize(
    "points", [[[0], [1]], [[0], [1], [5]], np.ones((30, 2)), np.r_[np.arange(30), 1e30][:, None], np.eye(5) * 1e-30]
)
def test_degenerate_clouds_get_finite_scores(method, points):
    scores = run(cloud(points), [0, *[-1] * (len(points) - 2), 1], method)
    np.testing.assert_allclose(scores.sum(axis=1), 1)


@both_methods
def test_a_star_and_a_graph_without_edges(method):
    n = 5000
    labels = np.r_[-1, 0, 1, 1, 1, [-1] * (n - 5)]
    assert np.isfinite(run(network([0] * (n - 1), range(1, n), n), labels, method)).all()
    assert np.isnan(run(network([], [], n), labels, method)[:, 0]).sum() == n - 4


@both_methods
def test_the_users_own_tree_decides(method):
    rng = np.random.default_rng(0)
    graph, truth = cloud(rng.random((400, 2))), np.arange(400) % 4
    tree = Tree.from_levels(np.c_[truth // 2, truth][graph.order])
    assert error(graph, truth, 2, method=method, forest=[tree]) == 0


def test_a_long_chain():
    n = 20_000
    graph = network(range(n - 1), range(1, n), n)
    truth = (np.arange(n) >= n // 2).astype(int)
    labels = np.where(np.arange(n) % 500 == 0, truth, -1)
    scores = run(graph, labels, forest=[Tree.from_linkage(chain_linkage(n), graph.order)])
    assert np.mean(scores.argmax(axis=1) != truth) < 0.05


def test_curved_classes_follow_the_graph():
    graph, truth = rings(1200, np.random.default_rng(0))
    assert error(graph, truth, 1) < 0.01
    assert error(Graph(graph.weights, graph.order), truth, 1) < 0.01


def test_noisy_clusters_follow_the_coordinates():
    rng = np.random.default_rng(0)
    truth = np.arange(1000) % 2
    graph = cloud(rng.normal(size=(1000, 200)) + 0.22 * truth[:, None])  # 6% are wrong at best
    assert error(graph, truth, 10) < 0.12 < error(Graph(graph.weights, graph.order), truth, 10)


def test_a_faint_direction_is_learned_from_the_labels():
    """Least squares on the ten coordinates, which knows that the border is straight, has about 10% wrong."""
    errors = []
    for seed in range(5):
        points = np.random.default_rng(seed).normal(size=(600, 10)) * np.geomspace(100, 0.01, 10)
        graph, truth = cloud(points), (points[:, -1] > 0).astype(int)
        errors.append(error(graph, truth, 40))
    assert errors[0] < 0.12
    assert np.mean(errors) < 0.13
    assert error(Graph(graph.weights, graph.order), truth, 40) > 0.4


def test_one_label_each_does_not_make_unequal_clusters_equal():
    truth = np.repeat([0, 1, 2], [900, 100, 40])
    points = np.random.default_rng(0).normal(size=(1040, 3)) + 6.5 * np.eye(3)[truth] * (truth > 0)[:, None]
    assert error(cloud(points), truth, 1) < 0.02


def test_communities_of_a_sparse_network():
    rng = np.random.default_rng(0)
    truth = np.arange(900) % 3
    edges = sp.coo_array(np.triu(rng.random((900, 900)) < np.where(truth[:, None] == truth, 0.03, 0.003), 1))
    assert error(network(edges.row, edges.col, 900), truth, 3) < 0.05


def test_labels_beyond_the_anchors_count_too():
    points = np.random.default_rng(0).random((8000, 2))
    graph, truth = cloud(points), (points * 12).astype(int).sum(axis=1) % 2
    assert error(graph, truth, 2 * MOST_ANCHORS) < 0.7 * error(graph, truth, MOST_ANCHORS // 2)
