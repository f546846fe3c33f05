"""Inputs that could be taken for something else: nothing is paired, picked or dropped by luck."""

import io
import logging
import struct
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
from file_support import NAN, geometry, load, refusal, save, save_hdf5, store
from numpy.testing import assert_array_equal
from scipy import sparse
from threadpoolctl import threadpool_info

from tightframe_cli.execution import parallel, resources
from tightframe_cli.io.readers import market, text

RNG = np.random.default_rng(0)
POINTS = RNG.random((150, 2)) * 100
NOISY = 10 + POINTS[:, 0] / 20 + RNG.normal(size=150) / 2


@pytest.fixture
def summary(caplog):
    caplog.set_level(logging.INFO)
    return caplog


def save_table(name, header, *columns):
    pd.DataFrame(dict(zip(header.split(","), columns, strict=True))).to_csv(name, index=False)
    return name


def test_the_id_option_refuses_a_frame_that_was_built_without_ids(tool):
    np.save("p.npy", POINTS)
    save_table("v.csv", "site,v", [f"s{n}" for n in range(150)], NOISY)
    tool("build-graph", "p.npy", "-o", "graph.h5")
    assert "must be built with it" in tool.refuses("denoise", "graph.h5", "v.csv", "--id", "site")


def test_ids_are_found_by_what_they_hold():
    save("p.csv", "code,town,x,y\n1,Oslo,0,0\n2,Bern,1,0\n3,Gent,0,1\n")
    found = load("p.csv", save("v.csv", "v,where\n3.5,Gent\n1.5,Oslo\n2.5,Bern\n"))
    assert_array_equal(found.cells.ravel(), [1.5, 2.5, 3.5])


@pytest.mark.parametrize(
    ("points", "values", "cause"),
    [
        ("source,target\n098,099\n099,100\n", "id,v\n98,1\n99,2\n100,3\n", "'98' where the other writes '098'"),
        ("source,target\nOslo,Bern\nBern,Gent\n", "id,v\nOSLO,1\nBern,2\nGent,3\n", "'OSLO' where the other writes"),
        ("source,target\n0,1\n1,2\n", "id,v\n1,1\n2,2\n3,3\n", "ids 1 to 3, and the other input 0 to 2"),
        ("id,x,y\n1,0,0\n2,0,1\n3,1,0\n", "id,v\n0,1\n1,2\n2,3\n", "ids 0 to 2, and the other input 1 to 3"),
        ("id,x,y\n1,0,0\n2,0,1\n3,1,0\n", "id,v\n1.0,1\n2.0,2\n3.0,3\n", "'1.0' where the other writes '1'"),
    ],
)
def test_ids_that_nearly_match_are_shown_in_both_spellings(points, values, cause):
    assert cause in refusal(load, save("p.csv", points), save("v.csv", values))


@pytest.mark.parametrize("header", ["Easting,Northing,lead", "x,y,z", "UMAP1,UMAP2,score"])
def test_the_value_is_no_coordinate(header):
    save_table("s.csv", header, *POINTS.T, NOISY)
    found = load("s.csv", f"s.csv::{header.split(',')[2]}")
    assert_array_equal(found.geometry.points, POINTS)
    assert found.geometry.axes == tuple(header.split(",")[:2])


def test_points_cannot_denoise_their_own_coordinates(tool):
    save_table("s.csv", "x,y,z", *POINTS.T, NOISY)
    assert "the points' own coordinates" in tool.refuses("denoise", "s.csv", "s.csv")
    assert "a value is also a coordinate" in tool("denoise", "s.csv::x,y,z", "s.csv::z").stderr


def test_only_whole_names_give_roles(summary):
    counts = RNG.permutation(150)
    save_table("s.csv", "x,y,long_wave,lat_heat,ID1,ID2,NO", *POINTS.T, NOISY, NOISY, counts, counts % 3, counts)
    found = load("s.csv", "s.csv")
    assert (found.geometry.axes, found.geometry.lonlat) == (("x", "y"), False)
    assert (found.names, found.ids) == (["long_wave", "lat_heat", "ID1", "ID2", "NO"], None)
    geometry(save_table("t.csv", "area,note,income", POINTS[:, 0], ["fine"] * 150, NOISY))
    assert "Coordinates: area, income; not: note (t.csv)" in summary.text
    assert "WKT" in refusal(geometry, save("u.csv", 'area,shape\n1.5,"POLYGON ((0 0, 1 0, 0 1))"\n2,POINT (1 1)\n'))


def test_visium_positions_with_and_without_a_header():
    rows = "".join(f"{'ACGT'[n] * 16}-1,1,{n},{2 * n},{100 + n},{200 + n}\n" for n in range(4))
    for header in ("", "barcode,in_tissue,array_row,array_col,pxl_row_in_fullres,pxl_col_in_fullres\n"):
        found = geometry(save("positions.csv", header + rows))
        assert (found.rows.ids[1], list(found.points[1])) == ("C" * 16 + "-1", [201, 101])


@pytest.mark.parametrize("code", [-999.9999, 9999.9, -99.9, -32768, 1e20, -1e20, -3.4e38, -9999])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_fill_code_far_from_the_values_is_missing(code, dtype, caplog):
    values = np.array([[4.5, code], [code, code], [10, code]], dtype)
    np.save("v.npy", values)
    assert_array_equal(load(3, "v.npy").cells, [[4.5, NAN], [NAN, NAN], [10, NAN]])
    assert "4 value(s) of" in caplog.text
    assert_array_equal(load(3, "v.npy", keep=caplog.text.split()[-1]).cells, values)


def test_a_usual_code_among_like_values_is_data(caplog):
    values = np.array([[-99.9, 9999], [-80, 12_000], [20, 100]])
    np.save("v.npy", values)
    assert_array_equal(load(3, "v.npy").cells, values)
    assert not caplog.records


def test_two_bare_tables_are_never_both_turned():
    save("e.txt", "".join(f"{n} {n + 1}\n" for n in range(20)))
    assert "--as edges" in refusal(load, "e.txt", save("l.txt", "0 1\n7 0\n12 1\n"), "labels")


def test_vertices_whose_names_start_with_a_hash():
    edges = "# a network\n#rain ann\n#rain bob\nann bob\nbob #sun\n#sun cy\n"
    assert geometry(save("e.edgelist", edges)).adjacency.nnz == 5
    save("e.edgelist", "#rain ann\nann bob\nbob cy\n")
    assert load("e.edgelist", save("v.csv", "node,v\n#rain,1\nann,2\nbob,3\ncy,4\n")).geometry.adjacency.nnz == 3


def test_the_class_na_is_counted_and_can_be_kept(summary):
    save("l.csv", "id,region\na,EU\nb,NA\nc,AS\nd,NA\ne,\n")
    assert list(load(5, "l.csv", "labels").cells.ravel()) == ["EU", "", "AS", "", ""]
    assert "2 row(s) with NA; if that is a class, give --keep NA" in summary.text
    assert list(load(5, "l.csv", "labels", keep="NA").cells.ravel()) == ["EU", "NA", "AS", "NA", ""]


def test_class_scores_have_names_in_a_table():
    scores, given = np.array([[[1.0, 0]], [[0.25, 0.75]], [[0, 1]]]), np.array([[True], [False], [True]])
    store("r.csv", [0, 1, 1], names=["tree"], classes=np.array(["elm", "oak"], object), scores=scores, labelled=given)
    assert (
        Path("r.csv").read_text().startswith("tree,labelled,tree_score_elm,tree_score_oak\nelm,1,1.0,0.0\noak,0,0.25,")
    )
    assert load(None, "r.csv", "estimate").cells.tolist() == [["elm"], ["oak"], ["oak"]]


def test_a_first_row_is_not_lost_as_units(caplog):
    save("v.csv", "town,lead\nOslo,bdl\nBern,2.5\nGent,3\n")
    assert "(Oslo), column lead: 'bdl'" in refusal(
        load, save("p.csv", "id,x,y\nOslo,0,0\nBern,0,1\nGent,1,0\n"), "v.csv"
    )
    load(None, "v.csv")
    assert "(Oslo, bdl) is taken for units" in caplog.text


def test_swapped_inputs_are_pointed_out(caplog):
    load(save_table("v.csv", "t1,t2", NOISY, NOISY), save_table("p.csv", "lon,lat", *POINTS.T))
    load(save_hdf5("v.h5", values=NOISY), save_hdf5("p.h5", points=POINTS))
    assert caplog.text.count("GEOMETRY comes before VALUES") == 2


def test_transpose_beside_an_edge_list():
    save("e.edges", "0 1\n1 2\n")
    np.save("v.npy", np.arange(9.0).reshape(3, 3))
    assert_array_equal(load("e.edges", "v.npy", transpose=True).cells[0], [0, 3, 6])
    assert "no effect" in refusal(load, "e.edges", save("v.csv", "v\n1\n2\n3\n"), transpose=True)


def test_a_legacy_encoding_is_named(summary):
    load(2, save("v.csv", "town,v\nŁódź,1\nGdańsk,2\n", "cp1250"))
    assert "read as Windows-1252; if its names look wrong, give --encoding" in summary.text


def test_digits_are_not_lost(monkeypatch):
    monkeypatch.setattr(text, "EXACT_BYTES", 0)
    assert load(2, save("v.csv", f"v\n{1e-17:.20f}\n2.5\n")).cells[0, 0] == 1e-17
    banner = "%%MatrixMarket matrix array {} general\n% made by hand\n2 1\n"
    assert_array_equal(load(2, save("a.mtx", banner.format("real") + "1.5D+01\n2\n")).cells.ravel(), [15, 2])
    assert_array_equal(load(2, save("b.mtx", banner.format("integer") + "1.5\n2\n")).cells.ravel(), [1.5, 2])
    assert "',' among its numbers" in refusal(load, 2, save("c.mtx", banner.format("real") + "1,5\n2\n"))


def test_matrix_market_is_read_with_the_threads_that_are_allowed(monkeypatch):
    def counting(*arguments, **options):
        used.extend(pool["num_threads"] for pool in threadpool_info() if pool["internal_api"] == "scipy_mmio")
        return scipy.io.mmread(*arguments, **options)

    used = []
    monkeypatch.setattr(market, "mmread", counting)
    monkeypatch.setattr(parallel, "thread_count", lambda: 1)
    scipy.io.mmwrite("w.mtx", sparse.eye_array(3, k=1))
    geometry("w.mtx")
    assert used == [1]


@pytest.mark.parametrize(
    ("content", "selector"),
    [
        ("#STN LAT LON WSPD\n#name deg deg m/s\na 2.5 1.5 7\nb 4.5 3.5 8\n", "LON,LAT"),
        ("Core samples\n3\nEast\nNorth\nGold grade\n1.5 2.5 7\n3.5 4.5 8\n", "East,North"),
        ("2\n1.5 2.5 7\n3.5 4.5 8\n", "1-2"),
    ],
    ids=["two rows of hashes", "GeoEAS", "a count of points"],
)
def test_other_things_above_a_table(content, selector):
    assert_array_equal(geometry(f"{save('t.dat', content)}::{selector}").points, [[1.5, 2.5], [3.5, 4.5]])


def test_text_that_is_not_read_is_called_what_it_is():
    assert "GeoDa's list of distances" in refusal(geometry, save("w.gwt", "0 3 towns ID\n1 2 0.5\n2 3 0.7\n"))
    aligned = "No  Height Name\n--- ------ --------\n001    336 Aach\n002    216 Bad Tölz\n"
    assert "fixed-width" in refusal(geometry, save("list.txt", aligned))


def test_a_matlab_object_does_not_hide_the_other_variables():
    def element(kind, data):
        return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)

    scipy.io.savemat(inner := io.BytesIO(), {"n": np.ones((1, 1), "u4")})
    scipy.io.savemat("d.mat", {"P": POINTS})
    texts = b"".join(element(1, name) for name in (b"towns", b"MCOS", b"string"))
    opaque = element(14, element(6, struct.pack("<II", 17, 0)) + texts + inner.getvalue()[128:])
    save("d.mat", Path("d.mat").read_bytes() + opaque)
    assert_array_equal(geometry("d.mat").points, POINTS)
    assert "is a MATLAB object" in refusal(geometry, "d.mat::towns")


def test_stations_without_coordinates_are_left_out_unless_a_value_needs_them(caplog):
    save("p.csv", "id,x,y\na,0,0\nb,,\nc,1,0\nd,0,1\ne,-9999,-9999\n")
    found = load("p.csv", save("v.csv", "id,v\nd,4\nc,3\nb,\na,1\n"))
    assert (found.ids, found.cells.ravel().tolist()) == (["a", "c", "d"], [1, 3, 4])
    assert "left out 2 row(s) without coordinates: b, e" in caplog.text
    assert "values for b, whose coordinate is missing" in refusal(load, "p.csv", save("v.csv", "id,v\na,1\nb,2\n"))


def test_one_long_id_does_not_widen_the_others():
    ids = ["x" * 10_000, *map(str, range(5_000))]
    assert Path(store("r.h5", np.zeros(len(ids)), ids)).stat().st_size < 2**19
    assert load(None, "r.h5", "estimate").ids == ids
    store("c.h5", [[0, 1], [1, 1], [-1, 1]], classes=np.array(["x" * 300, "y"], object), width=1)
    with h5py.File("c.h5") as file:
        assert file["estimate"].asstr()[...].tolist() == [["x" * 300, "y"], ["y", "y"], ["", "y"]]


def test_a_wide_table_of_short_cells_is_refused_before_it_fills_the_memory(monkeypatch):
    save("v.csv", ("0,1," * 499 + "0,1\n") * 1000)
    monkeypatch.setattr(resources, "usable_memory", lambda: 10 * Path("v.csv").stat().st_size)
    monkeypatch.setattr(pd, "read_csv", None)
    assert "of memory" in refusal(load, 1000, "v.csv")
