"""Counts need a model of their own, since the fills of single columns are additive and know no exposure."""

import numpy as np
import pytest
import scipy.sparse as sp
from beds import by_rows, denoise, graph_of, mse

from tightframe_cli.denoising.prediction.dispersion import are_counts_given
from tightframe_cli.denoising.prediction.method import Predicting

POINTS, HEIGHT = np.random.default_rng(0).random((400, 2)), np.random.default_rng(1).normal(size=(400, 1))
RATES = np.exp(1.3 + 0.5 * np.sin(5 * POINTS[:, 0]) + 0.7 * HEIGHT[:, 0])


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        (1, {}),
        (3, {}),
        (24, {"separate": True}),
        (24, {}),
        (4, {"time": np.arange(4.0)}),
        (8, {"time": np.arange(8.0)}),
    ],
    ids=["one", "few", "separate", "many", "few times", "series"],
)
def test_gaps_in_counts_are_filled_in_proportion_to_their_exposure(columns, options, monkeypatch):
    original, rng = Predicting.__call__, np.random.default_rng(2)

    def without_counts(self, block):
        assert block.noise.kind != "poisson"
        return original(self, block)

    monkeypatch.setattr(Predicting, "__call__", without_counts)
    exposure = np.exp(rng.uniform(0, 4, 60))
    means = exposure * (4 + np.sin(3 * POINTS[:60, 0]))
    counts = rng.poisson(means[:, None], (60, columns)).astype(float)
    counts[:6] = counts[6:12, 0] = np.nan
    found = denoise(POINTS[:60], counts, exposure=exposure, **options)
    np.testing.assert_allclose(found.estimate[:12, 0], means[:12], rtol=0.3)


def test_counts_with_covariates_are_recognised_unasked():
    counts = np.random.default_rng(3).poisson(RATES)
    unasked, asked = (denoise(POINTS, counts, covariates=HEIGHT, **noise) for noise in ({}, {"noise": "poisson"}))
    assert mse(unasked.estimate, RATES) < min(1.05 * mse(asked.estimate, RATES), 0.1 * mse(counts, RATES))


def test_other_whole_numbers_are_not_taken_for_counts():
    rng, edges = np.random.default_rng(4), sp.csr_array(by_rows(graph_of(POINTS)))
    assert are_counts_given(HEIGHT, edges, np.where(POINTS[:, 1] < 0.2, np.nan, rng.poisson(RATES / 4)))
    for values in (
        RATES,
        50 + 3 * HEIGHT[:, 0] + rng.normal(size=400),
        10 * rng.poisson(RATES),
        rng.random(400),
        0 * RATES,
    ):
        assert not are_counts_given(HEIGHT, edges, np.round(values))


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_an_empty_column_of_counts_stays_empty_at_other_places_and_one_of_zeros_stays_near_zero():
    counts = np.c_[np.random.default_rng(5).poisson(RATES[:40]), np.full(40, np.nan), np.zeros(40)]
    found = denoise(POINTS[:40], counts, exposure=np.ones(40), at=POINTS[40:45]).estimate
    assert np.all(found[:, 0] > 1)
    assert np.isnan(found[:, 1]).all()
    assert np.all(found[:, 2] < 0.1)


def test_an_empty_column_does_not_spoil_the_covariates_effect_on_the_others_at_places():
    rng = np.random.default_rng(6)
    values = (2 * HEIGHT[:40] + POINTS[:40, :1]) * rng.normal(size=12) + 0.1 * rng.normal(size=(40, 12))
    values[:, 3] = np.nan
    found = denoise(POINTS[:40], values, covariates=HEIGHT[:40], at=POINTS[40:45], at_covariates=HEIGHT[40:45])
    assert np.isfinite(np.delete(found.estimate, 3, axis=1)).all()
