"""Results in each format, and reading them again."""

import csv
import json

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from file_support import NAN, load, refusal, save, save_hdf5, save_mesh, store, texts
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from plyfile import PlyData
from scipy import sparse

from tightframe_cli.fingerprints import column_digests, fingerprint
from tightframe_cli.geometry import Rows
from tightframe_cli.io import formulas
from tightframe_cli.io.inputs import open_columns
from tightframe_cli.io.model import ResultBlock, ResultHeader
from tightframe_cli.io.options import Format, InputOptions
from tightframe_cli.io.results import open_result, output_format, write_result
from tightframe_cli.io.sources import open_source

ESTIMATE = np.random.default_rng(0).normal(size=(4, 5)) * [1, 1e-9, 1e30, 1, 1]
ESTIMATE[1] = NAN
IDS = ["007", "NA", '=HYPERLINK("x")', "Köln, Dom"]
NAMES = ["T [°C]", "cost $", "@SUM(A1)", "2019", "-1"]
CODES = np.array([[0, 1, 1], [1, -1, 0], [-1, 0, 0], [0, 1, 1]])


@pytest.mark.parametrize("name", ["r.h5", "r.csv", "r.tsv", "r.npy"])
def test_a_result_reads_back_exactly(name):
    found = load(None, store(name, ESTIMATE, IDS, NAMES), "estimate")
    assert_array_equal(found.cells, ESTIMATE)
    assert (found.ids, found.names) == ((None, None) if name == "r.npy" else (IDS, NAMES))
    for estimate in (ESTIMATE, ESTIMATE[:, 0], ESTIMATE[::-1, 0][2:]):
        found = load(None, store(name, estimate), "estimate")
        assert found.columns.flat == (estimate.ndim == 1)
        assert_array_equal(found.cells.reshape(estimate.shape), estimate)


def test_other_tools_read_a_result():
    assert_array_equal(np.load(store("r.npy", ESTIMATE)), ESTIMATE)
    assert_array_equal(
        pd.read_csv(store("r.csv", ESTIMATE[:, 0]), float_precision="round_trip")["estimate"], ESTIMATE[:, 0]
    )
    with open(store("r.csv", ESTIMATE, IDS, NAMES), encoding="utf-8", newline="") as file:
        table = list(csv.reader(file))
    assert table[0] == ["id", "T [°C]", "cost $", "'@SUM(A1)", "2019", "-1"]
    assert [row[0] for row in table[1:]] == ["007", "NA", '\'=HYPERLINK("x")', "Köln, Dom"]


@given(st.text("'=+-@\t1.ea", max_size=5))
def test_a_defused_cell_is_no_formula_and_is_restored(text):
    cell = formulas.defuse(text)
    assert formulas.restore(cell) == text
    if cell.startswith(("=", "+", "-", "@", "\t")):
        float(cell)


@pytest.mark.parametrize("name", ["r.h5", "r.csv"])
@pytest.mark.parametrize("classes", [texts("+", "a longer name"), np.array([-1.0, 0])], ids=["text", "numbers"])
@pytest.mark.parametrize("codes", [CODES, CODES[:, 0]], ids=["many", "one"])
def test_classes_read_back(name, classes, codes):
    labelled = codes.reshape(4, -1) == 1
    store(name, codes, IDS, classes=classes, labelled=labelled)
    with open_source(name) as source, open_columns(source, "estimate", InputOptions(), None) as columns:
        assert_array_equal(columns.classes, classes)
        assert_array_equal(columns.read(slice(0, 3)), codes.reshape(4, -1))
        assert_array_equal(columns.labelled(slice(0, 3)), labelled)


@pytest.mark.parametrize("flat", [False, True])
def test_an_hdf5_result_has_the_shape_of_the_input_and_gives_its_blocks_back(flat):
    rng, count = np.random.default_rng(0), 1 if flat else 5
    shapes = {"sigma": (count,), "scores": (4, count, 3), "coefficients": (6, 4, count), "values": (4, count)}
    arrays = {name: rng.normal(size=shape) for name, shape in shapes.items()}
    store("r.h5", ESTIMATE[:, 0] if flat else ESTIMATE, IDS, **arrays)
    with h5py.File("r.h5") as file:
        assert (file.attrs["format"], file.attrs["format-version"]) == ("tightframe-result", 1)
        assert file["scores"].shape == ((4, 3) if flat else (4, 5, 3))
        assert file["coefficients"].shape == ((6, 4) if flat else (6, 4, 5))
        assert all(dataset.fletcher32 for dataset in file.values())
    with open_source("r.h5") as source, open_result(source) as (header, read):
        assert (header.count, header.flat, header.options, list(header.rows.ids)) == (count, flat, {"k": 7}, IDS)
        for name, array in arrays.items():
            assert_array_equal(getattr(read(slice(0, count)), name), array)
        assert read(slice(0, 1), ["sigma"]).coefficients is None
    assert_array_equal(load(4, "r.h5").cells, arrays["values"])
    assert_array_equal(load(4, "r.h5::estimate").cells, ESTIMATE[:, :count])


def test_the_fingerprint_follows_the_input_and_not_the_blocks():
    def printed(values, width, **options):
        with h5py.File(store("r.h5", values, width=width, digests=column_digests(values), options=options)) as file:
            return file.attrs["fingerprint"]

    assert printed(ESTIMATE, 2, k=7) == printed(ESTIMATE, 3, k=7, shard="0/1")
    assert len({printed(ESTIMATE, 2, k=7), printed(ESTIMATE, 2, k=8), printed(ESTIMATE * 2, 2, k=7)}) == 3
    assert_array_equal(column_digests(ESTIMATE)[2:], column_digests(np.asfortranarray(ESTIMATE[:, 2:])))
    parts = [
        ("ab", "c"),
        ("a", "bc"),
        (None,),
        ("null",),
        (np.zeros(2),),
        (np.zeros((2, 1)),),
        (texts("a"),),
        ({"a": 1},),
    ]
    assert len({fingerprint(*part) for part in parts}) == len(parts)


def test_the_format_follows_the_name():
    assert [output_format(name, None) for name in ("a.H5", "a.hdf5", "a.tsv", "-")] == ["h5", "h5", "tsv", "csv"]
    assert output_format("a.out", Format.NPY) == "npy"
    assert "--format" in refusal(output_format, "a.xlsx", None)


@pytest.mark.parametrize(
    ("format", "template", "details", "cause"),
    [
        (Format.H5AD, "v.csv", {}, "must be AnnData"),
        (Format.H5AD, "v.h5", {}, "must be AnnData"),
        (Format.PLY, "v.h5", {}, "must be PLY"),
        (Format.PLY, "m.ply", {"classes": texts("a", "b")}, "cannot hold classes that are text"),
        (Format.CSV, "v.csv", {"count": 10**13}, "write HDF5"),
    ],
)
def test_an_output_is_refused_before_anything_is_computed(format, template, details, cause, tmp_path):
    save("v.csv", "v\n1\n"), save_hdf5("v.h5", values=[1.0]), save_mesh("m.ply", side=2)
    header = ResultHeader(**{"rows": Rows(4), "count": 1, "options": {}, "frame_fingerprint": ""} | details)
    with open_source(template) as source:
        assert cause in refusal(write_result, "out", format, header, map(pytest.fail, ["computed"]), source)
    assert len(list(tmp_path.iterdir())) == 3


@pytest.fixture
def cells():
    obs = pd.DataFrame({"kind": pd.Categorical(["a", None, "b", None]), "depth": np.arange(4.0)}, index=IDS)
    cells = anndata.AnnData(sparse.csr_matrix(np.eye(4, 5)), obs, pd.DataFrame(index=NAMES), uns={"kept": 1})
    cells.write_h5ad("c.h5ad")
    return cells


def test_anndata_gets_a_layer_in_its_own_row_order(cells):
    copy = anndata.read_h5ad(
        store("r.h5ad", ESTIMATE[::-1], IDS[::-1], NAMES, template="c.h5ad::X", sigma=np.arange(5.0))
    )
    assert_array_equal(copy.layers["denoised"], ESTIMATE)
    assert_array_equal(copy.X.toarray(), cells.X.toarray())
    assert_array_equal(copy.uns["tightframe"]["layers"]["sigma"], range(5))
    assert (json.loads(copy.uns["tightframe"]["layers"]["options"]), copy.uns["kept"]) == ({"k": 7}, 1)
    assert_array_equal(load(None, "r.h5ad", "estimate").cells, ESTIMATE)
    again = anndata.read_h5ad(store("s.h5ad", ESTIMATE * 2, IDS, NAMES, template="r.h5ad::layers/denoised"))
    assert_array_equal(again.layers["denoised"], ESTIMATE * 2)


def test_anndata_gets_some_genes_and_annotations_where_they_fit(cells):
    copy = anndata.read_h5ad(store("r.h5ad", ESTIMATE[:, :2], IDS, NAMES[:2], template="c.h5ad::X/T*,cost*"))
    assert_array_equal(copy.obsm["denoised"], ESTIMATE[:, :2])
    assert list(copy.uns["tightframe"]["obsm"]["names"]) == NAMES[:2]
    copy = anndata.read_h5ad(store("r.h5ad", ESTIMATE[:, 0], IDS, ["depth"], template="c.h5ad::obs/depth"))
    assert_array_equal(copy.obs["depth_denoised"], ESTIMATE[:, 0])


def test_anndata_gets_classes(cells):
    arrays = {"labelled": np.array([[True], [False], [True], [False]]), "scores": np.arange(8.0).reshape(4, 1, 2)}
    store("r.h5ad", np.array([0, 0, 1, -1]), IDS, ["kind"], texts("a", "b"), "c.h5ad::obs/kind", **arrays)
    copy = anndata.read_h5ad("r.h5ad")
    assert copy.obs["kind_predicted"].tolist()[:3] == ["a", "a", "b"]
    assert copy.obs["kind_predicted"].isna().tolist() == [False, False, False, True]
    assert copy.obs["kind"].equals(cells.obs["kind"])
    assert_array_equal(copy.obsm["kind_scores"], arrays["scores"][:, 0])
    with (
        open_source("r.h5ad::obs/kind_predicted") as source,
        open_columns(source, "estimate", InputOptions(), None) as found,
    ):
        assert_array_equal(found.labelled(slice(0, 1)), arrays["labelled"])


@pytest.mark.parametrize("how", [{}, {"text": True}, {"byte_order": ">"}, {"quads": True}])
def test_a_ply_copy_changes_only_what_was_estimated(how):
    vertices = save_mesh("m.ply", side=2, **how)
    estimate = np.array([[-3, 0.25], [99.6, 0.5], [300, 0.75], [NAN, 1]])
    copy, original = (
        PlyData.read(store("r.ply", estimate, names=["red", "nz"], template="m.ply")),
        PlyData.read("m.ply"),
    )
    assert copy["vertex"].data.dtype == original["vertex"].data.dtype
    assert_array_equal(copy["vertex"]["red"], [0, 100, 255, vertices["red"][3]])
    assert_array_equal(copy["vertex"]["nz"], estimate[:, 1])
    assert_array_equal(copy["vertex"]["blue"], vertices["blue"])
    assert_array_equal(list(copy["face"]["vertex_indices"]), list(original["face"]["vertex_indices"]))
    assert (copy.text, copy.comments[0]) == (original.text, "a test grid")


@pytest.mark.parametrize("name", ["r.h5", "r.csv", "r.parquet"])
def test_a_field_that_only_some_blocks_have(name):
    header = ResultHeader(Rows(2), 2, {}, "frame", texts("a", "b"), shown=("error", "outliers"))
    full = ResultBlock(np.ones((2, 1)), np.ones(1), error=np.full((2, 1), 0.5), outliers=np.ones((2, 1), bool))
    write_result(name, output_format(name, None), header, [ResultBlock(np.ones((2, 1))), full])
    with open_source(name) as source, open_columns(source, "estimate", InputOptions(), None) as columns:
        assert list(columns.names) == ["a", "b"]
        assert_array_equal(columns.fields["error"](slice(0, 2)), [[NAN, 0.5]] * 2)
        assert_array_equal(columns.fields["outliers"](slice(0, 2)), [[0, 1]] * 2)
