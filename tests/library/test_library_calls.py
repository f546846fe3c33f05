"""The library: the same results as the commands, in the caller's layout, and no trace left in the process."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from beds import jump, noisy, roll
from hypothesis import given
from hypothesis import strategies as st

import tightframe_cli as tf
from tightframe_cli.api.job import spans
from tightframe_cli.denoising.method import Blocking
from tightframe_cli.options import Method

POINTS, SQUARE = roll(150)
VALUES = noisy(jump(SQUARE), draws=3)
NAMES = [f"s{number}" for number in range(150)]
QUICK = {"method": "frame", "sigma": 1}


@pytest.mark.parametrize("method", Method)
def test_the_function_and_the_command_agree(tool, method):
    tool(
        "denoise",
        tool.write("p.h5", points=POINTS),
        tool.write("v.h5", values=VALUES),
        "--method",
        method,
        "-o",
        "r.h5",
    )
    found = tf.denoise(POINTS, VALUES, method=method.value)
    for name in "estimate", "sigma", "risk":
        np.testing.assert_allclose(getattr(found, name), tool.read("r.h5", name), atol=1e-4)


@pytest.mark.parametrize("method", ["auto", "haar"])
def test_they_agree_on_classes(tool, method):
    labels = np.where(np.arange(150) < 20, jump(SQUARE), np.nan)
    tool(
        "classify",
        tool.write("p.h5", points=POINTS),
        tool.write("l.h5", labels=labels),
        "--method",
        method,
        "-o",
        "r.h5",
    )
    np.testing.assert_array_equal(tf.classify(POINTS, labels, method=method).estimate, tool.read("r.h5"))


def test_a_call_prints_nothing_and_changes_nothing_in_the_process():
    script = """
import gc, logging, os, signal, sys, warnings
import tightframe_cli as tf
assert "numpy" not in sys.modules
import numpy as np, scipy.linalg, scipy.spatial
from threadpoolctl import threadpool_info, threadpool_limits
threadpool_limits(2)
def state():
    limits = {each["filepath"]: each["num_threads"] for each in threadpool_info()}
    return (dict(os.environ), limits, gc.get_threshold(), signal.getsignal(signal.SIGTERM), np.geterr(),
            list(logging.root.handlers), np.random.get_state()[1].tolist())
before, points = state(), np.random.default_rng(0).random((900, 2))
values = np.where(points[:, 0] < 0.1, np.nan, points[:, 1])
tf.denoise(points, values, threads=2), tf.classify(points, values.round()), tf.build_frame(points, engine="exact")
tf.denoise(np.repeat(100 * points, 2, axis=0), np.arange(1800.0), k=1)  # about which the command would warn
assert state() == before, [pair for pair in zip(state(), before) if pair[0] != pair[1]]
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", ""), done.stderr


def test_every_kind_of_geometry_gives_the_same_estimate(tmp_path, tool):
    expected = tf.denoise(POINTS, VALUES, **QUICK).estimate
    graph = tf.build_graph(POINTS)
    tf.save(tmp_path / "frame.h5", frame := tf.build_frame(graph))
    tool("build-graph", tool.write("p.h5", points=POINTS), "-o", "graph.h5")
    for geometry in graph, graph.adjacency, frame, tf.load(tmp_path / "frame.h5"), tf.load(tmp_path / "graph.h5"):
        np.testing.assert_allclose(tf.denoise(geometry, VALUES, **QUICK).estimate, expected, atol=1e-8)
    tool("denoise", "frame.h5", tool.write("v.h5", values=VALUES), "--method", "frame", "--sigma", 1, "-o", "r.h5")
    np.testing.assert_allclose(tool.read("r.h5"), expected, atol=1e-8)


def test_values_may_be_flat_sparse_or_masked():
    expected = tf.denoise(POINTS, VALUES, **QUICK).estimate
    np.testing.assert_allclose(tf.denoise(POINTS, list(VALUES[:, 0]), **QUICK).estimate, expected[:, 0])
    np.testing.assert_allclose(tf.denoise(POINTS, sp.csr_matrix(VALUES), **QUICK).estimate, expected)
    hidden = VALUES > 6
    np.testing.assert_array_equal(
        tf.denoise(POINTS, np.ma.array(VALUES, mask=hidden), method="haar").estimate,
        tf.denoise(POINTS, np.where(hidden, np.nan, VALUES), method="haar").estimate,
    )


@pytest.mark.parametrize("options", [{}, {"engine": "chebyshev"}, {"frame": "haar", "trees": 3}])
def test_a_frame_is_parseval_in_the_callers_order(options):
    frame = tf.build_frame(POINTS, **options)
    tolerance = 0.15 if "engine" in options else 1e-5  # polynomials are tight to about a percent
    for values in VALUES, VALUES[:, 0]:
        np.testing.assert_allclose(frame.synthesize(frame.analyze(values)), values, atol=tolerance)
    if "frame" not in options:
        assert frame.analyze(np.eye(150)[7])[-1].argmax() == 7
        assert frame.atom_norms.shape == (8, 150)


def test_dataframes_are_joined_by_index_and_come_back_as_they_came():
    places, table = pd.DataFrame(POINTS, NAMES), pd.DataFrame(VALUES, NAMES, ["a", "b", "c"])
    expected = pd.DataFrame(tf.denoise(POINTS, VALUES, **QUICK).estimate, NAMES, table.columns)
    shuffled = table.sample(frac=1, random_state=0)
    found = tf.denoise(places, shuffled, **QUICK)
    pd.testing.assert_frame_equal(found.estimate, expected.loc[shuffled.index])
    assert list(found.sigma.index) == ["a", "b", "c"]
    pd.testing.assert_frame_equal(tf.denoise(places, shuffled.T, **QUICK).estimate, found.estimate.T)
    pd.testing.assert_series_equal(tf.denoise(places, shuffled["b"], **QUICK).estimate, found.estimate["b"])
    filled = tf.denoise(tf.build_graph(places), table["a"].iloc[5:]).estimate
    assert list(filled.index) == NAMES[5:] + NAMES[:5]
    assert filled.notna().all()


def test_columns_named_lat_and_lon_lie_on_the_globe():
    places = pd.DataFrame({"lat": [0, 0, 0], "lon": [179, -179, 170], "elevation": [0, 900, 0]})
    graph = tf.build_graph(places, graph="knn", k=1)
    assert (graph.options["metric"], graph.adjacency[0, 1]) == ("haversine", 1)


def test_side_inputs_are_joined_by_index_too():
    places, values = pd.DataFrame(POINTS, NAMES), pd.Series(VALUES[:, 0], NAMES)
    sigma = pd.Series(np.linspace(0.5, 2, 150), NAMES)
    found = tf.denoise(places, values, sigma=sigma.iloc[::-1]).estimate
    np.testing.assert_allclose(found, tf.denoise(POINTS, VALUES[:, 0], sigma=sigma.to_numpy()).estimate)
    assert abs(found - tf.denoise(places, values, sigma=1).estimate).max() > 0.01


def test_places_bring_their_covariates_and_keep_their_index():
    sites = pd.DataFrame(SQUARE, NAMES, ["x", "y"]).assign(soil=np.resize(["sand", "clay", "peat"], 150))
    values = sites["x"] + 5 * (sites["soil"] == "clay") + 0.1 * (VALUES[:, 0] - jump(SQUARE))
    places = sites.iloc[[148, 147]][["soil", "y", "x"]]
    found = tf.denoise(sites[["x", "y"]][:140], values[:140], covariates=sites["soil"][:140], at=places)
    pd.testing.assert_series_equal(found.estimate, places["x"] + [5, 0], atol=0.2, check_names=False)


@pytest.mark.parametrize("centre", [0, 180])
def test_a_grid_covers_the_short_way_round_the_globe(centre):
    lon = (centre + 2 * SQUARE[:, 0] - 1 + 180 * (centre > 0)) % 360 - 180 * (centre > 0)
    found = tf.denoise(np.c_[lon, SQUARE[:, 1]], SQUARE[:, 0], metric="haversine", grid=8)
    np.testing.assert_allclose(found.estimate, (found.points[:, 0] - centre + 1) / 2, atol=0.05)


COUNTS = np.arange(150) % 5


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (VALUES, {"method": "frame", "kernel_width": 2}, "kernel_width has no effect on method='frame'"),
        (VALUES, {"graph": "nearest"}, "graph must be 'knn' or 'wknn'"),
        (VALUES, {"k": 2.5}, "k must be a whole number, not 2.5"),
        (VALUES, {"sigma": -1}, "sigma must be a finite number at least 0"),
        (VALUES, {"sigma": np.ones((150, 2))}, "sigma needs one column, or one for each of the 3 signals"),
        (VALUES, {"sigma": np.ones(150), "method": "frame"}, "for each point has no effect on method='frame'"),
        (VALUES, {"threads": 0}, "threads must be"),
        (VALUES[:9], {}, "values has 9 rows, and the geometry 150"),
        (np.full(150, np.inf), {}, "must be finite"),
        (["a"] * 150, {}, "must be real numbers"),
        (VALUES, {"time": [3, 2, 1]}, "times must increase"),
        (COUNTS, {"exposure": 1.0 - 2 * (np.arange(150) == 6)}, "exposure: row 7 is negative"),
        (COUNTS, {"exposure": 1.0 * (np.arange(150) != 6)}, "row 7 of column 1 has cases, but its exposure is 0"),
        (COUNTS, {"exposure": np.ones(150), "sigma": 1}, "sigma has no effect on exposure"),
        (VALUES, {"grid": 10}, "grid needs two coordinates, not 3"),
        (VALUES, {"at": POINTS[:4, :2]}, "at has 2 coordinate"),
        (VALUES, {"at": POINTS[:4], "covariates": SQUARE}, "needs at_covariates"),
    ],
)
def test_errors_name_keywords(values, options, message):
    with pytest.raises(tf.InputError, match=message) as caught:
        tf.denoise(POINTS, values, **options)
    assert "--" not in str(caught.value)


def test_what_cannot_be_paired_or_placed_is_refused():
    with pytest.raises(TypeError, match="sigm"):
        tf.denoise(POINTS, VALUES, sigm=1)
    with pytest.raises(tf.InputError, match="such as '0' beside 's0'"):
        tf.denoise(pd.DataFrame(POINTS, NAMES), pd.DataFrame(VALUES))
    with pytest.raises(tf.InputError, match="at needs coordinates"):
        tf.denoise(tf.build_graph(POINTS).adjacency, VALUES, at=POINTS)


@given(st.integers(1, 60), st.integers(1, 9), st.none() | st.integers(0, 5), st.integers(1, 4), st.data())
def test_the_spans_cover_a_shard_once_and_read_the_same_columns_as_the_whole_run(total, width, margin, workers, data):
    start = data.draw(st.integers(0, total))
    own, blocking = range(start, data.draw(st.integers(start, total))), Blocking(width, margin)
    tasks = spans(own, total, blocking, workers)
    assert [column for span in tasks for column in range(total)[span.read][span.kept]] == list(own)
    whole = [span.read for span in spans(range(total), total, blocking, 1)]
    assert margin is None or all(span.read in whole for span in tasks)
