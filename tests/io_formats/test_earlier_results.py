"""Denoising a copy again: what came with the earlier estimate must not pass for the new one's."""

from dataclasses import replace

import anndata
import pytest
import science_files as files
from numpy.testing import assert_allclose
from science_files import N
from science_support import read, refusal

from tightframe_cli.commands.inputs import open_geometry, result_header
from tightframe_cli.io.inputs import match_rows, open_columns
from tightframe_cli.io.model import ResultBlock
from tightframe_cli.io.options import GeometryOptions, InputOptions
from tightframe_cli.io.results import output_format, write_result

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def write_with_errors(geometry, values, output):
    with (
        open_geometry(output, GeometryOptions(), geometry, values) as (start, [file]),
        open_columns(file, "values", InputOptions(), start.rows) as unmatched,
    ):
        columns, _ = match_rows(start.rows, unmatched)
        cells = columns.read(slice(0, columns.count))
        header = replace(result_header(start, columns, {}, "frame"), shown=("error",))
        write_result(output, output_format(output, None), header, [ResultBlock(cells, error=0 * cells + 7)], file)


@pytest.mark.parametrize(
    ("ending", "save", "name"),
    [
        ("nc", files.save_stations, "temp"),
        ("gpkg", files.save_features, "rate"),
        ("graphml", files.save_network, "level"),
    ],
)
def test_an_earlier_error_is_renamed(ending, save, name, caplog):
    places = files.save_places()
    write_with_errors(places, f"{save(f'a.{ending}')}::{name}", f"b.{ending}")
    read(places, f"b.{ending}::{name}", output=f"c.{ending}")
    assert f"{name}_error is earlier_{name}_error" in caplog.text
    assert_allclose(read(places, f"c.{ending}::earlier_{name}_error").cells, 7)
    assert f"{name}_error" in refusal(places, f"c.{ending}::{name}_error")


def test_an_earlier_layer_is_dropped_and_an_earlier_annotation_renamed(caplog):
    places, cells = files.save_places(), anndata.read_h5ad(files.save_cells("a.h5ad"))
    cells.obs["size"], cells.obs["size_rate"] = 1.0, 2.0
    cells.write_h5ad("a.h5ad")
    write_with_errors(places, "a.h5ad::X", "b.h5ad")
    read(places, "b.h5ad::X", output="c.h5ad")
    assert "denoised_error" in anndata.read_h5ad("b.h5ad").layers
    assert "denoised_error" not in anndata.read_h5ad("c.h5ad").layers
    assert "layers/denoised_error" in caplog.text

    write_with_errors(places, "a.h5ad::obs/size", "d.h5ad")
    assert "size_rate" in anndata.read_h5ad("d.h5ad").obs  # the user's own, with no earlier estimate beside it
    read(places, "d.h5ad::obs/size", output="e.h5ad")
    obs = anndata.read_h5ad("e.h5ad").obs
    assert "size_error" not in obs
    assert list(obs["earlier_size_error"]) == [7] * N
