"""Stations by times, through the library."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.signal import lfilter

import tightframe_cli as tf
from tightframe_cli.denoising.joint import records
from tightframe_cli.denoising.joint.order import are_times
from tightframe_cli.denoising.observations import NoiseModel, Observations, Signals

SIGMA = 0.3


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def network(rng, stations=24, times=300):
    """Points, a true table with an offset per station, and its noisy readings."""
    points = rng.random((stations, 2))
    maps = 2 * np.sin(3 * points @ rng.normal(size=(2, 4)) + rng.uniform(0, 6, 4))
    truth = 20 + rng.normal(size=(stations, 1)) + maps @ lfilter([0.4], [1, -0.9], rng.normal(size=(4, times)))
    return points, truth, truth + SIGMA * rng.normal(size=truth.shape)


def hidden(rng, values, share=0.2):
    return np.where(rng.random(values.shape) < share, np.nan, values)


def denoise(points, values, **options):
    return tf.denoise(points, values, threads=1, **options)


def left(estimate, truth, where=...):
    return np.mean((estimate - truth)[where] ** 2) / SIGMA**2


def test_gaps_and_noise_with_honest_error_bars(rng):
    points, truth, readings = network(rng)
    values = hidden(rng, readings)
    found, gaps = denoise(points, values, errors=True), np.isnan(values)
    assert left(found.estimate, truth, ~gaps) < 0.3
    assert left(found.estimate, truth, gaps) < 0.5
    assert np.median(found.sigma) == pytest.approx(SIGMA, rel=0.1)  # the offsets are no noise
    assert found.risk.mean() / SIGMA**2 == pytest.approx(left(found.estimate, truth, ~gaps), rel=0.3)
    assert 0.92 < np.mean(((found.lower < readings) & (readings < found.upper))[gaps]) < 0.98
    assert found.error[gaps].mean() > found.error[~gaps].mean()


def test_a_station_that_follows_another_a_step_later_is_filled_from_it(rng):
    source = rng.normal(size=401)
    values = np.array([source[1:], source[:-1]])
    values[1, 200:240] = np.nan
    found = denoise([0.0, 1.0], values, time=np.arange(400), sigma=0)
    assert np.mean((found.estimate[1] - source[:-1])[200:240] ** 2) < 0.25  # 1 without the lag
    assert np.array_equal(found.estimate[0], values[0])


def test_a_late_station_and_times_without_any_reading(rng):
    points, truth, values = network(rng)
    values[:4, :240] = values[:, 260] = np.nan
    estimate = denoise(points, values).estimate
    assert left(estimate, truth, np.s_[:4, :240]) < 1.5
    assert left(estimate, truth, np.s_[:, 260]) < 1.5 * left((truth[:, 259] + truth[:, 261]) / 2, truth[:, 260]) + 1


def test_an_empty_time_is_filled_among_very_few(rng):
    points, truth, values = network(rng, times=4)
    values[:, 2] = np.nan
    assert left(denoise(points, values, time=np.arange(4)).estimate, truth) < left(truth.mean(), truth) / 3


def test_an_unread_station_is_placed_by_its_covariate(rng):
    points, truth, values = network(rng, 40, 100)
    height = 8 * rng.normal(size=(40, 1))
    truth, values = truth + height, values + height
    values[:4] = np.nan
    plain, helped = (denoise(points, values, **more).estimate for more in ({}, {"covariates": height}))
    assert left(helped, truth, np.s_[:4]) < left(plain, truth, np.s_[:4]) / 4


def test_uneven_steps_are_honoured(rng):
    times = np.cumsum(rng.exponential(1, 200))
    truth = 3 * np.sin(times / rng.uniform(1.5, 5, (6, 1)))
    points, values = rng.random((6, 2)), hidden(rng, truth + 0.1 * rng.normal(size=truth.shape))
    uneven, even = (denoise(points, values, time=each).estimate for each in (times, np.arange(200)))
    assert left(uneven, truth, np.isnan(values)) < left(even, truth, np.isnan(values)) / 4


def test_spikes_are_listed_and_kept_or_replaced_and_harm_nothing(rng):
    points, truth, values = network(rng)
    usual, spiked = left(denoise(points, values).estimate, truth), rng.random(values.shape) < 0.004
    values[spiked] += 10
    values[3, 50], spiked[3, 50] = 1e20, True
    kept, replaced = denoise(points, values), denoise(points, values, despike=True)
    assert np.array_equal(kept.outliers, spiked)
    assert np.array_equal(kept.estimate[spiked], values[spiked])
    assert np.array_equal(kept.estimate[~spiked], replaced.estimate[~spiked])
    assert left(replaced.estimate, truth) < 1.2 * usual


def test_known_levels_of_each_reading_help(rng):
    points, truth, _ = network(rng)
    levels = np.exp(rng.uniform(-2.3, 1, truth.shape))
    values = truth + levels * rng.normal(size=truth.shape)
    assert (
        left(denoise(points, values, sigma=levels).estimate, truth) < left(denoise(points, values).estimate, truth) / 3
    )


@pytest.mark.parametrize("axis", [0, 1])
def test_the_quiet_half_of_the_stations_or_times_is_not_made_worse(rng, axis):
    points, truth, _ = network(rng)
    quiet = np.indices(truth.shape)[axis] < truth.shape[axis] // 2
    values = truth + np.where(quiet, 0.05, 1) * rng.normal(size=truth.shape)
    estimate = denoise(points, values).estimate
    assert left(estimate, truth, quiet) < left(values, truth, quiet)
    assert left(estimate, truth, ~quiet) < left(values, truth, ~quiet) / 3


def test_counts_keep_their_total_and_are_never_negative(rng):
    points, truth, _ = network(rng)
    exposure = rng.uniform(0.3, 5, 24)
    rate = np.exp((truth - 20) / 3)
    counts = hidden(rng, rng.poisson(exposure[:, None] * rate))
    found = denoise(points, counts, exposure=exposure, errors=True)
    assert found.lower.min() >= 0
    assert found.estimate.min() >= 0
    assert np.allclose(found.rate * exposure[:, None], found.estimate)
    assert found.estimate.mean() == pytest.approx(np.mean(exposure[:, None] * rate), rel=0.03)
    assert np.mean((found.rate - rate) ** 2) < np.nanmean((counts / exposure[:, None] - rate) ** 2) / 2


@pytest.mark.parametrize("as_edges", [False, True])
def test_the_order_of_the_rows_and_the_threads_change_nothing(rng, as_edges):
    points, _, values = network(rng, 12, 60)
    values, order = hidden(rng, values), rng.permutation(12)
    edges = sp.csr_array(np.linalg.norm(points[:, None] - points, axis=2) < 0.5).astype(float)
    geometry, shuffled = (edges, edges[order][:, order]) if as_edges else (points, points[order])
    again = tf.denoise(shuffled, values[order], threads=2).estimate
    assert np.allclose(again, denoise(geometry, values).estimate[order], atol=0.01 * SIGMA)


def test_a_long_record_recalls_a_station_that_a_block_lacks(rng, monkeypatch):
    monkeypatch.setattr(records, "MOST_PER_BLOCK", 500)
    points, truth, values = network(rng, 16, 1500)
    values[0, 300:] = np.nan
    assert left(denoise(points, values).estimate, truth, np.s_[0, 1000:]) < 2


def test_a_moving_front_on_many_stations_is_as_sharp_as_by_single_columns(rng):
    points = rng.random((500, 2))
    truth = 1.2 * (points[:, :1] < np.linspace(0.2, 0.9, 12))
    values = truth + SIGMA * rng.normal(size=truth.shape)
    together, apart = denoise(points, values, time=np.arange(12)), denoise(points, values, separate=True)
    assert left(together.estimate, truth) < 1.2 * left(apart.estimate, truth)


@pytest.mark.parametrize(("stations", "level"), [(1, 5.0), (2, 0.0), (9, -1e30)])
def test_a_constant_table_stays_constant(rng, stations, level):
    values = hidden(rng, np.full((stations, 40), level))
    found = denoise(rng.random((stations, 2)), values, time=np.arange(40), errors=True)
    assert np.allclose(found.estimate, level, atol=1e-6)


def test_times_are_told_from_shuffled_and_from_sorted_columns(rng):
    def ordered(values):
        return are_times(Signals(values.shape[1], lambda span: Observations.of(values[:, span], NoiseModel())))

    values = network(rng)[2]
    assert ordered(values)
    assert ordered(hidden(rng, values, 0.6))
    assert not ordered(values[:, rng.permutation(300)])
    assert not ordered(1.0 * rng.poisson(rng.gamma(4, 0.25, (400, 1)) * np.geomspace(0.05, 20, 600)))


def test_a_spike_at_the_first_time_is_lone_and_a_storm_is_not(rng):
    points, _, values = network(rng, 40, 120)
    values[5, 0] += 500
    values[np.argsort(points[:, 0])[:12], 60] += 15
    assert np.argwhere(denoise(points, values).outliers).tolist() == [[5, 0]]


def test_copies_of_a_station_count_once(rng):
    points, truth, values = network(rng)
    rows = np.r_[0:24, 0:10]
    estimate = denoise(points[rows], values[rows]).estimate
    assert np.array_equal(estimate[24:], estimate[:10])
    assert left(estimate, truth[rows]) < 1.2 * left(denoise(points, values).estimate, truth)


def test_empty_times_are_filled_by_the_true_steps_where_the_stations_matter_most(rng):
    points, times = rng.random((40, 2)), np.cumsum(rng.choice([0.1, 4], 120))
    truth = 2 * np.sin(4 * points[:, :1]) * np.cos(times / 9) + np.sin(times / 5)
    values = hidden(rng, truth + SIGMA * rng.normal(size=truth.shape), 0.1)
    values[:, 5::7] = np.nan
    lines = np.array([np.interp(times, times[each == each], each[each == each]) for each in values])
    empty = np.s_[:, 5:-1:7]
    assert left(denoise(points, values, time=times).estimate, truth, empty) < left(lines, truth, empty) / 2


def test_the_end_of_a_rising_record_is_not_pulled_to_its_start(rng):
    points, truth, values = network(rng, times=120)
    truth, values = truth + np.arange(120), values + np.arange(120)
    values[:, -3:] = np.nan
    assert abs(denoise(points, values).estimate - truth)[:, -3:].mean() < 3


def test_rain_keeps_its_zeros_and_claims_no_error(rng):
    points, truth, readings = network(rng)
    rain = np.maximum(readings - 21, 0)
    found = denoise(points, rain)
    assert not found.estimate[rain == 0].any()
    assert left(found.estimate, np.maximum(truth - 21, 0)) < left(rain, np.maximum(truth - 21, 0))
    assert np.isnan(found.risk).all()


def test_a_forward_filled_record_claims_no_error(rng):
    points, _, values = network(rng, times=40)
    found = denoise(points, np.repeat(values, 3, axis=1))
    assert np.isnan(found.risk).all()
    assert "repeat" in found.remarks[0]


@pytest.mark.parametrize("tilt", [0, 6])
def test_an_event_of_one_step_reaches_the_stations_that_missed_it(rng, tilt):
    points, truth, readings = network(rng, 40, 120)
    event = np.outer(8 + tilt * points[:, 0], np.arange(120) == 60)
    values = hidden(rng, readings + event, 0.1)
    values[:4, 60] = np.nan
    found = denoise(points, values, time=np.arange(120))
    assert abs(found.estimate - truth - event)[:, 59:62].max() < 1.5
    assert not found.outliers.any()


def test_the_steps_of_cumulative_totals_are_not_taken_for_noise(rng):
    truth = np.cumsum(5 * rng.random((40, 1)) * rng.random((40, 120)), axis=1)
    values = hidden(rng, truth + 0.1 * rng.normal(size=truth.shape), 0.05)
    found, read = denoise(rng.random((40, 2)), values, time=np.arange(120)), ~np.isnan(values)
    assert left(found.estimate, truth, read) <= left(values, truth, read)
