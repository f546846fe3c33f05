"""`--shard` and `merge`."""

import os
import shutil

import numpy as np
import pytest
from cluster_support import assert_same_result, write_inputs, write_shared_inputs
from support import Tool

from tightframe_cli.api.job import spans
from tightframe_cli.commands.columns import write_columns
from tightframe_cli.commands.shards import WHOLE_UP_TO
from tightframe_cli.denoising.method import Blocking
from tightframe_cli.geometry import Rows
from tightframe_cli.io.model import ResultBlock, ResultHeader, Source
from tightframe_cli.io.options import InputOptions, JobOptions
from tightframe_cli.io.results import open_result
from tightframe_cli.options import Shard

FRAME = ("--method", "frame")
KEEPING = (*FRAME, "--keep-coefficients")


def run_shards(tool, count, *arguments):
    for index in range(count):
        tool(*arguments, "--shard", f"{index}/{count}", "-o", f"part-{index}.h5")
    return [f"part-{index}.h5" for index in range(count)]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    tool = Tool(tmp_path_factory.mktemp("array"))
    write_inputs(tool, signals=37)
    run_shards(tool, 2, "denoise", "points.h5", "values.h5", *KEEPING)
    tool("denoise", "points.h5", "values.h5", *KEEPING, "-o", "whole.h5")
    return tool.folder


@pytest.fixture
def array(tool, finished):
    """A folder with the two parts of a job, and the whole result."""
    shutil.copytree(finished, tool.folder, dirs_exist_ok=True)
    return tool


def copy_shard(tool, shard, read=None, names=None):
    """A part of a job that copies its seven columns, made without an estimator."""
    read = read or (lambda block: np.arange(14.0).reshape(2, 7)[:, block])
    values, output = tool.folder / "values", tool.folder / f"part-{shard.index}.h5"
    if not values.exists():
        values.write_bytes(b"values")
    write_columns(
        ResultHeader(Rows(2), 7, {}, "frame", names),
        lambda own: (ResultBlock(read(span.read)) for span in spans(own, 7, Blocking(2), 1)),
        Source(str(values), values),
        JobOptions(str(output), shard=shard),
        InputOptions(),
    )
    return output.name


def test_parts_in_any_order_give_the_whole_result(array):
    array("merge", "part-1.h5", "part-0.h5", "-o", "merged.h5")
    assert_same_result(array.folder / "merged.h5", array.folder / "whole.h5")
    assert array.read("merged.h5", "coefficients").shape[1:] == (200, 37)


def test_a_table_holds_the_estimate_and_the_loss_of_coefficients_is_told(array):
    done = array("merge", "part-0.h5", "part-1.h5")
    table = np.loadtxt(done.stdout.splitlines(), delimiter=",", skiprows=1)
    np.testing.assert_allclose(table, array.read("whole.h5"), atol=1e-4)
    assert "coefficients are left out" in done.stderr


@pytest.mark.parametrize(("command", "values"), [("classify", "labels.h5"), ("denoise", "flat.h5")])
def test_classes_and_a_single_signal_merge_to_the_whole_result(tool, command, values):
    tool.write("flat.h5", values=write_inputs(tool, signals=1)[:, 0])
    tool("merge", *run_shards(tool, 2, command, "points.h5", values), "-o", "merged.h5")
    tool(command, "points.h5", values, "-o", "whole.h5")
    assert_same_result(tool.folder / "merged.h5", tool.folder / "whole.h5")


@pytest.mark.parametrize("kind", ["series", "cells", "mixed"])
def test_the_default_gives_the_same_result_in_shards_and_on_any_threads(tool, kind):
    job = write_shared_inputs(tool, kind)
    tool("merge", *run_shards(tool, 3, *job, "--threads", 1), "-o", "merged.h5")
    tool(*job, "--threads", 2, "-o", "whole.h5")
    assert_same_result(tool.folder / "merged.h5", tool.folder / "whole.h5")


def test_a_shard_reads_its_own_columns_once(tool):
    asked = []

    def read(block):
        asked.extend(range(7)[block])
        return np.zeros((2, 7))[:, block]

    copy_shard(tool, Shard(1, 2), read)
    assert asked == [3, 4, 5, 6]


def test_more_shards_than_columns_keep_the_names_and_the_order(tool):
    names = np.array(["a", "bb", "007", "é", "NA", "f", "a long name"], dtype=object)
    tool("merge", *sorted(copy_shard(tool, Shard(index, 12), names=names) for index in range(12)), "-o", "merged.h5")
    with open_result(Source("merged", tool.folder / "merged.h5")) as (header, read):
        assert header.names.tolist() == names.tolist()
        assert read(slice(0, 7)).estimate.ravel().tolist() == list(range(14))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["part-0.h5"], "missing: 1/2"),
        (["part-0.h5", "part-1.h5", "./part-1.h5"], "part 1/2 is repeated, in part-1.h5 and ./part-1.h5"),
        (["part-0.h5", "whole.h5"], "whole.h5 is a whole result"),
        (["part-0.h5", "part-1.h5", "--values", "values.h5"], "--values has no effect"),
    ],
)
def test_what_is_not_one_whole_job_is_refused(array, arguments, message):
    assert message in array.refuses("merge", *arguments, "-o", "merged.h5")
    assert not (array.folder / "merged.h5").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["other.h5::points", "values.h5"], "another graph or frame;"),
        (["points.h5", "edited.h5"], "other values;"),
        (
            ["points.h5", "values.h5", "--sigma", "2", "--missing", "-9999"],
            "other options (--sigma 2.0, not unset; --missing -9999, not unset);",
        ),
    ],
)
def test_a_foreign_part_is_named_with_the_cause(array, arguments, cause):
    values = array.read("values.h5", "values")
    values[100, 30] += 1
    array.write("edited.h5", values=values)
    array.write("other.h5", points=array.read("points.h5", "points")[::-1])
    array("denoise", *arguments, *KEEPING, "--shard", "1/2", "-o", "odd.h5")
    message = array.refuses("merge", "odd.h5", "part-0.h5")
    assert f"odd.h5 does not belong with part-0.h5: it was made with {cause}" in message


def test_the_odd_part_is_the_one_that_differs_from_most(tool):
    parts = [copy_shard(tool, shard) for shard in (Shard(0, 4), Shard(1, 3), Shard(2, 3))]
    assert "part-0.h5 does not belong with part-1.h5: it was made with another number" in tool.refuses("merge", *parts)


def test_a_large_file_is_known_by_its_time_and_by_samples(tool):
    values = tool.folder / "values"
    with values.open("wb") as file:
        file.truncate(WHOLE_UP_TO + 1)
    first = copy_shard(tool, Shard(0, 2))
    os.utime(values, (0, 0))
    second = copy_shard(tool, Shard(1, 2))
    assert "--ignore-times" in tool.refuses("merge", first, second)
    tool("merge", first, second, "--ignore-times")
    with values.open("r+b") as file:
        file.seek(WHOLE_UP_TO)
        file.write(b"x")
    assert "other values" in tool.refuses("merge", first, copy_shard(tool, Shard(1, 2)), "--ignore-times")


@pytest.mark.parametrize("output", ["part-0.h5", "values"])
def test_neither_a_part_nor_the_values_are_overwritten(tool, output):
    assert "also an input" in tool.refuses("merge", copy_shard(tool, Shard(0, 1)), "-o", output, "--format", "h5")


def test_a_part_must_be_hdf5_which_is_told_before_anything_is_built(array):
    message = array.refuses("denoise", "points.h5", "values.h5", "--shard", "0/2", "-o", "part.csv")
    assert "must be HDF5" in message
    assert "Graph:" not in message


def test_anndata_output_is_a_copy_of_the_original_wherever_that_is(tool):
    import anndata

    values = write_inputs(tool, signals=3)
    cells = anndata.AnnData(values, uns={"note": "kept"})
    cells.write_h5ad(tool.folder / "cells.h5ad")
    parts = run_shards(tool, 2, "denoise", "points.h5", "cells.h5ad", *FRAME)
    tool("merge", *parts, "-o", "in-place.h5ad")
    (tool.folder / "cells.h5ad").rename(tool.folder / "moved.h5ad")
    assert "--values FILE" in tool.refuses("merge", *parts, "-o", "named.h5ad")
    assert "is not what the parts" in tool.refuses("merge", *parts, "-o", "named.h5ad", "--values", "in-place.h5ad")
    tool("merge", *parts, "-o", "named.h5ad", "--values", "moved.h5ad")
    for name in ("in-place.h5ad", "named.h5ad"):
        merged = anndata.read_h5ad(tool.folder / name)
        assert merged.uns["note"] == "kept"
        np.testing.assert_allclose(merged.layers["denoised"], np.hstack([tool.read(p) for p in parts]), atol=1e-5)
