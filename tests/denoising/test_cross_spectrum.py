"""The parts of the model for series, against dense references."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tightframe_cli.denoising.joint import shrinkers
from tightframe_cli.denoising.joint.bulk import bulk_level, column_levels, contrasts, optimal_gains
from tightframe_cli.denoising.joint.conditioning import Conditional
from tightframe_cli.denoising.joint.order import clock_ticks
from tightframe_cli.denoising.joint.patches import CORE, FAR, NEAR, Layout
from tightframe_cli.denoising.joint.shrinkage import Prior, fit_spectrum
from tightframe_cli.denoising.joint.spectrum import Bands

TIMES, STATIONS = 32, 3
quick = settings(max_examples=25, deadline=None, derandomize=True)


@pytest.fixture(scope="module")
def model():
    """A fitted spectrum, its dense precision matrix, a table, and each entry's extra variance."""
    rng = np.random.default_rng(0)
    table = rng.normal(size=(TIMES, STATIONS)).cumsum(axis=0) @ rng.normal(size=(STATIONS, STATIONS))
    table = ((table - table.mean(axis=0)) / table.std(axis=0)).astype(np.float32)
    prior = Prior(np.array([np.eye(STATIONS) / 2 + 0.5] * 3, np.float32), np.ones(STATIONS, np.float32), None)
    spectrum = fit_spectrum([table], Bands.of(TIMES, ordered=True), prior, None)
    units = np.eye(table.size, dtype=np.float32).reshape(-1, *table.shape)
    doubt = rng.choice([0, 0, 0.1, np.inf], table.shape).astype(np.float32)
    return spectrum, np.array([(spectrum @ unit).ravel() for unit in units], float), table, doubt


def open_precision(precision, doubt):
    is_open = doubt.ravel() > 0
    return is_open, precision[is_open][:, is_open] + np.diag(1 / doubt.ravel()[is_open])


def test_the_precision_is_symmetric_positive_and_the_same_at_all_times(model):
    precision = model[1]
    assert np.allclose(precision, precision.T, atol=1e-4 * precision.max())
    assert np.linalg.eigvalsh(precision).min() > 0
    assert np.allclose(np.roll(precision, (STATIONS, STATIONS), (0, 1)), precision, atol=1e-4 * precision.max())


def test_the_conditional_mean_is_that_of_a_dense_solve(model):
    spectrum, precision, table, doubt = model
    is_open, matrix = open_precision(precision, doubt)
    expected = table.ravel().astype(float)
    expected[is_open] -= np.linalg.solve(matrix, (precision @ expected)[is_open])
    assert np.allclose(Conditional.of(spectrum, doubt).mean(table, table, 1e-5, 200).ravel(), expected, atol=1e-3)


def test_deviations_have_the_conditional_variances(model):
    spectrum, precision, _, doubt = model
    (is_open, matrix), law, rng = (
        open_precision(precision, doubt),
        Conditional.of(spectrum, doubt),
        np.random.default_rng(1),
    )
    draws = np.array([law.deviation(rng, 30).ravel() for _ in range(500)])
    assert not draws[:, ~is_open].any()
    assert np.allclose(draws.var(axis=0)[is_open], np.linalg.inv(matrix).diagonal(), rtol=0.3)


@quick
@given(st.integers(16, 5000))
def test_the_windows_of_both_frames_are_partitions_of_unity(length):
    bands = Bands.of(length, ordered=True)
    assert np.allclose(bands.unfolded(bands.windows.sum(axis=0)), 1, atol=1e-5)
    for width in 1, 2:
        assert np.allclose(np.sum(shrinkers.octaves(length, width) ** 2, axis=0), 1, atol=1e-5)


@quick
@given(st.integers(2, 30), st.integers(2, 30))
def test_low_rank_shrinks_the_singular_values_as_gavish_and_donoho_do(rows, columns):
    table = 2 * np.random.default_rng([rows, columns]).normal(size=(rows, columns))
    left, values, right = np.linalg.svd(table, full_matrices=False)
    y, beta = values / np.sqrt(max(rows, columns)), min(rows, columns) / max(rows, columns)
    shrunk = np.sqrt(((y**2 - beta - 1) ** 2 - 4 * beta).clip(0)) / y * (y > 1 + np.sqrt(beta))
    assert np.allclose(optimal_gains(values**2, rows, columns), shrunk / y)
    assert np.allclose(shrinkers.low_rank(table), left * shrunk * np.sqrt(max(rows, columns)) @ right)


def test_contrasts_keep_all_but_the_mean():
    table = np.random.default_rng(0).normal(3, 1, (9, 4))
    assert np.allclose(contrasts(table).T @ contrasts(table), 8 * np.cov(table.T))


def test_noise_levels_are_found_under_shared_signals_and_beside_a_duplicate():
    rng, levels = np.random.default_rng(0), np.geomspace(0.1, 2, 40)
    signal, noise = 3 * rng.normal(size=(600, 4)) @ rng.normal(size=(4, 40)), rng.normal(size=(600, 40))
    assert np.allclose(column_levels(signal + levels * noise), levels, rtol=0.2)
    assert bulk_level((signal + noise)[:, [0, *range(40)]]) == pytest.approx(1, rel=0.05)


@quick
@given(st.lists(st.floats(1e-3, 1e6), min_size=1, max_size=40))
def test_every_time_gets_a_tick_of_its_own_on_a_bounded_clock(steps):
    ticks = clock_ticks(np.cumsum([0, *steps]))
    assert (np.diff(ticks) > 0).all()
    assert ticks[-1] <= 5 * len(steps)


def test_each_station_is_in_one_core_of_a_bounded_patch():
    stations = np.arange(0, 2000, 2)
    patches = Layout(np.random.default_rng(0).random((2000, 2)), None, None).patches(stations)
    assert np.array_equal(np.sort(np.concatenate([patch.members[: patch.core] for patch in patches])), stations)
    assert all(len(set(patch.members)) == len(patch.members) <= CORE + NEAR + FAR for patch in patches)
