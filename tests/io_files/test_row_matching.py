"""Joining values to points by id, and to the vertices of edge lists."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from file_support import NAN, geometry, load, refusal, save, save_hdf5, texts
from numpy.testing import assert_array_equal
from scipy.cluster.hierarchy import linkage

from tightframe_cli.geometry import Rows
from tightframe_cli.io.inputs import read_tree
from tightframe_cli.io.options import InputOptions
from tightframe_cli.io.sources import open_source

POINTS = "id,x,y\n007,0,0\nNA,1,0\n7,0,1\n"


def edges_of(found):
    ids, adjacency = found.rows.ids, found.adjacency
    return sorted(zip(ids[adjacency.row], ids[adjacency.col], adjacency.data, strict=True))


def test_ids_stay_text_and_rows_are_joined_by_them():
    found = load(save("p.csv", POINTS), save("v.csv", "v,id\n3,7\n1,007\n2,NA\n"))
    assert found.ids == ["007", "NA", "7"]
    assert_array_equal(found.cells.ravel(), [1, 2, 3])
    assert_array_equal(found.positions, [0, 1, 2])


def test_a_point_without_a_row_is_not_observed(caplog):
    assert_array_equal(load(save("p.csv", POINTS), save("v.csv", "id,v\n7,3\n007,1\n")).cells.ravel(), [1, NAN, 3])
    assert "lacks 1 id(s), which count as not observed: NA" in caplog.text
    assert list(load("p.csv", save("l.csv", "id,label\n7,b\n007,a\n"), "labels").cells.ravel()) == ["a", "", "b"]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ("id,v\n007,1\nNA,2\n07,3\n", "1 id(s) that the other input lacks: 07"),
        ("id,v\n007,1\n7,2\n7,3\n", "repeats the id(s) 7"),
        ("id,v\n007,1\n,2\n7,3\n", "row 2 has no id"),
        ("v\n1\n2\n", "has 2 rows, but the other input has 3"),
    ],
)
def test_rows_that_do_not_match_are_named(values, cause):
    assert cause in refusal(load, save("p.csv", POINTS), save("v.csv", values))


def test_the_column_that_both_files_have_is_the_id():
    save("p.csv", "id,station,x,y\n1,30,0,0\n2,10,1,0\n3,20,0,1\n")
    assert_array_equal(load("p.csv", save("a.csv", "id,v\n3,3.5\n1,1.5\n2,2.5\n")).cells.ravel(), [1.5, 2.5, 3.5])
    save("b.csv", "id,station,v\n1,10,2.5\n2,20,3.5\n3,30,1.5\n")
    assert_array_equal(load("p.csv", "b.csv").cells.ravel(), [1.5, 2.5, 3.5])


@pytest.mark.parametrize(("points", "values"), [("p.csv", "v.csv"), ("p.csv::lon,lat", "v.csv::t*")])
def test_whole_numbers_that_both_files_start_with_are_ids_under_any_name(points, values):
    codes = [7110, 7130, 7020, 7005, 7117, 7207]
    save("p.csv", "wmo,lon,lat\n" + "".join(f"{code},{n}.5,48.5\n" for n, code in enumerate(codes)))
    save("v.csv", "wmo,t\n" + "".join(f"{code},{codes.index(code)}.25\n" for code in sorted(codes)))
    found = load(points, values)
    assert (found.ids, found.names) == (list(map(str, codes)), ["t"])
    assert_array_equal(found.cells[:, 0], np.arange(6) + 0.25)
    save("q.csv", "lon,lat\n" + "".join(f"{n}.5,48.5\n" for n in range(6)))
    assert load("q.csv", "v.csv").names == ["wmo", "t"]
    save("q.csv", "wmo\n" + "".join(f"{code}\n" for code in sorted(codes)))
    assert_array_equal(load("q.csv", "v.csv::t").geometry.points[:, 0], sorted(codes))  # a lone column is a coordinate


def test_row_numbers_give_way_to_real_ids():
    pd.DataFrame({"place": ["a", "b", "c"], "x": [0, 1, 0], "y": [0, 0, 1]}).to_csv("p.csv")
    pd.DataFrame({"place": ["c", "a", "b"], "v": [3, 1, 2]}).to_csv("v.csv")
    pd.DataFrame({"v": [1, 2, 3]}).to_csv("w.csv")
    for values in ("v.csv", "w.csv"):
        found = load("p.csv", values)
        assert found.ids == ["a", "b", "c"]
        assert_array_equal(found.cells.ravel(), [1, 2, 3])


def test_row_numbers_that_may_be_the_ids_are_asked_about():
    save("p.csv", "station,x,y\n2,0,0\n3,1,0\n1,0,1\n")
    assert "may be row numbers or the ids" in refusal(load, "p.csv", save("v.csv", '"","v"\n"1",5\n"2",6\n"3",7\n'))


def test_the_id_option_must_name_a_column():
    save("p.csv", POINTS)
    assert "no column 'code' for --id" in refusal(load, "p.csv", save("v.csv", "id,v\n007,1\n"), id="code")
    assert "no column 'code' for --id" in refusal(geometry, "p.csv", id="code")
    assert "w.csv has no ids" in refusal(load, "p.csv", save("w.csv", "v\n1\n2\n3\n"), id="id")
    assert load("p.csv", "w.csv").ids == ["007", "NA", "7"]


def test_ids_beside_arrays():
    save_hdf5("p.h5", points=np.eye(3)[:, :2], ids=[b"a", b"b", b"c"])
    np.savez("v.npz", values=[3.0, 1, 2], ids=["c", "a", "b"], code=[2**60 + 1, 5, 6])
    assert_array_equal(load("p.h5", "v.npz").cells.ravel(), [1, 2, 3])
    assert load(None, "v.npz", id="code").ids == [str(2**60 + 1), "5", "6"]


WEIGHTED = [("a", "b", 2.0), ("b", "c", 0.5), ("c", "d", 1.0)]


@pytest.mark.parametrize(
    "text",
    [
        "a\tb\t2\nb\tc\t0.5\nc\td\t1\n",
        "source,target,weight\nc,d,1\na,b,2\nb,c,0.5\n",
        "Weight;To;From\n2;b;a\n0,5;c;b\n1;d;c\n",
        "# a graph\n# FromNodeId ToNodeId Weight\na b 2\n\nb c 0.5\nc d 1\n",
        "% sym weighted\n% 3 4 4\na b 2\nb c 0.5\nc d 1\n",
        "a b {'weight': 2, 'kind': 'road'}\nb c {'km': 7, 'weight': np.float64(0.5)}\nc d {}\n",
        ",source,target,weight,type\n0,a,b,2,x\n1,b,c,0.5,x\n2,c,d,1,y\n",
    ],
)
def test_edge_lists_as_they_are_saved(text):
    assert edges_of(geometry(save("e.txt", text), as_="edges")) == WEIGHTED


@pytest.mark.parametrize("header", ["", "source target\n", "gene1 gene2\n", "node_a node_b\n"])
def test_the_first_edge_is_told_from_a_header(header):
    found = geometry(save("e.txt", header + "x y\na b\nb c\n"), as_="edges")
    assert edges_of(found) == [("a", "b", 1), ("b", "c", 1), ("x", "y", 1)]


@pytest.mark.parametrize("write", [nx.write_edgelist, nx.write_weighted_edgelist])
def test_networkx_with_an_isolated_vertex(write):
    graph = nx.Graph()
    graph.add_weighted_edges_from(WEIGHTED)
    write(graph, "e.txt")
    found = load("e.txt", save("v.csv", "node,v\nd,4\nalone,9\nb,2\na,1\nc,3\n"), as_="edges", id="node")
    assert edges_of(found.geometry) == WEIGHTED
    assert found.ids == ["d", "alone", "b", "a", "c"]
    assert_array_equal(found.cells[found.positions, 0], [1, 2, 3, 4])


def test_a_vertex_without_a_value_is_added_to_the_rows():
    found = load(save("e.csv", "source,target\n10,9\n9,007\n"), save("v.txt", "10 1.5\n007 2.5\n"))
    assert found.ids == ["10", "007", "9"]
    assert list(found.geometry.rows.ids) == ["007", "9", "10"]
    assert_array_equal(found.cells[found.positions, 0], [2.5, NAN, 1.5])


@pytest.mark.parametrize(("edges", "positions"), [("0 1\n1 2\n", [0, 1, 2]), ("2 3\n3 4\n", [1, 2, 3])])
def test_vertices_as_row_numbers(edges, positions):
    np.save("v.npy", np.arange(4.0))
    assert_array_equal(load(save("e.txt", edges), "v.npy", as_="edges").positions, positions)


@pytest.mark.parametrize(
    ("edges", "cause"),
    [
        ("1 2\n2 3\n", "from 0 or from 1"),
        ("0 2\n2 4\n", "cannot be its row numbers"),
        ("a b\nb c\n", "has no ids to match"),
        ("0 1 2\n1 2 -1\n", "row 2: the weight is -1"),
        ("0,1,2\n1,2,\n", "row 2: the weight is missing"),
        ("0,1\n1,2\n2,3\n3,NA\n", "not row numbers (NA)"),
        ("0,1\n1,\n2,3\n", "row 2: an end of the edge is missing"),
        ("from,to,km\n0,1,5\n1,2,7\n", "e.txt::from,to,km if so"),
    ],
)
def test_edge_lists_that_are_refused(edges, cause):
    np.save("v.npy", np.arange(4.0))
    assert cause in refusal(load, save("e.txt", edges), "v.npy", as_="edges")


@pytest.mark.parametrize(
    ("edges", "cause"),
    [
        ("source,target,weight\na,b,#DIV/0!\nb,c,2\nc,d,3\n", "row 1, column weight: '#DIV/0!' is not a number"),
        ("source,target,weight\na,b,high\nb,c,2\nc,d,3\nd,e,3\ne,f,3\n", "row 1, column weight: 'high' is not"),
        ("a,b,high\nb,c,2\nc,d,3\n", "row 1, column 3: 'high' is not a number"),
        (",1\n1,2\n2,3\n", "row 1: an end of the edge is missing"),
    ],
)
def test_a_faulty_first_edge_is_not_skipped_as_names_or_units(edges, cause):
    assert cause in refusal(geometry, save("e.csv", edges), as_="edges")


@pytest.mark.parametrize("edges", ["0E+00,1E+00\n1E+00,2E+00\n", "0,1.0\n1,2.0\n"])
def test_vertices_spelled_as_floats(edges):
    assert edges_of(geometry(save("e.csv", edges), as_="edges")) == [("0", "1", 1), ("1", "2", 1)]


def test_an_edge_list_is_known_by_its_extension_in_any_case():
    assert edges_of(geometry(save("ROADS.EDGES", "0 1\n1 2\n"))) == [("0", "1", 1), ("1", "2", 1)]


def test_edges_as_arrays():
    pairs = np.array([[0, 1], [1, 2], [2, 3], [3, 0]])
    np.savetxt("e.txt", pairs)
    np.savez("e.npz", edge_index=pairs.T, row=pairs[:, 0], col=pairs[:, 1])
    for text in ("e.txt", "e.npz", "e.npz::row,col"):
        assert edges_of(geometry(text, as_="edges")) == [("0", "1", 1), ("1", "2", 1), ("2", "3", 1), ("3", "0", 1)]


def test_an_adjacency_table_with_names():
    pd.DataFrame([[2, 0, 0], [0, 3, 2], [3, 0, 0]], index=list("abc"), columns=list("bca")).to_csv("w.csv")
    assert edges_of(geometry("w.csv", as_="adjacency")) == [("a", "b", 2), ("b", "a", 2), ("b", "c", 3), ("c", "b", 3)]


def tree(text, rows):
    with open_source(text) as source:
        return read_tree(source, rows, InputOptions())


def test_a_tree_as_a_table():
    rows = Rows(4, texts("a", "b", "c", "d"))
    save("t.csv", "id,region,district\nd,south,3\nb,north,1\na,north,1\nc,north,2\n")
    assert_array_equal(tree("t.csv", rows), [[1, 1], [1, 1], [1, 2], [2, 3]])
    assert "no row for d" in refusal(tree, save("u.csv", "id,region\na,x\nb,x\nc,y\n"), rows)


def test_a_tree_as_a_linkage_matrix():
    merges = linkage(np.random.default_rng(0).normal(size=(9, 2)))
    np.save("t.npy", merges)
    np.savetxt("t.txt", merges)
    for name in ("t.npy", "t.txt"):
        assert_array_equal(tree(name, Rows(9)), merges)
    np.save("t.npy", merges + 1)
    assert "join each cluster once" in refusal(tree, "t.npy", Rows(9))
