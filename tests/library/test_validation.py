"""`validate`."""

import json

import numpy as np
import pytest
from beds import graph_of

import tightframe_cli as tf
from tightframe_cli.evaluation import folds


def field(n, seed=0):
    rng = np.random.default_rng(seed)
    points = rng.random((n, 2))
    return points, 2 * np.sin(5 * points[:, 0]) * np.cos(4 * points[:, 1]) + 0.3 * rng.normal(size=n)


def stations():
    rng, hours = np.random.default_rng(1), np.arange(200)
    points = rng.random((15, 2))
    weather = np.cumsum(rng.normal(size=(2, 200)), axis=1)
    return points, points @ weather + np.sin(hours / 4) + rng.normal(size=(15, 1)) + 0.1 * rng.normal(size=(15, 200))


def test_the_score_is_that_of_readings_kept_out_beforehand():
    points, values = field(900)
    found = tf.validate(points[:300], values[:300], folds=5)
    beforehand = np.mean((tf.denoise(points[:300], values[:300], at=points[300:]).estimate - values[300:]) ** 2)
    assert found.mse == pytest.approx(beforehand, rel=0.25)
    assert found.mse < found.baselines["nearest"]["mse"] < found.baselines["mean"]["mse"]
    assert 0.9 < found.coverage < 0.99
    assert sorted(found.rows) == list(range(300))
    np.testing.assert_array_equal(found.readings, values[found.rows])


@pytest.mark.parametrize("data", [field(80), stations()], ids=["map", "series"])
def test_a_hidden_reading_takes_no_part_in_its_own_prediction(data):
    points, values = data
    before = tf.validate(points, values, folds=2)
    changed = values.reshape(len(points), -1).copy()
    changed[before.rows[0], before.columns[0]] += 0.7
    after = tf.validate(points, changed, folds=2)
    assert after.readings[0] == before.readings[0] + 0.7
    assert (after.predicted[0], after.lower[0]) == (before.predicted[0], before.lower[0])
    assert all(after.simple[name][0] == before.simple[name][0] for name in before.simple)


def test_a_copy_is_hidden_with_its_twin():
    graph = graph_of(np.tile(field(50)[0], (2, 1)))
    for split in folds.scattered, folds.regions, folds.outages:
        numbers = split(graph, np.ones((100, 30), bool), 4, np.random.default_rng(0))[graph.vertex_of_row]
        np.testing.assert_array_equal(numbers[:50], numbers[50:])
        assert set(numbers.ravel()) == {0, 1, 2, 3}


def test_blocks_are_harder_than_single_readings():
    points, values = field(400)
    single, blocks = (tf.validate(points, values, method="haar", trees=4, blocks=each) for each in (False, True))
    assert blocks.scheme == "regions"
    assert blocks.baselines["nearest"]["mse"] > 1.2 * single.baselines["nearest"]["mse"]
    assert np.isnan(blocks.coverage)


def test_a_series_is_hidden_in_outages_and_compared_with_interpolation_in_time(tool):
    points, values = stations()
    files = tool.write("p.h5", points=points), tool.write("v.h5", values=values)
    done = tool("validate", *files, "--blocks", "--folds", 4, "--json")
    report = json.loads(done.stdout)
    assert (report["scheme"], report["hidden"], done.stderr.count("Graph:")) == ("outages", values.size, 1)
    assert set(report["baselines"]) == {"mean", "nearest", "time"}
    assert report["mse"] < 0.3 * min(each["mse"] for each in report["baselines"].values())
    assert report["mae"] ** 2 < report["mse"]
    assert report["coverage"] > 0.85


def test_angles_are_scored_the_short_way_round():
    points, values = field(200)
    found = tf.validate(points, 20 * values % 360, period=360, folds=2)
    assert found.mse < found.baselines["mean"]["mse"] < 30**2
    assert found.coverage > 0.85


def test_the_command_prints_a_table_per_column_and_refuses_what_cannot_predict(tool):
    points, values = field(60)
    files = tool.write("p.h5", points=points), tool.write("v.h5", values=np.c_[values, 1000 * values[::-1]])
    assert tool("validate", *files, "--method", "haar").stdout.decode().count("the nearest reading") == 2
    assert "cannot fill gaps" in tool.refuses("validate", *files, "--method", "frame")
