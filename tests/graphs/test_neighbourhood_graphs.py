"""Each kind of graph against all pairs of distances, and geometry that breaks other tools."""

import numpy as np
import pytest
import scipy.sparse as sp
from beds import by_rows, graph_of, roll
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from tightframe_cli.errors import InputError
from tightframe_cli.graphs import bridges, scan
from tightframe_cli.graphs.build import build_graph
from tightframe_cli.graphs.graph import laplacian
from tightframe_cli.graphs.neighbours import nearest_neighbours
from tightframe_cli.options import GraphKind, GraphOptions

every_kind = pytest.mark.parametrize("kind", GraphKind)


def dense_weights(distances, kind, k):
    np.fill_diagonal(distances, np.inf)
    reach = np.sort(distances, axis=1)[:, k - 1]
    near, close = (distances <= reach[:, None]) | (distances <= reach), distances < reach.mean()
    weights = 0.5 ** ((distances / reach.mean()) ** 2)
    adaptive = np.exp(-(distances**2) / (2 * 0.6**2 * np.outer(reach, reach)))
    kinds = {"knn": near, "wknn": near * weights, "eps": close, "weps": close * weights, "cgk": weights}
    return (kinds | {"adaptive": near * adaptive})[kind]


@every_kind
@given(st.integers(12, 80), st.sampled_from([1, 2, 3, 40]), st.integers(1, 9), st.integers(0, 2**32))
def test_a_graph_is_as_defined(kind, n, dimension, k, seed):
    points = np.random.default_rng(seed).normal(size=(n, dimension))
    expected = dense_weights(cdist(points, points), kind, k)
    weights, parts = by_rows(graph_of(points, graph=kind, k=k)), sp.csgraph.connected_components(expected > 0)[1]
    if kind == "adaptive" and dimension <= 3:
        assert sp.csgraph.connected_components(weights > 0)[0] == 1
        weights[(parts[:, None] != parts) & (weights == bridges.WEIGHT)] = 0
    np.testing.assert_allclose(weights, expected, atol=1e-12)


def test_lines_are_joined_like_the_rails_of_a_ladder():
    line, depth = np.indices((7, 200)).reshape(2, -1)
    edges = sp.coo_array(by_rows(graph_of(np.c_[1000.0 * line, depth])))
    start, end = (ends[line[edges.row] != line[edges.col]] for ends in edges.coords)
    assert abs(depth[start] - depth[end]).max() < 20
    assert np.mean(abs(line[start] - line[end]) == 1) > 0.6
    assert len(set(zip(line[start], depth[start] // 20, strict=True))) == 7 * 10
    assert np.bincount(start).max() <= 6


@pytest.mark.parametrize("given", ["points", "a grid", "a network"])
def test_vertices_do_not_depend_on_the_order_of_the_rows(given):
    geometry = np.indices((40, 40)).reshape(2, -1).T if given == "a grid" else roll(1600)[0]
    shuffle = np.random.default_rng(0).permutation(1600)
    shuffled = geometry[shuffle]
    if given == "a network":
        geometry = sp.csr_array(by_rows(graph_of(geometry)))
        shuffled = geometry[shuffle][:, shuffle]
    np.testing.assert_array_equal(shuffle[graph_of(shuffled).order], graph_of(geometry).order)


@pytest.mark.parametrize("kind", ["wknn", "weps"])
def test_cosine_and_great_circle_distances(kind):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(80, 5)) * rng.uniform(0.1, 10, (80, 1))
    expected = dense_weights(cdist(vectors, vectors, "cosine"), kind, 7)
    np.testing.assert_allclose(by_rows(graph_of(vectors, graph=kind, metric="cosine")), expected, atol=1e-9)

    places = np.c_[(rng.uniform(160, 200, 80) + 180) % 360 - 180, rng.uniform(60, 85, 80)]  # across the date line
    lon, lat = np.radians(places.T)
    haversine = (
        np.sin((lat - lat[:, None]) / 2) ** 2 + np.outer(*[np.cos(lat)] * 2) * np.sin((lon - lon[:, None]) / 2) ** 2
    )
    kilometres = 2 * 6371.0088 * np.arcsin(np.sqrt(haversine))
    graph, options = build_graph(places, GraphOptions(graph=kind, metric="haversine"))
    np.testing.assert_allclose(by_rows(graph), dense_weights(kilometres, kind, 7), atol=1e-9)
    assert options.bandwidth == pytest.approx(np.sort(kilometres)[:, 6].mean() / np.sqrt(2 * np.log(2)))


@every_kind
def test_units_and_offsets_change_nothing(kind):
    points = np.round(roll(200)[0] * 16) / 16  # which float32 still holds near a million
    expected = by_rows(graph_of(points, graph=kind))
    for same in 1000 * points, 1e-9 * points, (points + 1e6).astype(np.float32):
        np.testing.assert_allclose(by_rows(graph_of(same, graph=kind)), expected, atol=1e-9)


@every_kind
@pytest.mark.parametrize("others", [0, 100])
def test_copies_of_a_point_are_joined_without_loops(kind, others):
    points = np.vstack([roll(100)[0][:others], np.tile(roll(100)[0][0], (20, 1))])
    graph, options = build_graph(points, GraphOptions(graph=kind))
    weights = by_rows(graph)
    assert np.isfinite(weights).all()
    assert not weights.diagonal().any()
    assert options.bandwidth is None or options.bandwidth > 0
    assert len(set(graph.components[graph.vertex_of_row[others:]])) == 1


def test_ties_on_a_grid_are_all_kept_whatever_the_row_order():
    grid = np.indices((12, 12)).reshape(2, -1).T * 0.1
    shuffle = np.random.default_rng(0).permutation(144)
    weights = by_rows(graph_of(grid, graph="knn", k=5))
    assert weights[6 * 12 + 6].sum() == 8
    np.testing.assert_array_equal(by_rows(graph_of(grid[shuffle], graph="knn", k=5)), weights[np.ix_(shuffle, shuffle)])


def test_k_is_lowered_only_if_the_user_did_not_set_it():
    assert build_graph(roll(4)[0], GraphOptions())[1].k == 3
    with pytest.raises(InputError, match="-k must be below"):
        graph_of(roll(4)[0], k=7)


def test_the_default_graph_serves_a_town_and_its_country():
    rng = np.random.default_rng(0)
    degrees = by_rows(graph_of(np.vstack([1e-4 * rng.random((300, 2)), rng.random((300, 2)) + 1]))).sum(axis=1)
    assert np.median(degrees[:300]) == pytest.approx(np.median(degrees[300:]), rel=0.1)


def test_an_adjacency_keeps_the_larger_weight_and_no_loops_or_zeros(caplog):
    caplog.set_level("INFO")
    rows, columns, weights = [0, 1, 0, 2, 2, 3], [1, 0, 1, 2, 1, 0], [1.0, 2.0, 5.0, 9.0, 3.0, 0.0]
    graph = graph_of(sp.coo_array((weights, (rows, columns)), shape=(4, 4)))
    np.testing.assert_array_equal(by_rows(graph), [[0, 5, 0, 0], [5, 0, 3, 0], [0, 3, 0, 0], [0, 0, 0, 0]])
    assert graph.components.max() == 1
    assert "1 loops dropped, 1 repeated edges merged, 2 edges made mutual" in caplog.text
    for kind in "unnorm", "norm":
        assert not laplacian(graph.weights, kind).toarray()[graph.vertex_of_row[3]].any()


def test_weights_that_underflow_are_no_edges():
    graph = graph_of(np.r_[np.arange(8), 1e6][:, None], graph="wknn", k=2, bandwidth=1.0)
    assert graph.weights.data.all()
    assert graph.components.max() == 1


def test_the_scan_is_exact_where_float32_cannot_tell_points_apart():
    rng = np.random.default_rng(0)
    points = 1e4 * rng.normal(size=(3, 30))[rng.integers(3, size=2500)] + 1e-3 * rng.normal(size=(2500, 30))
    points[100:] += rng.normal(size=(2400, 30)) * 1e3
    found = scan.Scan(points).nearest(np.arange(300), 6)[1]
    np.testing.assert_array_equal(found, cdist(points[:300], points).argsort(axis=1)[:, :6])


def test_a_long_search_announces_itself(monkeypatch, caplog):
    monkeypatch.setattr(scan, "LONG_SEARCH", 0)
    graph_of(np.random.default_rng(0).normal(size=(1500, 30)))
    assert "--neighbors approximate" in caplog.text


def test_approximate_neighbours_have_a_recall_of_99_percent(caplog):
    caplog.set_level("INFO")
    rng = np.random.default_rng(0)
    points = rng.normal(size=(12_000, 4)) @ rng.normal(size=(4, 30)) + 0.1 * rng.normal(size=(12_000, 30))
    exact, approximate = (nearest_neighbours(points, 10, search).distances for search in ("exact", "approximate"))
    assert "Neighbours: approximate" in caplog.text
    assert exact.multiply(approximate).nnz >= 0.99 * exact.nnz


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"graph": "knn", "bandwidth": 1.0}, "--bandwidth has no effect"),
        ({"graph": "eps", "epsilon": 1.0, "k": 3}, "-k has no effect"),
        ({"metric": "haversine"}, "two columns"),
        ({"epsilon": float("nan")}, "finite number"),
    ],
)
def test_options_that_cannot_apply_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        graph_of(roll(20)[0], **options)
