import numpy as np
import pytest
from tree_support import cloud, folder_sets, network

from tightframe_cli.execution.parallel import use_threads
from tightframe_cli.trees.forest import random_forest
from tightframe_cli.trees.tree import Source, Tree

N = 3000
STEPS = np.arange(N - 1)
SHAPES = {
    "plane": lambda rng: cloud(rng.random((N, 2))),
    "100 dimensions": lambda rng: cloud(rng.normal(size=(500, 100))),
    "duplicates": lambda rng: cloud(rng.integers(3, size=(N, 2))),
    "one place": lambda rng: cloud(np.ones((300, 40))),
    "outlier": lambda rng: cloud(np.vstack([rng.random((500, 2)), [1e30, 0]])),
    "doubling gaps": lambda rng: cloud(2.0 ** np.arange(200)[:, None]),
    "islands": lambda rng: cloud(np.repeat(1000 * rng.random((100, 2)), 15, axis=0) + rng.random((1500, 2))),
    "star": lambda rng: network(0 * STEPS, STEPS + 1, N),
    "path": lambda rng: network(STEPS, STEPS + 1, N),
    "path, weights over 300 decades": lambda rng: network(STEPS, STEPS + 1, N, np.geomspace(1e-150, 1e150, N - 1)),
    "pairs": lambda rng: network(STEPS[::2], STEPS[::2] + 1, N),
    "no edges": lambda rng: network([], [], 50),
    **{f"{n} points": lambda rng, n=n: cloud(rng.random((n, 2))) for n in (1, 2, 3)},
}


@pytest.mark.parametrize("shape", SHAPES)
def test_trees_hold_every_vertex_and_are_shallow(shape):
    graph = SHAPES[shape](np.random.default_rng(0))
    for tree in random_forest(graph, 3, seed=0):
        assert Tree.checked(tree.leaves, tree.levels, tree.source).size == graph.size
        assert tree.depth <= 1 + 4 * np.log2(graph.size)
        if tree.source == Source.COORDINATES:
            assert tree.balance[0] >= 0.1


def test_every_third_tree_comes_from_the_coordinates():
    sources = [tree.source for tree in random_forest(cloud(np.arange(20)[:, None]), 6, seed=0)]
    assert sources == [Source.GRAPH, Source.GRAPH, Source.COORDINATES] * 2


def test_components_and_clusters_are_folders():
    rng = np.random.default_rng(0)
    graph = cloud(rng.normal(size=(120, 4)) + np.repeat([0, 50, 900], 40)[:, None])  # too many dimensions for bridges
    group = graph.order // 40
    expected = {frozenset(np.flatnonzero(members).tolist()) for members in (group == 0, group == 1, group < 2)}
    for tree in random_forest(graph, 2, seed=0):
        assert expected <= folder_sets(tree)


def test_bridged_clumps_are_folders():
    graph = cloud(np.random.default_rng(0).normal(size=(120, 2)) + np.repeat([0, 50, 900], 40)[:, None])
    expected = {frozenset(np.flatnonzero(graph.order // 40 == group).tolist()) for group in range(3)}
    for tree in random_forest(graph, 2, seed=0):
        assert expected <= folder_sets(tree)


def test_trees_depend_on_the_seed_and_not_on_threads_or_count():
    graph = cloud(np.random.default_rng(0).random((300, 3)))
    alone = [folder_sets(tree) for tree in random_forest(graph, 3, seed=1)]
    with use_threads(3):
        assert [folder_sets(tree) for tree in random_forest(graph, 5, seed=1)[:3]] == alone
    assert alone[0] != alone[1]
    assert all(folder_sets(tree) not in alone for tree in random_forest(graph, 3, seed=2))
