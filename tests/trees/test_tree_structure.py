import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import linkage
from tree_support import chain_linkage, folder_sets, folders, metric, seeds, trees

from tightframe_cli.errors import InputError
from tightframe_cli.trees.runs import run_lengths
from tightframe_cli.trees.tree import Source, Tree


@given(st.lists(st.integers(1, 5), max_size=70), st.integers(1, 5))
def test_run_lengths_match_a_walk(values, least):
    first = np.arange(len(values) + 1)
    expected = [next(k for k, value in enumerate([*values[i:], 0]) if value < least) for i in first]
    assert run_lengths(np.array(values, np.uint8), first, np.full(len(first), least)).tolist() == expected


@given(trees())
def test_the_tree_metric_is_the_ultrametric_of_the_smallest_common_folder(tree):
    d = np.array([[tree.distance(x, y) for y in range(tree.size)] for x in range(tree.size)])
    np.testing.assert_allclose(d, metric(tree))
    assert ((d > 0) != np.eye(tree.size)).all()
    assert (d[:, None, :] <= np.maximum(d[:, :, None], d[None])).all()


@given(trees(least=2))
def test_balance_is_the_range_of_the_subfolders_shares(tree):
    shares = [len(part) / len(leaves) for _, leaves, parts in folders(tree) for part in parts]
    assert tree.balance == pytest.approx((min(shares), max(shares)))


def test_a_code_names_a_folder_within_its_parent():
    tree = Tree.from_levels(np.array([[7, 1], [9, 1], [7, 1], [7, 2], [9, 2], [9, 2]]))
    assert folder_sets(tree) == set(map(frozenset, [range(6), (0, 2, 3), (1, 4, 5), (0, 2), (4, 5)]))
    assert tree.depth == 4


def test_nested_columns_may_come_finest_first():
    codes = np.arange(24)[:, None] // [12, 4, 2]
    assert folder_sets(Tree.from_levels(codes[:, ::-1])) == folder_sets(Tree.from_levels(codes))


@given(st.integers(2, 40), st.sampled_from(["single", "ward"]), seeds)
def test_a_linkage_keeps_its_clusters_under_renumbering(n, method, seed):
    rng = np.random.default_rng(seed)
    matrix, order = linkage(rng.random((n, 2)), method), rng.permutation(n)
    clusters = [frozenset([vertex]) for vertex in np.argsort(order).tolist()]
    for one, other in matrix[:, :2].astype(int):
        clusters.append(clusters[one] | clusters[other])
    assert folder_sets(Tree.from_linkage(matrix, order)) == set(clusters[n:])


@pytest.mark.parametrize(
    ("row", "column", "value", "message"),
    [
        (1, 0, 6, "row 2 .* does not exist"),
        (1, 1, -1, "does not exist"),
        (1, 1, 2.5, "does not exist"),
        (2, 0, np.nan, "row 3"),
        (2, 1, 1, "cluster 1 more than once"),
        (3, 3, 9, "row 4 .* miscounts"),
    ],
)
def test_a_bad_linkage_is_refused(row, column, value, message):
    matrix = chain_linkage(5)
    matrix[row, column] = value
    with pytest.raises(InputError, match=message):
        Tree.from_linkage(matrix, np.arange(5))


def test_a_linkage_of_other_points_is_refused():
    with pytest.raises(InputError, match=r"\(5, 4\), not \(4, 4\)"):
        Tree.from_linkage(chain_linkage(5), np.arange(6))


@given(trees())
def test_a_stored_tree_is_small_and_comes_back(tree):
    again = Tree.checked(tree.leaves, tree.levels, np.uint8(1))
    assert tree.leaves.nbytes + tree.levels.nbytes == 5 * tree.size - 1
    assert (folder_sets(again), again.source) == (folder_sets(tree), Source.GRAPH)


@pytest.mark.parametrize(
    "damage", [{"leaves": [0, 0, 1]}, {"leaves": [0, 1, 3]}, {"levels": [1]}, {"levels": [0, 1]}, {"source": 9}]
)
def test_a_damaged_tree_is_refused(damage):
    stored = {"leaves": [2, 0, 1], "levels": [1, 2], "source": 0} | damage
    with pytest.raises(InputError, match="damaged"):
        Tree.checked(**{name: np.array(value) for name, value in stored.items()})
