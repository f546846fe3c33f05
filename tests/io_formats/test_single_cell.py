"""AnnData in each of its layouts, 10x Genomics' files and loom."""

import sys
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from science_files import (
    COUNTS,
    GENES,
    IDS,
    KINDS,
    NOISY,
    ROWS,
    N,
    X,
    Y,
    make_cells,
    save_cells,
    save_loom,
    save_old_cells,
    save_places,
    save_tenx,
    save_tenx_folder,
)
from science_support import read, refusal
from scipy import sparse

PLACES = np.column_stack([X, Y]).astype(float)
BACKWARDS = ROWS[::-1]


def test_counts_need_no_selector_and_come_back_with_their_rates(tool):
    counts = np.random.default_rng(0).poisson(np.tile(COUNTS, 8) / 4 + 0.2)
    anndata.AnnData(np.log1p(counts), layers={"counts": sparse.csr_matrix(counts)}).write_h5ad("pbmc.h5ad")
    summary = tool("denoise", "pbmc.h5ad", "-o", "clean.h5ad").stderr
    assert "principal components of layers/counts" in summary
    layers = anndata.read_h5ad("clean.h5ad").layers
    assert layers["denoised"].dtype == layers["denoised_rate"].dtype == np.float32
    assert_allclose(layers["denoised"].sum(), counts.sum(), rtol=0.05)
    depths = layers["denoised"] / layers["denoised_rate"]
    assert np.corrcoef(depths[:, 0], counts.sum(axis=1))[0, 1] > 0.95
    assert_array_equal(read("clean.h5ad", role="estimate").fields["rate"], layers["denoised_rate"])


def test_places_come_before_components_and_those_before_the_counts(caplog):
    geometry = read(save_cells(spatial=PLACES, X_pca=2 * PLACES)).geometry
    assert (geometry.embedded, geometry.points.max(), "obsm/spatial" in caplog.text) == (False, 7, True)
    geometry = read(save_cells(X_pca=2 * PLACES)).geometry
    assert (geometry.embedded, geometry.points.max(), "obsm/X_pca" in caplog.text) == (True, 14, True)
    geometry = read(save_cells()).geometry
    assert geometry.embedded
    assert abs(np.corrcoef(geometry.points[:, 0], X >= 4)[0, 1]) > 0.9


@pytest.mark.parametrize("kind", [np.array, sparse.csr_matrix, sparse.csc_matrix])
def test_sparse_stays_sparse_and_some_genes_have_the_depth_of_all(kind):
    save_cells(kind=kind, spatial=PLACES)
    assert (read("cells.h5ad").columns.sparse is None) == (kind is np.array)
    assert_array_equal(read("cells.h5ad", "cells.h5ad::X/CD*").columns.depth, COUNTS.sum(axis=1))


@pytest.mark.parametrize("version", ["0.6", "0.7"])
def test_old_categories_are_classes_and_the_copy_loads(version):
    found = read(save_old_cells(version=version), "old.h5ad::obs/kind", "labels", "r.h5ad")
    assert (found.ids, list(found.cells[:, 0])) == (list(IDS), list(KINDS))
    copy = anndata.read_h5ad("r.h5ad")
    assert_array_equal(copy.obs["kind_predicted"] == "west", KINDS == "west")
    assert_array_equal(copy.obs["kind"].isna(), KINDS == "")


def test_classes_come_with_marks_and_named_scores(tool):
    tool("classify", save_cells(spatial=PLACES), "cells.h5ad::obs/kind", "--suggest", 3, "-o", "r.h5ad")
    copy = anndata.read_h5ad("r.h5ad")
    assert list(copy.obsm["kind_scores"]) == ["far east", "west"]
    assert_array_equal(copy.obsm["kind_scores"].idxmax(axis=1), copy.obs["kind_predicted"].astype(str))
    assert (copy.obs["kind_suggested"].sum(), copy.obs["kind_suspect"].dtype) == (3, bool)
    assert copy.obs["kind_confidence"].between(0, 1).all()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("index", [pd.CategoricalIndex(IDS), pd.Index(IDS, "string")], ids=["categorical", "nullable"])
def test_any_index_and_data_frames_in_obsm(index):
    cells = make_cells(spatial=pd.DataFrame(PLACES, IDS, ["x", "y"]))
    cells.write_h5ad("a.h5ad")
    with h5py.File("a.h5ad", "a") as file, anndata.settings.override(allow_write_nullable_strings=True):
        del file["obs/_index"]
        anndata.io.write_elem(file["obs"], "_index", index.array)
    found = read("a.h5ad")
    assert (found.ids, found.names) == (list(IDS), GENES)
    assert_array_equal(found.geometry.points, PLACES)


@pytest.mark.filterwarnings("ignore")
def test_a_zarr_store_becomes_a_file():
    read(save_cells("cells.zarr", spatial=PLACES), output="r.h5ad")
    assert_array_equal(anndata.read_h5ad("r.h5ad").layers["denoised"], COUNTS + 1)


def test_only_old_layouts_need_anndata(monkeypatch):
    save_cells(spatial=PLACES), save_old_cells()
    monkeypatch.setitem(sys.modules, "anndata", None)
    assert read("cells.h5ad", output="r.h5ad").names == GENES
    assert "[anndata]" in refusal("old.h5ad")


def test_mudata_is_refused_by_name():
    with h5py.File("a.h5mu", "w") as file:
        for key, element in {"mod/rna": make_cells(), "obs": make_cells().obs, "var": make_cells().var}.items():
            anndata.io.write_elem(file, key, element)
    assert "is MuData; save one modality" in refusal("a.h5mu")


@pytest.mark.parametrize(
    "save",
    [
        lambda: save_tenx(order=BACKWARDS),
        lambda: save_tenx(order=BACKWARDS, version=2),
        lambda: save_tenx_folder(order=BACKWARDS),
        lambda: save_tenx_folder(order=BACKWARDS, packed=False) + "/matrix.mtx",
        lambda: save_tenx_folder(order=BACKWARDS, prefix="GSM1_") + "/GSM1_matrix.mtx.gz",
        lambda: save_loom(order=BACKWARDS),
    ],
    ids=["10x", "10x version 2", "folder", "its matrix", "with a prefix", "loom"],
)
def test_counts_are_joined_by_barcode_and_become_anndata(save):
    found = read(save_places(), save(), output="r.h5ad")
    assert found.names == GENES
    assert_array_equal(found.cells, COUNTS)
    copy = anndata.read_h5ad("r.h5ad")[IDS, GENES]
    assert_array_equal(copy.X.toarray(), COUNTS)
    assert_array_equal(copy.layers["denoised"], COUNTS + 1)
    assert_array_equal(copy.obsm["spatial"], PLACES)


@pytest.mark.parametrize(("header", "save"), [(True, save_tenx), (False, save_tenx_folder)])
def test_visium_in_one_command(tool, header, save, monkeypatch):
    barcodes = ["".join("ACGT"[row >> shift & 3] for shift in range(0, 32, 2)) + "-1" for row in range(N + 4)]
    monkeypatch.setattr("science_files.IDS", np.array(barcodes[:N], object))
    y, x = np.divmod(np.arange(N + 4), 8)
    spots = {"barcode": barcodes, "in_tissue": (y < 6) * 1, "array_row": y, "array_col": x}
    spots |= {"pxl_row_in_fullres": 90 * y, "pxl_col_in_fullres": 90 * x}
    pd.DataFrame(spots).to_csv("positions.csv", index=False, header=header)
    tool("denoise", "positions.csv", save(order=BACKWARDS), "-o", "r.h5ad")
    copy = anndata.read_h5ad("r.h5ad")[barcodes[:N]]
    assert_array_equal(copy.layers["denoised"][:, 1] > 4, X >= 4)
    assert_array_equal(np.sort(copy.obsm["spatial"]), np.sort(90 * PLACES))


def test_genes_of_one_name_are_told_apart():
    assert read(save_places(), save_tenx(genes=["A", "A", *GENES[2:]])).names[:3] == ["A-E0", "A-E1", GENES[2]]


def test_features_of_several_types_are_named(caplog):
    save_tenx_folder(packed=False)
    types = ["Gene Expression"] * 5 + ["Antibody Capture"]
    Path("filtered/genes.tsv").write_text("".join(f"{g}\t{g}\t{t}\n" for g, t in zip(GENES, types, strict=True)))
    read(save_places(), "filtered", output="r.h5ad")
    assert caplog.text.count("Antibody Capture and Gene Expression") == 1


def test_a_folder_with_a_file_from_another_run_is_refused():
    save_tenx_folder(packed=False)
    Path("filtered/barcodes.tsv").write_text("\n".join(IDS[:-1]))
    assert "47 barcodes" in refusal(save_places(), "filtered")
    Path("filtered/genes.tsv").unlink()
    assert "features.tsv or genes.tsv" in refusal("places.csv", "filtered")


def test_loom_has_its_cells_attributes():
    found = read(save_loom() + "::col_attrs/place", "cells.loom::col_attrs/level")
    assert_array_equal(found.geometry.points, PLACES)
    assert_array_equal(found.cells[:, 0], NOISY)
