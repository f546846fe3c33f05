"""Confidence, suspect labels, suggestions and the treatment of features, through the library."""

import logging
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

import tightframe_cli as tf
from tightframe_cli.classification.confidence import log_odds
from tightframe_cli.classification.kernels import TreeKernel
from tightframe_cli.classification.suggestions import suggest


def clusters(seed, n=900, classes=6, spread=1.0, dimension=8):
    rng = np.random.default_rng(seed)
    truth = rng.integers(classes, size=n)
    return spread * rng.normal(size=(classes, dimension))[truth] + rng.normal(size=(n, dimension)), truth


def shown(truth, rows):
    labels = np.full(len(truth), np.nan)
    labels[rows] = truth[rows]
    return labels


def calibration_error(confidence, right):
    return abs(np.bincount(np.minimum(10 * confidence, 9).astype(int), confidence - right)).sum() / len(right)


def trees(points):
    return tf.build_frame(points, frame="haar", trees=12)


def test_log_odds_are_those_of_the_softmax():
    rng = np.random.default_rng(0)
    scores, chosen = rng.normal(size=(50, 4)), rng.integers(4, size=50)
    np.testing.assert_allclose(expit(log_odds(scores, chosen, 3.0)), softmax(3 * scores, axis=1)[range(50), chosen])


@pytest.mark.parametrize("method", ["auto", "haar"])
@pytest.mark.parametrize("spread", [0.7, 1.1, 2.0])
def test_confidence_is_the_chance_of_being_right(spread, method):
    points, truth = clusters(1, spread=spread)
    labels = np.column_stack([shown(truth, slice(first, first + 80)) for first in range(0, 480, 80)])
    found = tf.classify(trees(points), labels, method=method)
    assert (
        calibration_error(found.confidence[~found.labelled], (found.estimate == truth[:, None])[~found.labelled]) < 0.07
    )
    assert (found.confidence[found.labelled] == 1).all()


def test_labels_that_are_noise_give_little_confidence():
    points, _ = clusters(0)
    found = tf.classify(trees(points), shown(np.random.default_rng(1).integers(4, size=900), slice(300)))
    assert 0.15 < found.confidence[300:].mean() < 0.35


def test_a_class_without_labels_has_low_confidence():
    points, truth = clusters(2, spread=2.0)
    found = tf.classify(trees(points), shown(truth, np.flatnonzero(truth > 0)[:60]))
    assert np.median(found.confidence[truth == 0]) < 0.3 < 0.85 < np.median(found.confidence[truth > 0])


def test_a_few_far_points_have_low_confidence():
    points, truth = clusters(3, spread=2.0)
    points[-4:] += 30
    assert tf.classify(points, shown(truth, slice(60)), trees=12).confidence[-4:].max() < 0.1


def test_a_large_class_with_as_few_labels_as_a_small_one_is_not_doubted():
    truth = np.repeat([0, 1, 2], [800, 50, 50])
    points = np.random.default_rng(0).normal(size=(900, 6)) + 7 * np.eye(6)[truth]
    found = tf.classify(trees(points), shown(truth, np.r_[:8, 800:808, 850:858]))
    assert np.median(found.confidence[:800]) > 0.65


def test_unsure_points_are_left_unlabelled_on_request():
    points, truth = clusters(0)
    frame, labels = trees(points), shown(truth, slice(60))
    every, sure = tf.classify(frame, labels), tf.classify(frame, labels, min_confidence=0.8)
    kept = every.confidence >= 0.8
    np.testing.assert_array_equal(sure.estimate, np.where(kept, every.estimate, np.nan))
    assert np.mean(sure.estimate[kept] == truth[kept]) > np.mean(every.estimate == truth) + 0.05


@pytest.mark.parametrize("count", [150, 1500])
def test_wrong_labels_are_marked_and_kept(count):
    points, truth = clusters(4, n=1600, spread=2.0)
    labels, wrong = shown(truth, slice(count)), np.arange(0, count, 15)
    labels[wrong] = (labels[wrong] + 1 + wrong % 4) % 6
    found = tf.classify(trees(points), labels)
    assert found.suspect[wrong].mean() >= 0.8
    assert np.delete(found.suspect, wrong).sum() <= 0.02 * count
    np.testing.assert_array_equal(found.estimate[:count], labels[:count])


def test_the_only_label_of_a_class_is_not_suspect():
    points, truth = clusters(4, spread=3.0)
    rows = np.r_[np.flatnonzero(truth > 0)[:60], np.argmin(truth)]
    assert not tf.classify(trees(points), shown(truth, rows)).suspect.any()


def test_suggestions_without_labels_find_every_cluster():
    points, truth = clusters(5, classes=10, spread=3.0)
    found = tf.classify(trees(points), suggest=10)
    assert sorted(truth[found.suggested]) == list(range(10))
    assert np.isnan(found.estimate).all()
    assert not found.confidence.any()


def test_suggestions_go_to_the_classes_that_the_labels_missed():
    points, truth = clusters(6, n=2000, classes=10, spread=2.0)
    labels = shown(truth, np.flatnonzero(truth < 6)[:30])
    suggested = tf.classify(trees(points), labels, suggest=5).suggested
    assert suggested.sum() == 5
    assert set(truth[suggested]) >= {6, 7, 8, 9}


def test_each_suggestion_is_the_best_by_brute_force():
    rng = np.random.default_rng(0)
    forest, doubt, labelled = trees(rng.random((80, 2))).stage.haar.content.trees, rng.random(80), [3, 40]
    alike = TreeKernel.of(forest, np.arange(80)).gram()
    doubt[labelled] = 0
    for found in suggest(forest, np.array(labelled), doubt, 8, seed=0):
        served = np.maximum(alike, alike[labelled].max(axis=0)) @ doubt
        assert served[found] == pytest.approx(served.max())
        labelled.append(found)


def test_more_suggestions_than_points_are_all_the_unlabelled():
    assert tf.classify([0.0, 1.0, 2.0], ["a", None, None], suggest=5).suggested.tolist() == [False, True, True]


def unlike_units(seed=0):
    points, truth = clusters(seed, n=300, classes=3, spread=2.0)
    return points * [0.01, 3, 1000, 0.1, 40, 0.002, 1, 500], truth


def test_features_in_unlike_units_are_standardised(caplog):
    points, truth = unlike_units()
    labels = shown(truth, slice(15))
    with caplog.at_level(logging.INFO):
        found = tf.classify(points, labels)
    assert "Columns: standardised" in caplog.text
    expected = tf.classify((points - points.mean(axis=0)) / points.std(axis=0), labels, standardize=False)
    np.testing.assert_array_equal(found.estimate, expected.estimate)
    raw = tf.classify(points, labels, standardize=False)
    assert np.mean(found.estimate != truth) < 0.03 < np.mean(raw.estimate != truth)


def kinds_of_points():
    rng, (table, _) = np.random.default_rng(0), unlike_units()
    left, sizes, _ = np.linalg.svd(table - table.mean(axis=0), full_matrices=False)
    pixels = np.minimum(rng.exponential(size=(300, 40)) * np.geomspace(0.1, 3000, 40), 255).round()
    yield "a narrow strip", rng.random((300, 2)) * [1000, 1], False
    yield "named coordinates", pd.DataFrame(table[:, :3], columns=["easting", "northing", "depth"]), False
    yield "named features", pd.DataFrame(table[:, :3], columns=["dose", "age", "income"]), True
    yield "components", left * sizes, False
    yield "some rows of components", rng.normal(size=(300, 30)) * np.geomspace(30, 1, 30), False
    yield "pixels", pixels, False
    yield "counts", rng.poisson(rng.lognormal(0, 2, 120), (300, 120)), False
    yield "a constant column", np.c_[table, np.ones(300)], True


@pytest.mark.parametrize(("points", "expected"), [pytest.param(*case, id=name) for name, *case in kinds_of_points()])
def test_only_features_are_standardised(points, expected):
    assert tf.classify(points, np.arange(300) % 2, trees=1).options.get("standardize", False) == expected


def test_stored_trees_cannot_be_standardised(caplog):
    points, truth = unlike_units()
    frame = trees(points)
    with pytest.raises(tf.InputError, match="standardize has no effect"):
        tf.classify(frame, truth, standardize=True)
    tf.classify(frame, truth)
    assert "unlike units" in caplog.text


def test_many_classes_take_a_few_copies_of_their_scores():
    n, classes = 4000, 600
    frame = tf.build_frame(np.random.default_rng(0).random((n, 2)), frame="haar", trees=3)
    labels = shown(np.arange(n) % classes, slice(2 * classes))
    tracemalloc.start()
    scores = tf.classify(frame, labels, threads=1).scores
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * scores.nbytes + 100e6  # beside the matrices between 1,000 labels


@pytest.mark.parametrize(("count", "most"), [(10, 0.63), (30, 0.55), (100, 0.53)])
def test_coin_flips_give_about_even_odds(count, most):
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=(300, 20)).astype(float)
    labels[:2], labels[count:] = [[0], [1]], np.nan
    assert 0.45 < tf.classify(trees(rng.random((300, 2))), labels).confidence[count:].mean() < most
