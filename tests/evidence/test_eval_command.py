"""`eval`, `info` and `sample`, as users run them."""

import json
from pathlib import Path

import numpy as np
import pytest
from support import Tool

SAMPLE = Path(__file__).parents[2] / "sample_data"
POINTS, VALUES, TRUTH = (SAMPLE / f"{name}.h5" for name in ("points", "values", "truth"))


def report(tool, *arguments):
    return json.loads(tool("eval", *arguments, "--json").stdout, parse_constant=pytest.fail)


def write(tool, **texts):
    for name, text in texts.items():
        (tool.folder / f"{name}.csv").write_text(text, encoding="utf-8")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A folder with both frames of the sample, and a result that kept its coefficients."""
    tool = Tool(tmp_path_factory.mktemp("built"))
    tool("build-frame", POINTS, "--graph", "wknn", "--laplacian", "norm", "--trees", 3, "-o", "frame.h5")
    tool("denoise", "frame.h5", VALUES, "--threshold", 0.8, "--sigma", 1, "--keep-coefficients", "-o", "kept.h5")
    return tool


def test_sample_makes_the_shipped_data_and_any_other_size(tool):
    tool("sample", "swiss-roll", "-o", "roll")
    for name in ("points", "values", "truth"):
        np.testing.assert_allclose(tool.read(f"roll/{name}.h5", name), tool.read(SAMPLE / f"{name}.h5", name), 1e-12)
    tool("sample", "sphere", "-n", 4000, "--sigma", 3, "--seed", 5, "-o", "new/ball")
    points, values, truth = (tool.read(f"new/ball/{name}.h5", name) for name in ("points", "values", "truth"))
    np.testing.assert_allclose(np.linalg.norm(points, axis=1), np.ones(4000))
    np.testing.assert_array_equal(truth, np.where(points[:, 2] > 0, 5, -3))
    assert np.std(values - truth) == pytest.approx(3, rel=0.05)
    assert "cannot be made" in tool.refuses("sample", "sphere", "-o", "roll/points.h5")


def test_a_truth_for_one_named_column_scores_that_column_with_its_own_sigma(tool):
    points, (a, b) = np.random.default_rng(0).random((80, 2)), np.random.default_rng(1).normal(size=(2, 80))
    np.savetxt(tool.folder / "t.csv", np.c_[points, a, 100 * b], delimiter=",", header="x,y,a,b")
    tool("denoise", "t.csv::x,y", "t.csv::a,b", "-o", "r.h5")
    found = report(tool, "r.h5", "t.csv::b", "--geometry", "t.csv::x,y")
    assert [each["name"] for each in found["signals"]] == ["b"]
    assert found["mse"] == pytest.approx(np.mean((tool.read("r.h5")[:, 1] - 100 * b) ** 2))
    assert found["oracle"]["sigma"] == tool.read("r.h5", "sigma")[1]


def test_errors_join_rows_by_id_and_columns_by_name(tool):
    write(tool, result="id,[b]$x$,a\np,1,4\nq,2,\nr,5,6\n", truth="id,a,other,[b]$x$\nr,6,0,3\np,4,0,2\nq,5,0,\n")
    found = report(tool, "result.csv", "truth.csv", "--id", "id")
    assert (found["scored"], found["unfilled"], found["mse"], found["mae"]) == (4, 1, 5 / 4, 3 / 4)
    assert found["snr_db"] == pytest.approx(10 * np.log10((4 + 9 + 16 + 36) / 5))
    assert [(each["name"], each["mse"]) for each in found["signals"]] == [("[b]$x$", 2.5), ("a", 0)]
    assert found["signals"][1]["snr_db"] is None
    done = tool("eval", "result.csv", "truth.csv", "--id", "id")
    assert done.stdout.decode().splitlines()[1].split()[:4] == ["[b]$x$", "2", "2.500", "1.581"]
    assert "no estimate" in done.stderr


def test_one_truth_serves_many_columns_and_other_shapes_are_refused(tool):
    tool.write("result.h5", estimate=np.arange(5.0)[:, None] + [1, 2, 3])
    tool.write("truth.h5", one=np.arange(5.0), two=np.zeros((5, 2)))
    assert [each["mse"] for each in report(tool, "result.h5", "truth.h5::one")["signals"]] == [1, 4, 9]
    assert "neither by name nor by position" in tool.refuses("eval", "result.h5", "truth.h5::two")
    assert "--laplacian has no effect" in tool.refuses("eval", "result.h5", "truth.h5::one", "--laplacian", "norm")
    assert "give --sigma" in tool.refuses("eval", VALUES, TRUTH, "--geometry", POINTS)


def test_classes_are_scored_where_no_label_was_given(tool):
    write(
        tool,
        result="id,kind,labelled\na,cat,1\nb,dog,1\nc,cat,0\nd,cat,0\ne,dog,0\nf,,0\n",
        truth="id,kind\nf,dog\ne,dog\nd,[eel]\nc,cat\nb,cat\na,cat\n",
    )
    found = report(tool, "result.csv", "truth.csv")
    assert (found["scored"], found["error_rate"], found["classes"]) == (4, 0.5, ["[eel]", "cat", "dog"])
    assert (found["confusion"], found["unclassified"]) == ([[0, 1, 0], [0, 1, 0], [0, 0, 1]], [0, 0, 1])
    table = tool("eval", "result.csv", "truth.csv").stdout.decode().splitlines()
    assert table[-3].split() == ["[eel]", "0", "1", "0", "0"]
    tool.write("plain.h5", estimate=[0, 0, 1, 1], truth=[0, 1, 1, 1], labels=[0, np.nan, np.nan, 1])
    assert report(tool, "plain.h5", "plain.h5", "--labels", "plain.h5")["error_rate"] == 0.5


def test_a_result_of_classify_is_recognised(built):
    truth = built.read(TRUTH, "truth")
    built.write("labels.h5", labels=np.where(np.arange(500) % 10, np.nan, truth))
    built("classify", "frame.h5", "labels.h5", "-o", "classes.h5")
    found = report(built, "classes.h5", TRUTH, "--geometry", "frame.h5")
    assert (found["scored"], found["errors"]) == (450, np.sum(built.read("classes.h5") != truth))
    assert [each["name"] for each in found["decay"]] == found["classes"] == ["-3", "5"]


def test_the_curve_passes_through_the_result_and_the_theorem_holds(built):
    found = report(built, "kept.h5", TRUTH, "--geometry", "frame.h5")
    oracle = found["oracle"]
    assert oracle["noise"] == "kept"
    assert oracle["curve"][oracle["thresholds"].index(0.8)] == pytest.approx(found["mse"], rel=1e-6)
    assert oracle["curve"][0] == pytest.approx(np.var(built.read(VALUES, "values") - built.read(TRUTH, "truth")), 0.02)
    assert min(oracle["curve"]) < min(oracle["eigenbasis_curve"])
    assert oracle["theorem_bound"] == pytest.approx((2 * np.log(500) + 1) * (1 + oracle["oracle_bound"]) + 1)
    assert oracle["squared_error"] < oracle["universal_error"] < oracle["theorem_bound"]
    assert found["decay"][0]["levels"][0]["coefficient"] > 10 * found["decay"][0]["levels"][-1]["coefficient"]

    text = built("eval", "kept.h5::estimate", TRUTH, "--geometry", "frame.h5", "--sigma", 1).stdout.decode()
    assert all(part in text for part in (f"{oracle['oracle_bound']:.4g}", "Theorem 4.1", "simulated", "Hölder"))


def test_info_tells_what_stage_files_and_results_hold(built):
    text = built("info", "frame.h5").stdout.decode()
    assert all(part in text for part in ("A = 1.0000, B = 1.0000", "Tree depth", "Balance", "frame.h5::eigenvectors"))
    energies = [float(line.split()[-2]) for line in text.splitlines() if line.endswith("%")]
    np.testing.assert_allclose(energies[:8], np.sum(built.read("frame.h5", "atom_norms") ** 2, axis=1), rtol=1e-3)
    assert sum(energies[8:]) == pytest.approx(500, rel=1e-3)
    assert "threshold 0.8" in built("info", "kept.h5").stdout.decode()
    write(built, table="[red]$,\x1b[2Jb\n1,2\n3,4\n")
    text = built("info", "table.csv").stdout.decode()
    assert "'table.csv::[red]$'" in text
    assert "\x1b" not in text
