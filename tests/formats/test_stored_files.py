"""The folder of each format version holds files that releases wrote in it. They must open, whole, for ever."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

from tightframe_cli.io.hdf5 import FORMAT_VERSION

SETTING = "--sigma", 1, "--threshold", 1


@pytest.fixture(autouse=True, params=range(1, FORMAT_VERSION + 1))
def stored(request, tmp_path):
    shutil.copytree(Path(__file__).parent / str(request.param), tmp_path, dirs_exist_ok=True)


@pytest.mark.parametrize(
    ("geometry", "options", "result"),
    [
        ("graph.h5", ["--bands", 3], "result-exact.h5"),
        ("exact.h5", [], "result-exact.h5"),
        ("chebyshev-and-trees.h5", [], "result-chebyshev-and-trees.h5"),
        ("chebyshev-and-trees.h5", ["--method", "haar"], "result-haar.h5"),
    ],
)
def test_a_stage_gives_the_stored_result_also_from_its_coefficients(tool, geometry, options, result):
    tool("denoise", geometry, "table.csv::a,b", *SETTING, *options, "-o", "new.h5")
    np.testing.assert_allclose(tool.read("new.h5"), tool.read(result), atol=1e-4)
    assert "Reused" in tool("denoise", geometry, result, *SETTING, *options, "-o", "again.h5").stderr
    np.testing.assert_allclose(tool.read("again.h5"), tool.read(result), atol=1e-4)


def test_stored_matrices_are_read(tool):
    assert "Reused: the matrices" in tool("plot", "atoms", "exact.h5", "--at", "007", "-o", "atoms.png").stderr


def test_classes_keep_their_names_and_which_were_given(tool):
    tool("classify", "chebyshev-and-trees.h5", "table.csv::kind", "--method", "haar", "-o", "new.h5")
    report = json.loads(tool("eval", "classes.h5", "new.h5", "--json").stdout)
    assert (report["classes"], report["scored"], report["errors"]) == (["east", "west"], 16, 0)


def test_a_part_is_merged(tool):
    tool("merge", "part.h5", "-o", "merged.csv")
    merged = pd.read_csv(tool.folder / "merged.csv", dtype={"id": str}, index_col="id")
    assert (list(merged.columns), merged.index[7]) == (["a", "b"], "007")
    with h5py.File(tool.folder / "result-exact.h5") as file:
        np.testing.assert_allclose(merged, file["estimate"])
    assert b"Part 0/1 of a job of 2 column(s)" in tool("info", "part.h5").stdout


def test_a_part_of_a_long_table_is_merged_into_that_layout(tool):
    tool("merge", "long-part.h5", "-o", "merged.csv")
    merged = pd.read_csv(tool.folder / "merged.csv", float_precision="round_trip")
    assert list(merged) == ["date", "station", "x", "y", "level"]
    assert list(merged["date"][:4]) == ["2024-01-01", "2024-01-02", "2024-01-03", "2024-01-04"]
    np.testing.assert_array_equal(merged["level"], tool.read("long-part.h5").ravel())
    assert json.loads(tool("eval", "long-part.h5", "merged.csv", "--json").stdout)["given"]["scored"] == 36


def test_a_map_keeps_its_places_and_error_bars(tool):
    tool("merge", "map-part.h5", "-o", "merged.csv")
    merged = pd.read_csv(tool.folder / "merged.csv", float_precision="round_trip")
    assert list(merged) == ["x", "y", "a", "a_error", "a_lower", "a_upper"]
    stored = [tool.read("map-part.h5", name) for name in ("points", "estimate", "error", "lower", "upper")]
    np.testing.assert_array_equal(merged, np.column_stack(stored))


def test_a_graph_keeps_the_names_of_its_axes(tool):
    tool("denoise", "graph-with-axes.h5", "table.csv::a", "--grid", 3, "-o", "map.csv")
    assert (tool.folder / "map.csv").read_text().startswith("y,x,a,")


def test_classes_keep_their_confidence_and_suggestions(tool):
    tool("merge", "classes-part.h5", "-o", "merged.csv")
    merged = pd.read_csv(tool.folder / "merged.csv", float_precision="round_trip")
    for field in ("confidence", "suspect", "suggested"):
        np.testing.assert_array_equal(merged[f"kind_{field}"], tool.read("classes-part.h5", field))
