"""Estimates at other places, error bars and covariates, through the library."""

import numpy as np
import pytest
from beds import denoise, mse
from scipy.ndimage import gaussian_filter

from tightframe_cli.denoising.prediction import effort

PLACES = np.random.default_rng(9).random((600, 2))
BARS = "estimate", "error", "lower", "upper"
both_sizes = pytest.mark.parametrize("n", [150, 900], ids=["exact", "cells"])


def waves(points):
    return np.sin(6 * points[:, 0] + 1) * np.cos(5 * points[:, 1])


def stepped(points):
    return waves(points) + 4 * (points[:, 0] + 0.3 * points[:, 1] > 0.6)


def survey(n, signal=waves, sigma=0.2):
    rng = np.random.default_rng(n)
    points = rng.random((n, 2))
    return points, signal(points) + sigma * rng.normal(size=n)


def normal(*shape):
    return np.random.default_rng(7).normal(size=shape)


def covered(found, readings):
    return np.mean((found.lower <= readings) & (readings <= found.upper))


@both_sizes
def test_a_place_gets_the_same_result_whatever_else_is_asked_and_however_the_rows_are_ordered(n):
    points, values = survey(n, stepped)
    whole = denoise(points, values, at=PLACES)
    part = denoise(points[::-1], values[::-1], at=np.vstack([PLACES[:5], [[40, -9]]]), threads=2)
    for name in BARS:
        np.testing.assert_allclose(getattr(part, name)[:5], getattr(whole, name)[:5], atol=1e-3)


@both_sizes
def test_results_shift_and_scale_with_the_values_and_ignore_the_unit_of_length(n):
    points, values = survey(n)
    plain, moved = (
        denoise(points, values, at=PLACES),
        denoise(1e4 * points + 5e6, 7 + 1e6 * values, at=1e4 * PLACES + 5e6),
    )
    np.testing.assert_allclose((moved.estimate - 7) / 1e6, plain.estimate, atol=0.01)
    np.testing.assert_allclose(moved.error / 1e6, plain.error, rtol=0.1)


@both_sizes
@pytest.mark.parametrize("signal", [waves, stepped])
def test_intervals_cover_new_readings_and_errors_cover_the_truth(n, signal):
    found = denoise(*survey(n, signal), at=PLACES)
    assert 0.91 < covered(found, signal(PLACES) + 0.2 * normal(600)) < 0.995
    assert np.mean(abs(found.estimate - signal(PLACES)) < 1.96 * found.error) > 0.88


def test_a_jump_stays_sharp_between_the_readings_and_its_error_is_larger():
    found, away = denoise(*survey(900, stepped), at=PLACES), abs(PLACES[:, 0] + 0.3 * PLACES[:, 1] - 0.6)
    assert mse(found.estimate[away > 0.05], stepped(PLACES)[away > 0.05]) < 0.01
    assert found.error[away < 0.02].mean() > 3 * found.error[away > 0.1].mean()


def test_errors_at_the_readings_are_honest_grow_in_a_hole_and_leave_the_estimate_alone():
    points, values = survey(900, stepped, 0.5)
    values[hole := np.hypot(*(points - [0.25, 0.4]).T) < 0.15] = np.nan
    found = denoise(points, values, errors=True)
    misses = abs(found.estimate - stepped(points))
    assert np.mean(misses < 1.96 * found.error) > 0.88
    assert np.median(found.error) < 2.5 * np.median(misses)
    assert np.median(found.error[hole]) > 1.2 * np.median(found.error[~hole])
    np.testing.assert_allclose(denoise(points, values).estimate, found.estimate, atol=1e-4)


def test_known_noise_levels_weigh_the_readings_and_are_no_part_of_the_error():
    points, sigma = survey(400)[0], np.geomspace(0.02, 3, 400)
    found = denoise(points, waves(points) + sigma * normal(400), sigma=sigma, at=PLACES)
    assert mse(found.estimate, waves(PLACES)) < 0.003
    assert np.mean(found.error**2) < 0.006


def test_with_exact_readings_their_roughness_is_part_of_the_error():
    points, values = survey(300)
    values[:60] = np.nan
    found = denoise(points, values, sigma=0, errors=True)
    np.testing.assert_array_equal(found.estimate[60:], values[60:])
    np.testing.assert_array_equal(found.error[60:], 0)
    assert np.median(found.error[:60]) == pytest.approx(0.21, rel=0.25)


def test_skewed_values_get_skewed_intervals():
    points, logs = survey(300, sigma=0.4)
    found = denoise(points, np.exp(logs), at=PLACES)
    assert 0.91 < covered(found, np.exp(waves(PLACES) + 0.4 * normal(600))) < 0.99
    assert np.median((found.upper - found.estimate) / (found.estimate - found.lower)) > 1.3


@both_sizes
def test_outliers_and_copies_of_rows_do_no_harm(n):
    points, values = survey(n)
    usual = mse(denoise(points, values, at=PLACES).estimate, waves(PLACES))
    spoilt = np.r_[1e20, 30, values[2:]]
    found = denoise(np.r_[points, points[50:]], np.r_[spoilt, spoilt[50:]], at=PLACES)
    assert mse(found.estimate, waves(PLACES)) < 1.2 * usual


def test_a_missing_stretch_of_a_line_is_filled_from_the_lines_beside_it_in_any_units():
    rng = np.random.default_rng(0)
    points = np.array([[x, depth] for x in 5e4 * rng.random(12) for depth in np.linspace(0, 2, 60)])
    truth = 2 * np.sin(5 * points[:, 1]) + points[:, 0] / 5e4
    values = truth + 0.2 * normal(720)
    values[15:60] = np.nan
    assert mse(denoise(points, values).estimate[15:60], truth[15:60]) < 0.03


def test_a_field_reaches_across_the_date_line():
    def signal(lonlat):
        return np.sin(8 * np.radians(lonlat[:, 0])) + lonlat[:, 1] / 10

    points, places = (np.c_[(40 * p[:, 0] + 340) % 360 - 180, 20 * p[:, 1]] for p in (survey(200)[0], PLACES))
    found = denoise(points, signal(points) + 0.1 * normal(200), at=places, metric="haversine")
    assert mse(found.estimate, signal(places)) < 0.004


def test_clouds_that_prefer_high_values_are_allowed_for(monkeypatch):
    smooth, fine = (gaussian_filter(noise, width) for noise, width in zip(normal(2, 80, 80), (1.5, 1), strict=True))
    points, values = np.indices((80, 80)).reshape(2, -1).T * 1.0, (smooth / smooth.std()).ravel()
    values += 0.2 * fine.ravel() / fine.std()
    weather = gaussian_filter(np.random.default_rng(1).normal(size=(80, 80)), 2).ravel()
    hidden = values + weather / weather.std() > 0.4

    def misses():
        return denoise(points[~hidden], values[~hidden], at=points[hidden]).estimate - values[hidden]

    corrected = misses()
    monkeypatch.setattr("tightframe_cli.denoising.prediction.sampling.CLEAR", 1e9)
    assert mse(corrected, 0) < 0.9 * mse(misses(), 0)


@pytest.mark.parametrize("n", [2, 3, 8])
def test_a_few_readings_give_finite_results(n):
    found = denoise(*survey(n), at=PLACES[:9])
    assert np.isfinite([getattr(found, name) for name in BARS]).all()
    assert np.all(found.error > 0)


def test_a_constant_and_a_plane_come_back_as_they_are():
    points = survey(100)[0]
    found = denoise(points, np.c_[np.full(100, 0.3), points @ [2.5, -1]], at=3 * PLACES)
    np.testing.assert_array_equal(found.estimate[:, 0], 0.3)
    np.testing.assert_allclose(found.estimate[:, 1], 3 * PLACES @ [2.5, -1], atol=0.01)


def test_covariates_are_used_at_readings_and_places_even_if_redundant_and_beside_an_outlier():
    points, values = survey(400)
    everywhere, height, kind = np.r_[points, PLACES], 300 * normal(1000), np.arange(1000) % 3
    table = np.c_[height, height, np.eye(3)[kind], np.ones(1000)]
    effect = 0.01 * height + 2 * (kind == 1)
    values, truth = np.r_[1e15, (values + effect[:400])[1:]], waves(everywhere) + effect
    assert mse(denoise(points, values, covariates=table[:400]).estimate[1:], truth[1:400]) < 0.008
    found = denoise(points, values, covariates=table[:400], at=PLACES, at_covariates=table[400:])
    assert mse(found.estimate, truth[400:]) < 0.008
    assert 0.91 < covered(found, truth[400:] + 0.2 * normal(1600)[1000:]) < 0.99


def test_a_separate_column_is_filled_the_same_however_many_others_there_are():
    points = survey(150)[0]
    values = stepped(points)[:, None] + 0.2 * normal(150, 40)
    values[:30, :2] = values[30:50, 1] = np.nan
    wide, alone = denoise(points, values, separate=True, errors=True), denoise(points, values[:, 1], errors=True)
    for name in BARS:
        np.testing.assert_allclose(getattr(wide, name)[:, 1], getattr(alone, name), atol=1e-3)


def test_scattered_gaps_are_filled_nearly_as_well_by_the_brief_fit(monkeypatch):
    points = survey(300)[0]
    gaps = np.random.default_rng(0).random((300, 3)) < 0.2
    values, truth = (
        np.where(gaps, np.nan, waves(points)[:, None] + 0.2 * normal(300, 3)),
        waves(points)[gaps.nonzero()[0]],
    )
    brief = mse(denoise(points, values, separate=True).estimate[gaps], truth)
    monkeypatch.setattr(effort, "MANY_GAPS", 2)
    thorough = mse(denoise(points, values, separate=True).estimate[gaps], truth)
    assert thorough != brief < 1.2 * thorough


def test_a_place_with_a_reading_gets_the_result_of_that_reading():
    points, values = survey(150)
    found = denoise(points, values, sigma=0, at=np.r_[points[:9], PLACES[:3]])
    np.testing.assert_array_equal(found.estimate[:9], values[:9])
    assert found.error[:9].max() == 0 < found.error[9:].min()


def test_a_place_at_a_station_keeps_the_level_of_that_station():
    points, days = survey(40)[0], np.arange(60.0)
    values = normal(40, 1) + np.sin(days / 5) + 0.1 * normal(40, 60)
    there = denoise(points, values, time=days, errors=True)
    np.testing.assert_allclose(denoise(points, values, time=days, at=points[::-1]).estimate[::-1], there.estimate)


def test_an_outlier_among_related_columns_does_not_spread_to_the_places_around_it():
    points = survey(300)[0]
    values = waves(points)[:, None] * [1, 2, -1] + 0.2 * normal(300, 3)
    values[0, 0] = 500
    np.testing.assert_allclose(
        denoise(points, values, at=points[:1] + 0.01).estimate[0, 0], waves(points[:1]), atol=0.4
    )


def test_far_outside_the_readings_a_trend_goes_on_only_if_held_out_readings_bear_it_out():
    points = survey(60)[0] + np.repeat([[0, 0], [100, 0]], 30, axis=0)
    for level in (np.repeat([0.0, 30], 30), np.repeat([30.0, 0], 30)):
        found = denoise(points, level + normal(60), at=[[115, 0]])
        assert found.estimate[0] == pytest.approx(level[-1], abs=1)
    points, values = survey(200, lambda points: 3 * points[:, 0])
    near, beyond_the_horizon = denoise(points, values, at=[[1.5, 0.5], [1000, 0.5]]).estimate
    assert near > 3.6
    assert beyond_the_horizon == pytest.approx(3, abs=0.3)
