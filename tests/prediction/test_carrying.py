"""Results of the models for many columns, carried to other places."""

from dataclasses import dataclass

import numpy as np
import pytest
from beds import graph_of

import tightframe_cli as tf
from tightframe_cli.denoising.method import Blocking, Denoised, Domain, Places
from tightframe_cli.denoising.observations import NoiseModel, Observations, Signals
from tightframe_cli.denoising.prediction.carrying import Carried


@dataclass(frozen=True)
class AsGiven:
    blocking = Blocking(8)

    def __call__(self, block):
        sigma = np.zeros(block.values.shape[1])
        return Denoised(np.nan_to_num(block.values), sigma, sigma, error=np.zeros(block.values.shape))


def fields(points, count):
    turns = np.random.default_rng(1).normal(size=(2, count))
    return np.sin(4 * points @ turns + np.arange(count))


def carry(points, values, places, covariates=None, at_covariates=None):
    """The method, and a reader of blocks in the vertices' order."""
    graph = graph_of(points)
    known = None if covariates is None else covariates[graph.order]
    signals = Signals(values.shape[1], lambda which: Observations.of(values[graph.order, which], NoiseModel()))
    return Carried.of(
        Domain(graph, covariates=known, places=Places(places, at_covariates)), AsGiven(), signals
    ), signals.read


@pytest.mark.parametrize("n", [25, 700])
def test_intervals_cover_in_columns_of_any_unit_and_blocks_have_no_effect(n):
    rng = np.random.default_rng(0)
    points = rng.random((n + 300, 2))
    values = (fields(points, 20) + 0.2 * rng.normal(size=(n + 300, 20))) * np.geomspace(1e-3, 1e3, 20)
    method, read = carry(points[:n], values[:n], points[n:])
    whole, part = method(read(slice(0, 20))), method(read(slice(5, 7)))
    inside = (whole.lower < values[n:]) & (values[n:] < whole.upper)
    assert 0.92 < inside.mean() < 0.98
    assert inside.mean(axis=0).min() > 0.75
    np.testing.assert_allclose(part.upper, whole.upper[:, 5:7])


def test_a_site_without_any_reading_has_no_say():
    points = np.random.default_rng(0).random((60, 2))
    values = 100 + fields(points, 4)
    method, read = carry(points, np.r_[np.full((1, 4), np.nan), values[1:]], points[:1])
    np.testing.assert_allclose(method(read(slice(0, 4))).estimate, values[:1], atol=0.2)


def test_covariates_are_carried_too():
    rng = np.random.default_rng(0)
    points, height = rng.random((250, 2)), rng.normal(size=(250, 1))
    values = fields(points, 5) + height * np.arange(5)
    method, read = carry(points[:200], values[:200], points[200:], height[:200], height[200:])
    assert np.mean((method(read(slice(0, 5))).estimate - values[200:]) ** 2) < 0.005


def test_counts_get_a_rate_and_an_interval_for_a_new_count_at_the_usual_exposure():
    rng = np.random.default_rng(0)
    points, people = rng.random((500, 2)), rng.uniform(500, 1500, 200)
    rate = 0.01 * np.exp(fields(points, 1)[:, 0])
    found = tf.denoise(points[:200], rng.poisson(people * rate[:200]), exposure=people, at=points[200:], threads=1)
    assert np.mean(np.log(found.rate / rate[200:]) ** 2) < 0.03
    assert np.mean(abs(found.rate - rate[200:]) < 1.96 * found.rate_error) > 0.88
    np.testing.assert_allclose(found.estimate, np.median(people) * found.rate)
    new = rng.poisson(np.median(people) * rate[200:])
    assert 0.93 < np.mean((found.lower <= new) & (new <= found.upper)) < 0.995
    np.testing.assert_array_equal(found.upper, np.round(found.upper))
