"""`reproduce`: its records, its agreement with `denoise`, and a short run against the paper."""

import json
import re

import numpy as np
import pytest
from support import Tool

from tightframe_cli.commands.denoise import denoise_files
from tightframe_cli.evaluation.oracle import THRESHOLDS
from tightframe_cli.evaluation.published import PUBLISHED
from tightframe_cli.io.options import GeometryOptions, JobOptions
from tightframe_cli.options import EstimatorOptions, GraphKind, GraphOptions, Method, SideFiles

SMALL = "-n", 40, "--sigma", 2, "--seed", 7


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """One small replicate of each bed, computed by two worker processes."""
    done = Tool(tmp_path_factory.mktemp("table"))("reproduce", *SMALL, "--replicates", 1, "--threads", 2, "--json")
    return {(each["bed"], each["graph"], each["laplacian"], each["method"]): each for each in json.loads(done.stdout)}


def test_every_cell_is_there(table):
    assert {key for key in table if key[-1] != "auto"} == set(PUBLISHED)
    assert len(table) == 2 * (5 * 2 * 3 + 2 + 1)
    assert all(cell["mse"] > 0 and cell["sd"] is cell["published_mse"] is None for cell in table.values())


def test_a_cell_is_the_best_that_denoise_can_do_on_that_sample(table, tool, monkeypatch):
    tool("sample", "sphere", *SMALL, "-o", ".")
    monkeypatch.chdir(tool.folder)

    def error(graph=None, **estimator):
        options = GeometryOptions(GraphOptions(graph=graph))
        denoise_files(
            "points.h5", "values.h5", options, EstimatorOptions(**estimator), SideFiles(), JobOptions("result.h5")
        )
        return np.mean((tool.read("result.h5") - tool.read("truth.h5", "truth")) ** 2)

    errors = {
        method: [error(GraphKind.WKNN, method=method, sigma=2.0, threshold=float(t)) for t in THRESHOLDS]
        for method in (Method.FRAME, Method.EIGEN_THRESHOLD)
    }
    errors[Method.EIGEN_TRUNCATE] = [error(GraphKind.WKNN, modes=modes) for modes in range(1, 41)]
    for method, tried in errors.items():
        assert table["sphere", "wknn", "unnorm", method]["mse"] == pytest.approx(min(tried), rel=1e-6)
    for method in (Method.KERNEL_SMOOTH, Method.KERNEL_RIDGE):
        assert 1 - 1e-9 <= error(method=method, sigma=2.0) / table["sphere", None, None, method]["mse"] < 1.3
    [auto] = (cell for (bed, *_, method), cell in table.items() if (bed, method) == ("sphere", "auto"))
    assert auto["mse"] == pytest.approx(error(), rel=1e-4)


def test_two_replicates_are_printed_beside_the_paper_and_come_close_to_it(tool):
    lines = tool("reproduce", "--replicates", 2, "--threads", 1).stdout.decode().splitlines()
    rows = [re.findall(r"([\d.]+) \(", line) for line in lines if "norm" in line]
    ours, theirs = np.array(rows, float).reshape(20, 3, 2).T
    assert theirs[:, 0].tolist() == [0.510, 0.693, 0.905]
    assert (abs((ours - theirs).mean(axis=1)) < [0.07, 0.07, 0.2]).all()
    assert (ours[0] < ours[1]).all()
    assert sum(line.startswith("auto") for line in lines) == 2
