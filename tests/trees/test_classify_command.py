import numpy as np
import pandas as pd
import pytest

import tightframe_cli as tf


@pytest.fixture
def table(tool):
    rng = np.random.default_rng(0)
    truth = np.arange(150) % 3
    points = (rng.normal(size=(150, 5)) + 5 * np.eye(5)[truth]) * [1, 1000, 0.01, 30, 1]
    labels = np.where(np.arange(150) < 45, np.array(["ash", "elm", "oak"])[truth], "")
    labels[0] = "oak"
    ids = pd.Index([f"p{row}" for row in range(150)], name="id")
    points, labels = pd.DataFrame(points, ids, list("abcde")), pd.Series(labels, ids, name="kind")
    points.to_csv(tool.folder / "points.csv")
    labels.to_csv(tool.folder / "labels.csv")
    return points, labels


def test_the_command_writes_what_the_library_returns(tool, table):
    summary = tool("classify", "points.csv", "labels.csv", "--suggest", 4, "-o", "out.h5").stderr
    expected = tf.classify(*table, suggest=4)
    for name in "confidence", "suspect", "suggested":
        np.testing.assert_allclose(tool.read("out.h5", name).ravel(), getattr(expected, name), atol=1e-4)
    assert "Columns: standardised" in summary
    assert "that are kept: p0" in summary
    assert ", ".join(expected.suggested.index[expected.suggested]) in summary


def test_a_table_has_the_confidence_and_no_class_where_it_is_low(tool, table):
    tool("classify", "points.csv", "labels.csv", "--min-confidence", 0.9, "--no-standardize", "-o", "out.csv")
    found = pd.read_csv(tool.folder / "out.csv")
    assert 0 < found["kind"].isna().sum() < 105
    assert (found["kind"].isna() == (found["kind_confidence"] < 0.9)).all()


@pytest.mark.parametrize("labels", [[], ["empty.csv"]])
@pytest.mark.parametrize("output", ["out.csv", "out.h5"])
def test_suggestions_need_no_labels(tool, table, labels, output):
    table[1].str.slice(0, 0).to_csv(tool.folder / "empty.csv")
    tool("classify", "points.csv", *labels, "--suggest", 3, "-o", output)
    if output == "out.h5":
        marked = tool.read(output, "suggested").ravel()
    else:
        marked = pd.read_csv(tool.folder / output).filter(like="suggested").squeeze()
    assert sorted(np.flatnonzero(marked) % 3) == [0, 1, 2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "LABELS is missing"),
        (["labels.csv", "--suggest", 0], "--suggest must be"),
        (["labels.csv", "--min-confidence", 80], "at most 1"),
    ],
)
def test_refusals(tool, table, arguments, message):
    assert message in tool.refuses("classify", "points.csv", *arguments)
