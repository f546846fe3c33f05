"""Files from other tools, each written by that tool's own library or in its layout."""

import os
import pickle
import subprocess
import sys
import tracemalloc
from pathlib import Path

import anndata
import h5py
import hdf5storage
import numpy as np
import pandas as pd
import pytest
import scipy.io
from file_support import NAN, geometry, load, refusal, save, save_hdf5, save_mesh
from numpy.testing import assert_array_equal
from scipy import sparse

from tightframe_cli.commands.contents import describe
from tightframe_cli.io import stores
from tightframe_cli.io.inputs import open_columns
from tightframe_cli.io.options import InputOptions
from tightframe_cli.io.sources import open_source

RNG = np.random.default_rng(0)
POINTS, VALUES = RNG.normal(size=(12, 3)), RNG.normal(size=(12, 5))
WEIGHTS = np.eye(12, k=1) * 2 + np.eye(12, k=-1) * 2
COUNTS = RNG.poisson(0.5, size=(12, 5)).astype(np.float32)
LABELS = ["T", "B", ""] * 4


def test_the_dataset_named_for_the_role_or_the_only_one_is_taken():
    save_hdf5("both.h5", points=POINTS, values=VALUES, truth=VALUES + 1)
    assert_array_equal(load("both.h5", "both.h5").cells, VALUES)
    assert_array_equal(load(12, "both.h5", "truth").cells, VALUES + 1)
    assert_array_equal(geometry(save_hdf5("one.h5", **{"deep/xyz": POINTS, "version": 3})).points, POINTS)
    save_hdf5("two.h5", a=POINTS, b=VALUES)
    assert "several candidates for the geometry: a, b; select one, as in two.h5::a" in refusal(geometry, "two.h5")
    assert "has no 'c'; it has a, b" in refusal(geometry, "two.h5::c")
    assert_array_equal(load(12, "two.h5::/b/2-3").cells, VALUES[:, 1:3])


@pytest.mark.parametrize("dtype", [bool, "u1", ">i2", "i8", "f2", "f4"])
def test_any_real_type_is_cast(dtype):
    cells = (np.arange(24).reshape(12, 2) * 10).astype(dtype)
    np.save("a.npy", cells)
    for name in ("a.npy", save_hdf5("a.h5", a=cells)):
        found = load(name, name)
        assert found.cells.dtype == found.geometry.points.dtype == np.float64
        assert_array_equal(found.cells, cells)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros((12, 2, 2)), "shape (12, 2, 2)"),
        (np.zeros((0, 2)), "is empty"),
        (np.zeros(12, complex), "not real numbers"),
        (np.where(np.arange(12) == 4, np.inf, 0), "row 5: the value is infinite"),
        (np.array([b"a"] * 12), "'a' is not a number"),
    ],
)
def test_arrays_that_are_no_values(array, cause):
    assert cause in refusal(load, 12, save_hdf5("v.h5", values=array))


def test_a_square_matrix_is_what_its_name_or_an_option_says():
    assert_array_equal(geometry(save_hdf5("a.h5", adjacency=WEIGHTS)).adjacency.toarray(), WEIGHTS)
    assert "--as adjacency or --as points" in refusal(geometry, save_hdf5("w.h5", w=WEIGHTS))
    assert_array_equal(geometry("w.h5", as_="adjacency").adjacency.toarray(), WEIGHTS)
    assert_array_equal(geometry("w.h5", as_="points").points, WEIGHTS)
    assert "is square" in refusal(geometry, save_hdf5("p.h5", p=POINTS), as_="adjacency")
    assert "row 1, column 2: the weight is -2" in refusal(geometry, save_hdf5("n.h5", adjacency=-WEIGHTS))


def test_r_writes_matrices_transposed_without_a_mark():
    save_hdf5("r.h5", points=POINTS.T, one=VALUES[:, 0], many=VALUES.T, three=VALUES[:, :3].T)
    for name, expected in {"one": VALUES[:, :1], "many": VALUES}.items():
        found = load("r.h5", f"r.h5::{name}")
        assert_array_equal(found.geometry.points, POINTS)
        assert_array_equal(found.cells, expected)
    assert "--transpose" in refusal(load, "r.h5", "r.h5::three")
    assert_array_equal(load("r.h5", "r.h5::three", transpose=True).cells, VALUES[:, :3])
    assert_array_equal(load("r.h5", "r.h5::three", as_="points").geometry.points, POINTS.T)


def test_wide_points_alone_are_asked_about():
    save_hdf5("r.h5", points=np.ones((3, 100)))
    assert "--transpose" in refusal(geometry, "r.h5")
    assert geometry("r.h5", transpose=True).points.shape == (100, 3)


def test_options_without_effect_are_refused():
    save_hdf5("a.h5", points=POINTS, values=VALUES[:, 0])
    assert "--encoding has no effect" in refusal(load, "a.h5", "a.h5", encoding="utf-8")
    assert "--transpose has no effect" in refusal(load, "a.h5", "a.h5", transpose=True)


def test_integers_factors_logicals_and_frames_from_r():
    with h5py.File("r.h5", "w") as file:
        file["whole"] = np.array([4, -(2**31), 6], "i4")
        file.create_dataset("factor", data=[2, 1, 2], dtype=h5py.enum_dtype({"oak": 1, "elm": 2}, "u1"))
        file.create_dataset("logical", data=[1, 2, 0], dtype=h5py.enum_dtype({"FALSE": 0, "TRUE": 1, "NA": 2}, "u1"))
        file["frame"] = np.array(
            [("a", 0.5, 7), ("b", 1.5, 8)], [("id", h5py.string_dtype()), ("x", "f8"), ("n", "i4")]
        )
    assert_array_equal(load(3, "r.h5::whole").cells.ravel(), [4, NAN, 6])
    assert_array_equal(load(3, "r.h5::logical").cells.ravel(), [1, NAN, 0])
    assert list(load(3, "r.h5::factor", "labels").cells.ravel()) == ["elm", "oak", "elm"]
    found = load(2, "r.h5::frame/n")
    assert (found.ids, found.cells.tolist()) == (["a", "b"], [[7], [8]])


def test_netcdf_vectors_with_packed_numbers():
    with h5py.File(save_hdf5("n.nc", lat=[50.0, 51, 52], lon=[1.0, 2, 3], t=np.array([10, -1, 30], "i2")), "a") as file:
        file["t"].attrs.update({"_FillValue": [-1], "scale_factor": [0.5], "add_offset": [100.0]})
    found = load("n.nc::lat,lon", "n.nc::t")
    assert found.geometry.lonlat
    assert_array_equal(found.geometry.points[0], [1, 50])
    assert_array_equal(found.cells.ravel(), [105, NAN, 115])


def test_missing_in_single_precision():
    np.save("v.npy", np.array([1, -999.9], np.float32))
    assert_array_equal(load(2, "v.npy", missing="-999.9").cells.ravel(), [1, NAN])


@pytest.mark.parametrize("version", ["5", "5 compressed", "7.3"])
def test_matlab(version):
    cells = np.array(LABELS, dtype=object)[:, None]
    variables = {
        "P": POINTS,
        "v": VALUES[:, :1],
        "row": VALUES[:, :1].T,
        "c": cells,
        "s": {"V": VALUES},
        "title": "abc",
    }
    if version == "7.3":
        hdf5storage.savemat("d.mat", variables, store_python_metadata=False)
        with h5py.File("d.mat", "a") as file:
            matrix, group = sparse.csc_array(np.triu(WEIGHTS)), file.create_group("W")
            group.attrs.update({"MATLAB_class": np.bytes_("double"), "MATLAB_sparse": np.uint64(12)})
            group.update({"data": matrix.data, "ir": matrix.indices.astype("u8"), "jc": matrix.indptr.astype("u8")})
    else:
        scipy.io.savemat(
            "d.mat", variables | {"W": sparse.csc_array(np.triu(WEIGHTS))}, do_compression=len(version) > 1
        )
    for name in ("v", "row"):
        found = load("d.mat::P", f"d.mat::{name}")
        assert found.columns.flat
        assert_array_equal(found.geometry.points, POINTS)
        assert_array_equal(found.cells, VALUES[:, :1])
    assert_array_equal(load(None, "d.mat::s/V").cells, VALUES)
    assert list(load(12, "d.mat::c", "labels").cells.ravel()) == LABELS
    assert_array_equal(geometry("d.mat::W").adjacency.toarray(), np.triu(WEIGHTS))


@pytest.mark.filterwarnings("ignore::pandas.errors.PerformanceWarning")
def test_pandas_fixed_frames_and_series():
    frame = pd.DataFrame(
        {"x": POINTS[:, 0], "n": np.arange(12) % 3, "y": POINTS[:, 1], "note": "a"}, index=list("abcdefghijkl")
    )
    frame.to_hdf("f.h5", key="frame")
    frame["n"].iloc[::-1].to_hdf("s.h5", key="series")
    found = load("f.h5", "s.h5")
    assert (found.ids, found.names) == (list("abcdefghijkl"), ["n"])
    assert_array_equal(found.geometry.points, POINTS[:, :2])
    assert_array_equal(found.cells, frame[["n"]])
    assert_array_equal(load(12, "f.h5::frame/y,n").cells, frame[["y", "n"]])
    assert "pickle" in refusal(load, 12, "f.h5::frame/note", "labels")
    frame.to_hdf("t.h5", key="frame", format="table")
    assert 'format="fixed"' in refusal(geometry, "t.h5")


class Trap:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


def test_pickles_are_never_loaded():
    objects = np.array([Trap()], dtype=object)
    np.save("a.npy", objects)
    np.savez("a.npz", values=objects)
    np.savez("s.npz", format="csr", shape=(1, 1), data=objects, indices=[0], indptr=[0, 1])
    for name in ("a.npy", "a.npz", "s.npz", save("a.pkl", pickle.dumps(objects))):
        assert "never loaded" in refusal(load, None, name)
    assert not Path("unpickled").exists()


def save_cells(kind=sparse.csr_matrix):
    obs = pd.DataFrame(
        {"celltype": pd.Categorical([label or None for label in LABELS])}, index=[f"c{n}" for n in range(12)]
    )
    obs["depth"] = pd.array([None, *range(11)], dtype="Int64")
    cells = anndata.AnnData(kind(COUNTS), obs, pd.DataFrame(index=["CD3E", "CD4", "MS4A1", "NKG7", "LYZ"]))
    cells.obsm["X_pca"], cells.layers["twice"], cells.raw = POINTS, kind(2 * COUNTS), cells
    cells.obsp.update({"connectivities": sparse.csr_matrix(WEIGHTS), "distances": sparse.csr_matrix(WEIGHTS)})
    cells.write_h5ad("c.h5ad", compression="gzip")


@pytest.mark.parametrize("kind", [np.array, sparse.csr_matrix, sparse.csc_matrix])
def test_anndata(kind):
    save_cells(kind)
    for selector in ("", "::X", "::raw/X"):
        found = load("c.h5ad::obsm/X_pca", "c.h5ad" + selector)
        assert (found.ids[:2], found.names[:2]) == (["c0", "c1"], ["CD3E", "CD4"])
        assert_array_equal(found.geometry.points, POINTS)
        assert_array_equal(found.cells, COUNTS)
    found = load("c.h5ad::obsp/connectivities", "c.h5ad::layers/twice/LYZ,CD*")
    assert (found.ids[:2], found.names) == (["c0", "c1"], ["LYZ", "CD3E", "CD4"])
    assert_array_equal(found.cells, 2 * COUNTS[:, [4, 0, 1]])
    assert_array_equal(found.geometry.adjacency.toarray(), WEIGHTS)


def test_anndata_annotations():
    save_cells()
    assert list(load("c.h5ad::obsm/X_pca", "c.h5ad::obs/celltype", "labels").cells.ravel()) == LABELS
    assert_array_equal(load(12, "c.h5ad::obs/depth").cells.ravel(), [NAN, *range(11)])
    assert "select the connectivities" in refusal(geometry, "c.h5ad::obsp/distances")
    assert_array_equal(geometry("c.h5ad").points, POINTS)


def test_every_selector_that_is_listed_can_be_used():
    save_cells()
    with open_source("c.h5ad") as source:
        listed = dict(describe(source, InputOptions()))
    assert listed["c.h5ad::X"] == f"(12, 5) float32, sparse with {np.count_nonzero(COUNTS)} entries"
    assert listed["c.h5ad::obs/celltype"] == "text: T, B, 4 missing"
    for selector in listed:
        assert len(load(12, selector, "labels").cells) == 12
    with open_source(save("v.csv", "T [K],b\n1.5,\n2,3\n")) as source:
        assert describe(source, InputOptions())[1] == ("'v.csv::T [K]'", "numbers from 1.5 to 2")


@pytest.mark.parametrize("format", ["csr", "csc", "coo", "dia", "bsr"])
def test_scipy_sparse(format):
    sparse.save_npz("w.npz", sparse.csr_array(np.triu(WEIGHTS)).asformat(format))
    assert_array_equal(geometry("w.npz").adjacency.toarray(), np.triu(WEIGHTS))


@pytest.mark.parametrize("part", ["indices", "indptr"])
def test_sparse_indices_out_of_range_are_damage(part):
    matrix = sparse.csr_array(WEIGHTS)
    getattr(matrix, part)[3] = 10**6
    parts = {key: getattr(matrix, key) for key in ("data", "indices", "indptr")}
    np.savez("w.npz", format="csr", shape=(12, 12), **parts)
    save_hdf5("w.h5", **{f"adjacency/{key}": array for key, array in parts.items()})
    for name in ("w.npz", "w.h5"):
        assert f"{name} is damaged" in refusal(geometry, name)


def test_matrix_market():
    scipy.io.mmwrite("w.mtx", sparse.coo_array(WEIGHTS), symmetry="symmetric")
    scipy.io.mmwrite("genes.mtx", sparse.coo_array(COUNTS.T))
    found = load("w.mtx", "genes.mtx")
    assert_array_equal(found.geometry.adjacency.toarray(), WEIGHTS)
    assert_array_equal(found.cells, COUNTS)


@pytest.mark.parametrize("how", [{}, {"text": True}, {"byte_order": ">"}, {"quads": True}])
def test_a_mesh_gives_points_and_a_graph(how):
    vertices = save_mesh("m.ply", side=3, **how)
    found = load("m.ply", "m.ply::red,green,blue")
    assert_array_equal(found.geometry.points, np.column_stack([vertices[axis] for axis in "xyz"]))
    assert_array_equal(found.cells[:, 2], vertices["blue"])
    adjacency = found.geometry.adjacency.toarray()
    assert_array_equal(adjacency, adjacency.T)
    assert_array_equal(adjacency[0], [0, 1, 0, 1, not how.get("quads"), 0, 0, 0, 0])
    assert geometry("m.ply", as_="points").adjacency is None


def test_data_that_another_file_holds_must_be_there():
    save_hdf5("source.h5", a=VALUES)
    with h5py.File("v.h5", "w") as file:
        file["link"] = h5py.ExternalLink("source.h5", "a")
        layout = h5py.VirtualLayout(VALUES.shape, "f8")
        layout[:] = h5py.VirtualSource("source.h5", "a", VALUES.shape)
        file.create_virtual_dataset("virtual", layout)
        file.create_dataset("external", data=VALUES, external="source.bin")
    for name in ("link", "virtual", "external"):
        assert_array_equal(load(12, f"v.h5::{name}").cells, VALUES)
    os.remove("source.h5")
    os.truncate("source.bin", 100)
    for name in ("link", "virtual", "external"):
        assert "which is missing" in refusal(load, 12, f"v.h5::{name}")


def test_a_small_file_that_declares_terabytes_is_refused():
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("points", (10**6, 10**6), "f8", chunks=(100, 100))
    with open("a.npy", "wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)})
    save("a.mtx", f"%%MatrixMarket matrix coordinate real general\n{10**12} {10**12} 1\n1 1 1\n")
    save("a.ply", f"ply\nformat ascii 1.0\nelement vertex {10**12}\nproperty float x\nend_header\n1\n")
    for name in ("a.h5", "a.npy", "a.ply"):
        assert "declares" in refusal(geometry, name)
    assert "of memory" in refusal(geometry, "a.mtx")


def save_layout(layout, values):
    if layout.startswith("npy"):
        np.save("v.npy", np.asarray(values, order=layout[-1]))
        return "v.npy"
    with h5py.File("v.h5", "w") as file:
        if layout in ("csr", "csc"):
            anndata.io.write_elem(file, "values", sparse.csr_matrix(values).asformat(layout))
        else:
            file.create_dataset("values", data=values, chunks=(50, 7) if layout == "chunked" else None)
    return "v.h5"


@pytest.mark.parametrize("layout", ["contiguous", "chunked", "csr", "csc", "npy C", "npy F"])
def test_columns_stream_in_bounded_memory(layout, monkeypatch):
    monkeypatch.setattr(stores, "PANEL_BYTES", (2**17, 2**17))
    monkeypatch.setattr(stores, "ENTRIES_AT_ONCE", 2**13)
    rng = np.random.default_rng(1)
    values = rng.normal(size=(500, 1500)) * (rng.random((500, 1500)) < 0.2)
    with (
        open_source(save_layout(layout, values)) as source,
        open_columns(source, "values", InputOptions(), None) as columns,
    ):
        tracemalloc.start()
        try:
            for start in range(11, 1500, 13):
                assert (columns.read(slice(start, start + 13)) == values[:, start : start + 13]).all()
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert peak < values.nbytes / 6


def test_the_hdf5_path_imports_no_other_reader():
    save_hdf5("a.h5", points=POINTS, values=VALUES)
    script = """
import atexit, sys
from tightframe_cli.cli.main import main
atexit.register(lambda: print(*{"pandas", "scipy.io", "plyfile", "charset_normalizer", "anndata"} & set(sys.modules)))
sys.argv = "tightframe denoise a.h5 a.h5 -o r.h5".split()
main()
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.strip() == b""
