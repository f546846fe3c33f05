import logging

import numpy as np
import pytest
import scipy.sparse as sp
from count_beds import cells, denoise

from tightframe_cli.denoising.counts.fit import fit_counts
from tightframe_cli.denoising.method import Domain
from tightframe_cli.denoising.observations import NoiseModel, Observations, Signals
from tightframe_cli.graphs.build import build_graph
from tightframe_cli.options import GraphOptions

RNG = np.random.default_rng(0)
POINTS = RNG.random((300, 2))
DOMAIN = Domain(build_graph(POINTS, GraphOptions())[0])
WAVES, NOISE = np.sin(4 * POINTS @ RNG.normal(size=(2, 40))), RNG.normal(size=(300, 40))
MEANS = cells(300, 40, level=3).means
RUSH = np.outer(RNG.lognormal(2, 1, 300), 2 + np.sin(np.arange(40) / 3))
BY_TYPE = np.where(np.arange(40) // 10 == RNG.integers(4, size=(300, 1)), 6, 1) * RNG.lognormal(0, 1, 40)

COUNTS = {
    "Poisson": RNG.poisson(MEANS),
    "rare": RNG.poisson(MEANS / 60),
    "deep": RNG.poisson(100 * MEANS),
    "overdispersed": RNG.poisson(MEANS * RNG.gamma(0.5, 2, MEANS.shape)),
    "markers listed by type": RNG.poisson(BY_TYPE),
}
OTHERS = {
    "normalised": np.log1p(COUNTS["Poisson"]),
    "scaled": COUNTS["Poisson"] - 3,
    "ratings": np.clip(np.round(3 + WAVES + NOISE), 1, 5),
    "yes or no": WAVES + NOISE > 1,
    "pixels": np.clip(np.round(6 + 10 * WAVES + 3 * NOISE), 0, 16),
    "precise readings": np.round(20 + 5 * WAVES + NOISE),
    "noisy readings": np.round(200 + 50 * WAVES + 30 * NOISE),
    "answers and an age": np.column_stack([(WAVES + NOISE > 0), np.round(40 + 10 * NOISE[:, 0])]),
    "passengers over time": RNG.poisson(RUSH),
    "a few columns": COUNTS["Poisson"][:, :5],
}


def model_for(values, separate=False, **known):
    values = values.astype(float)
    signals = Signals(values.shape[1], lambda block: Observations.of(values[:, block], NoiseModel()), **known)
    return fit_counts(DOMAIN, signals, separate, edge_aware=None)


@pytest.mark.parametrize("name", COUNTS)
def test_raw_counts_get_the_model(name):
    assert model_for(COUNTS[name]) is not None


@pytest.mark.parametrize("name", OTHERS)
def test_other_tables_do_not(name):
    assert model_for(OTHERS[name]) is None


def test_nor_do_counts_with_times_or_one_by_one():
    assert model_for(COUNTS["Poisson"], times=np.arange(40.0)) is None
    assert model_for(COUNTS["Poisson"], separate=True) is None


def test_the_summary_says_that_a_normalised_matrix_is_not_counts(caplog):
    with caplog.at_level(logging.INFO):
        assert model_for(OTHERS["normalised"], sparse=sp.csc_array(OTHERS["normalised"])) is None
    assert "Not counts" in caplog.text


def test_rates_given_as_cases_and_genes_taken_alone_draw_a_warning(caplog):
    bed = cells(100, 20)
    denoise(bed.points, bed.counts[:, 0] / 7, exposure=np.full(100, 7.0))
    assert "if they are rates" in caplog.text
    denoise(bed.points, bed.counts, separate=True)
    assert "lose each row's depth" in caplog.text
