"""Gaps on graphs without coordinates."""

import numpy as np
import pytest
import scipy.sparse as sp
from beds import by_rows, denoise, graph_of, mse
from scipy.sparse.linalg import spsolve

from tightframe_cli.denoising.prediction import harmonic, solvers
from tightframe_cli.denoising.prediction.neighbouring import among_readings, steps_from

POINTS = np.random.default_rng(0).random((1200, 2))
NETWORK, HOLE = sp.csr_array(by_rows(graph_of(POINTS))), np.hypot(*(POINTS - 0.5).T) < 0.22
LAPLACIAN = sp.diags_array(NETWORK.sum(axis=1)) - NETWORK


def path(n):
    return sp.diags_array([np.ones(n - 1)] * 2, offsets=[-1, 1], format="csr")


@pytest.mark.parametrize("widest", [0, 10**6], ids=["iterated", "factorised"])
def test_the_flattest_fill_solves_tikhonovs_equations(widest, monkeypatch):
    monkeypatch.setattr(harmonic, "WIDEST_FRONT", widest)
    values, given = np.random.default_rng(1).normal(size=(2, 1200, 2))
    pulls = 0.3 * (~HOLE & (POINTS[:, 0] < 0.5))
    free, expected = HOLE | (pulls > 0), values.copy()
    matrix = LAPLACIAN.toarray() + np.diag(pulls)
    sides = (pulls[:, None] * given)[free] - matrix[free][:, ~free] @ values[~free]
    expected[free] = np.linalg.solve(matrix[free][:, free], sides)
    gaps = harmonic.Gaps.of(
        NETWORK, steps_from(NETWORK, np.flatnonzero(~HOLE)), pulls, np.flatnonzero(free), solvers.Solver()
    )
    np.testing.assert_allclose(gaps.flattest(values, given), expected, atol=1e-3)


def test_a_solver_that_does_not_converge_says_so_in_the_remarks_of_its_column(monkeypatch):
    monkeypatch.setattr(harmonic, "WIDEST_FRONT", 0)
    values = 8 * POINTS + np.random.default_rng(2).normal(size=(1200, 2))
    values[HOLE, 1] = np.nan
    assert "converge" not in str(denoise(NETWORK, values, separate=True).remarks)
    monkeypatch.setattr(solvers, "MOST_STEPS", 3)
    remarks = denoise(NETWORK, values, separate=True).remarks
    assert ["did not converge" in remark for remark in remarks] == [False, True]


def test_a_long_gap_in_a_path_is_filled_as_a_ramp():
    ramp = np.arange(12_000) / 1000
    found = denoise(path(12_000), np.where(abs(ramp - 6) < 4, np.nan, ramp)).estimate
    np.testing.assert_allclose(found, ramp, atol=0.02)


def best_tikhonov(network, values, truth, hole):
    laplacian = sp.diags_array(network.sum(axis=1)) - network
    systems = ((sp.diags_array(1.0 * ~hole) + weight * laplacian).tocsc() for weight in np.geomspace(0.03, 30, 7))
    return min(mse(spsolve(system, np.nan_to_num(values))[hole], truth[hole]) for system in systems)


def test_a_wide_hole_in_a_steep_slope_on_a_lattice_is_filled_about_as_well_as_by_the_best_tikhonov():
    lattice, (down, across) = sp.kronsum(path(50), path(50), "csr"), np.indices((50, 50)).reshape(2, -1)
    truth, hole = 0.6 * down, np.hypot(down - 24.5, across - 24.5) < 12
    values = np.where(hole[:, None], np.nan, truth[:, None] + np.random.default_rng(2).normal(size=(2500, 4)))
    found = denoise(lattice, values, separate=True).estimate
    assert mse(found[hole], truth[hole]) < 1.5 * best_tikhonov(lattice, values, truth, hole)


@pytest.mark.parametrize("geometry", [POINTS, NETWORK], ids=["points", "network"])
def test_a_wide_hole_in_a_slope_is_filled_about_as_well_as_by_the_best_tikhonov(geometry):
    truth = 8 * POINTS[:, 0]
    values = np.where(HOLE[:, None], np.nan, truth[:, None] + np.random.default_rng(2).normal(size=(1200, 4)))
    best = best_tikhonov(NETWORK, values, truth, HOLE)
    assert mse(denoise(geometry, values).estimate[HOLE], truth[HOLE]) < 1.5 * best


def test_error_bars_on_a_network_cover_and_grow_into_a_hole():
    rng, truth = np.random.default_rng(3), 3 * np.sin(7 * POINTS[:, 0]) * np.cos(6 * POINTS[:, 1])
    values, gaps = truth + 0.3 * rng.normal(size=1200), HOLE | (rng.random(1200) < 0.2)
    found = denoise(NETWORK, np.where(gaps, np.nan, values), errors=True)
    assert 0.88 < np.mean(((found.lower < values) & (values < found.upper))[gaps]) < 0.995
    assert found.error[HOLE].mean() > 1.3 * found.error[gaps & ~HOLE].mean() > found.error[~gaps].mean()


def test_readings_are_neighbours_across_a_narrow_gap_and_not_across_a_wide_one():
    observed = np.isin(np.arange(12), [0, 1, 3, 11])
    expected = [[0, 1, 0, 0], [1, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 0]]
    np.testing.assert_array_equal(among_readings(path(12), observed).toarray(), expected)
