import numpy as np
import pytest
import scipy.sparse as sp
from beds import graph_of
from count_beds import areas, denoise, left

from tightframe_cli.denoising.counts import bym
from tightframe_cli.errors import InputError

POINTS, PEOPLE, RNG = areas()
HIGH = POINTS[:, 0] > POINTS[:, 1]
MEANS = PEOPLE * np.where(HIGH, 0.015, 0.005)
CASES = RNG.poisson(MEANS).astype(float)


@pytest.fixture(scope="module")
def found():
    return denoise(POINTS, CASES, exposure=PEOPLE, errors=True)


def smooth_field(points, cases, people):
    graph = graph_of(points)
    expected, rows = people * cases.sum() / people.sum(), graph.order
    field = bym.Field.on(graph.weights, np.random.default_rng(0).permutation(graph.size))
    risk = bym.Map(field, np.ones((graph.size, 1)), cases[rows], expected[rows]).averaged()[0]
    return expected * risk[graph.vertex_of_row]


def test_a_sharp_border_is_kept_better_than_by_a_smooth_field(found):
    smooth, near = smooth_field(POINTS, CASES, PEOPLE), abs(POINTS[:, 0] - POINTS[:, 1]) < 0.15
    assert left(smooth, CASES, MEANS) < 0.7
    assert left(found.estimate, CASES, MEANS) < 0.6 * left(smooth, CASES, MEANS)
    assert np.mean(abs(found.estimate / MEANS - 1)[near]) < 0.8 * np.mean(abs(smooth / MEANS - 1)[near])


def test_rates_and_their_errors_are_per_exposure(found):
    np.testing.assert_allclose(found.rate * PEOPLE, found.estimate)
    np.testing.assert_allclose(found.rate_error * PEOPLE, found.error)
    new = np.random.default_rng(1).poisson(MEANS, (20, len(MEANS)))
    assert np.mean(abs(found.estimate - MEANS) < 1.96 * found.error) > 0.9
    assert 0.94 < np.mean((found.lower <= new) & (new <= found.upper)) < 0.985


def test_neither_the_row_order_nor_the_exposures_unit_matters(found):
    order = np.random.default_rng(0).permutation(len(CASES))
    np.testing.assert_allclose(
        denoise(POINTS[order], CASES[order], exposure=PEOPLE[order] / 1e5).estimate, found.estimate[order], rtol=0.01
    )


def test_one_common_rate_comes_back_flat():
    rate = denoise(POINTS, np.random.default_rng(1).poisson(0.005 * PEOPLE), exposure=PEOPLE).rate
    assert np.mean(abs(rate / 0.005 - 1)) < 0.04


def test_gaps_and_empty_areas_get_the_rate_of_their_side():
    cases, people = CASES.copy(), PEOPLE.copy()
    cases[:30], cases[30:40], people[30:40] = np.nan, 0, 0
    found = denoise(POINTS, cases, exposure=people)
    assert np.median(abs(found.rate / (MEANS / PEOPLE) - 1)[:40]) < 0.15
    np.testing.assert_allclose(found.estimate, found.rate * people)


@pytest.mark.parametrize("despike", [False, True])
def test_a_lone_extreme_count_harms_no_neighbour(found, despike):
    spiked = denoise(POINTS, np.r_[1e7, CASES[1:]], exposure=PEOPLE, despike=despike)
    assert np.flatnonzero(spiked.outliers).tolist() == [0]
    assert spiked.estimate[0] == pytest.approx(MEANS[0] if despike else 1e7, rel=0.5)
    assert left(spiked.estimate[1:], CASES[1:], MEANS[1:]) < 1.3 * left(found.estimate, CASES, MEANS)


def test_covariates_and_other_diseases_explain_an_areas_own_risk():
    rng = np.random.default_rng(1)
    poverty = rng.normal(size=len(PEOPLE))
    means = 0.003 * PEOPLE * np.exp(0.5 * poverty)
    cases = rng.poisson(np.outer(means, [1, 10]))
    alone, helped, shared = (
        left(estimate, cases[:, 0], means)
        for estimate in (
            denoise(POINTS, cases[:, 0], exposure=PEOPLE).estimate,
            denoise(POINTS, cases[:, 0], exposure=PEOPLE, covariates=poverty).estimate,
            denoise(POINTS, cases, exposure=PEOPLE).estimate[:, 0],
        )
    )
    assert helped < 0.1 * alone
    assert shared < 0.4 * alone


def test_islands_and_columns_without_cases():
    edges = sp.csr_array(([1.0, 1.0], ([0, 1], [1, 2])), shape=(5, 5))
    cases = np.array([[4, 6, 5, 0, 9], [0] * 5, [np.nan] * 5]).T
    found = denoise(edges + edges.T, cases, exposure=np.full(5, 100.0), separate=True)
    assert 0 < found.estimate[3, 0] < found.estimate[4, 0] < 9
    np.testing.assert_array_equal(found.estimate[:, 1:], cases[:, 1:])


def test_a_field_on_fewer_knots_is_almost_the_same(monkeypatch):
    points, people, rng = areas(1500)
    means = 0.003 * people * np.exp(np.sin(4 * points[:, 0]))
    cases = rng.poisson(means).astype(float)
    whole = left(smooth_field(points, cases, people), cases, means)
    monkeypatch.setattr(bym, "MOST_KNOTS", 400)
    assert left(smooth_field(points, cases, people), cases, means) < 1.3 * whole


@pytest.mark.parametrize("people", [0, -1])
def test_an_impossible_exposure_names_its_row(people):
    with pytest.raises(InputError, match="row 3"):
        denoise(POINTS[:9], np.ones(9), exposure=np.where(np.arange(9) == 2, people, 10.0))


def test_another_diseases_peak_is_not_extrapolated_into_a_gap():
    rng, east = np.random.default_rng(2), POINTS[:, 0]
    common, rare = rng.poisson(5 * np.exp(4 * east)), rng.poisson(np.exp(12 * np.minimum(east, 0.4)))
    cases = np.column_stack([common, np.where(east < 0.4, rare, np.nan)])
    found = denoise(POINTS, cases, exposure=np.ones(len(east)))
    assert found.estimate[:, 1].max() < 3 * np.nanmax(cases[:, 1])
