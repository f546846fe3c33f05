"""Columns without an order, through the library."""

import numpy as np
import pytest

import tightframe_cli as tf


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def waves(rng, points, count):
    return np.sin(5 * points @ rng.normal(size=(2, count)) + rng.uniform(0, 6, count))


def errors(points, values, truth, where=..., units=1):
    """The mean squared errors of the default and of the columns alone."""
    results = (tf.denoise(points, values, separate=separate, threads=1) for separate in (False, True))
    return [np.mean(((found.estimate - truth) / units)[where] ** 2) for found in results]


def test_unlike_quantities_share_their_maps(rng):
    points, units = rng.random((600, 2)), rng.permutation(np.geomspace(1e-3, 1e3, 16))
    truth = 3 * (waves(rng, points, 2) > 0) @ rng.normal(size=(2, 16)) * units
    together, apart = errors(points, truth + units * rng.normal(size=truth.shape), truth, units=units)
    assert together < apart / 2


@pytest.mark.parametrize("shape", [np.sign, np.positive])
def test_unrelated_columns_lose_nothing(rng, shape):
    points = rng.random((700, 2))
    truth = 2 * shape(waves(rng, points, 16))
    together, apart = errors(points, truth + rng.normal(size=truth.shape), truth)
    assert together < 1.05 * apart


def test_a_sparsely_sampled_column_is_filled_from_its_partner(rng):
    points = rng.random((400, 2))
    truth = 2 * waves(rng, points, 2) + rng.normal(size=(400, 1))
    values, gaps = truth + 0.2 * rng.normal(size=truth.shape), rng.random(truth.shape) < (0.5, 0)
    together, apart = errors(points, np.where(gaps, np.nan, values), truth, gaps)
    assert together < apart / 3


@pytest.mark.parametrize("shape", [(12, 120), (400, 24)])
def test_a_rough_table_of_low_rank_with_gaps(rng, shape):
    truth = rng.normal(size=(shape[0], 2)) @ rng.normal(size=(2, shape[1]))
    readings, gaps = truth + 0.2 * rng.normal(size=shape), rng.random(shape) < 0.25
    found = tf.denoise(rng.random((shape[0], 2)), np.where(gaps, np.nan, readings), errors=True, threads=1)
    assert np.mean((found.estimate - truth) ** 2) < 0.6 * 0.2**2
    assert np.median(found.sigma) == pytest.approx(0.2, rel=0.2)
    assert 0.88 < np.mean(((found.lower < readings) & (readings < found.upper))[gaps]) < 0.99


def test_one_huge_value_harms_no_other(rng):
    points = rng.random((400, 2))
    truth = 3 * waves(rng, points, 1) * rng.normal(size=12)
    values = truth + 0.3 * rng.normal(size=truth.shape)
    usual = np.mean((tf.denoise(points, values, threads=1).estimate - truth) ** 2)
    values[7, 3] = 1e15
    found = tf.denoise(points, values, despike=True, threads=1)
    assert np.argwhere(found.outliers).tolist() == [[7, 3]]
    assert np.mean((found.estimate - truth) ** 2) < 1.5 * usual


def test_exact_readings_are_kept_and_an_empty_column_stays_empty(rng):
    values = rng.normal(size=(10, 2)) @ rng.normal(size=(2, 60))
    values[rng.random(values.shape) < 0.2] = values[:, 5] = np.nan
    estimate, read = tf.denoise(rng.random((10, 2)), values, sigma=0, threads=1).estimate, ~np.isnan(values)
    assert np.allclose(estimate[read], values[read])
    assert np.flatnonzero(np.isnan(estimate).any(axis=0)).tolist() == [5]


def test_a_partner_with_noise_of_its_own_does_not_spoil_the_gaps(rng):
    points = rng.random((400, 2))
    truth, gaps = 8 * waves(rng, points, 1) * (1, 0.8, -1.2), rng.random((400, 3)) < 0.1
    together, apart = errors(points, np.where(gaps, np.nan, truth + 0.3 * rng.normal(size=truth.shape)), truth, gaps)
    assert together < 1.05 * apart
