import json

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy import stats

import tightframe_cli as tf
from tightframe_cli.api.arguments import Joined, builder_of
from tightframe_cli.api.scales import ScalesJob
from tightframe_cli.evaluation.moran import CellGraph, Sample, normal_score


@pytest.fixture(scope="module")
def spots():
    """A hexagonal lattice in the unit square, its frame, and a depth that varies smoothly and at random."""
    points = np.array([(column + row % 2 / 2, 0.866 * row) for column in range(36) for row in range(40)]) / 36
    depth = np.exp(0.7 * np.sin(6 * points[:, 0]) + 0.3 * np.random.default_rng(0).normal(size=len(points)))
    return points, tf.build_frame(points), depth[:, None]


def test_the_moments_of_morans_i_are_those_of_the_dense_matrix():
    rng = np.random.default_rng(0)
    weights, sizes = np.triu(rng.random((30, 30)) * np.tri(30, k=3), 1), rng.uniform(1, 9, 30)
    cells = CellGraph.of(sp.csr_array(weights + weights.T), sizes)
    centring = np.eye(30) - np.sqrt(np.outer(sizes, sizes)) / sizes.sum()
    eigenvalues = np.linalg.eigvalsh(centring @ cells.links.toarray() @ centring)
    second, third, fourth = (factor * np.sum(eigenvalues**k) for k, factor in ((2, 2), (3, 8), (4, 48)))
    found = cells.variance, cells.skewness, cells.excess_kurtosis
    np.testing.assert_allclose(found, [second, third / second**1.5, fourth / second**2])


def test_morans_score_is_standard_normal_under_permutations():
    rng = np.random.default_rng(0)
    cells = CellGraph.of(tf.build_graph(rng.random((200, 2))).adjacency, np.ones(200))
    values = stats.zscore(rng.exponential(size=200))
    shuffled = rng.permuted(np.tile(values[:, None], 4000), axis=0)
    moments = (np.full(4000, np.mean(values**k)) for k in (3, 4))
    assert stats.kstest(cells.moran(Sample(shuffled, np.ones((200, 1)), *moments)), "norm").statistic < 0.035


@pytest.mark.parametrize("skewness", [0.01, 0.3, 1.0])
def test_a_normal_score_has_the_tail_of_the_gamma_law(skewness):
    standard = np.array([-1.5, 0, 1e-9, 1, 3, 6])
    expected = stats.norm.isf(stats.pearson3.sf(standard, skewness))
    np.testing.assert_allclose(normal_score(standard, np.array(skewness)), expected, atol=0.01)


@pytest.mark.parametrize("kind", ["gaussian", "heavy tails with gaps", "counts", "overdispersed counts"])
def test_p_is_uniform_without_structure(spots, kind):
    _, frame, depth = spots
    rng, shape = np.random.default_rng(1), (len(depth), 600)
    means = depth * np.geomspace(0.05, 20, shape[1])
    values = {
        "gaussian": lambda: rng.normal(size=shape),
        "heavy tails with gaps": lambda: np.where(rng.random(shape) < 0.3, np.nan, rng.standard_cauchy(shape)),
        "counts": lambda: sp.csr_array(rng.poisson(means)),
        "overdispersed counts": lambda: rng.poisson(means * rng.gamma(2, 0.5, shape)),
    }[kind]()
    p = tf.scales(frame, values).p
    assert stats.kstest(p, "uniform").statistic < 0.07
    assert 0.015 < np.mean(p < 0.05) < 0.075
    assert p.min() > 1e-5


def test_ratings_are_not_taken_for_counts(spots):
    points, frame, _ = spots
    ratings = np.rint(1 + 4 * points[:, :1] + np.random.default_rng(0).normal(size=(len(points), 12))).clip(1, 5)
    assert tf.scales(frame, ratings).p.max() < 1e-20


def test_depth_is_structure_unless_it_is_allowed_for(spots):
    _, frame, depth = spots
    counts = np.random.default_rng(0).poisson(3 * depth, (len(depth), 12))
    assert tf.scales(frame, counts, noise="gaussian").p.max() < 1e-20
    assert tf.scales(frame, counts[:, 0], exposure=depth).p[0] > 0.01


@pytest.mark.parametrize("n", [4000, 30_000])
def test_a_wave_is_told_from_one_nine_times_shorter(n):
    rng, wavelengths = np.random.default_rng(0), np.array([900, 100])
    points = 1000 * rng.random((n, 2))
    found = tf.scales(points, np.sin(2 * np.pi * points[:, :1] / wavelengths) + 0.5 * rng.normal(size=(n, 2)))
    np.testing.assert_allclose(found.length, wavelengths, rtol=0.3)
    np.testing.assert_allclose(found.excess.sum(axis=1), 2 / 3, atol=0.08)  # the wave's share of the variance


def test_gaps_add_little_to_the_fine_bands(spots):
    points, frame, _ = spots
    ramp, noise = points[:, 0], np.random.default_rng(0).normal(size=len(points))
    holes = np.sin(15 * points[:, :1]) * np.sin(15 * points[:, 1:]) > 0.3
    found = tf.scales(frame, np.where(holes, np.nan, np.c_[ramp, noise]))
    assert found.energy[0, 3:].sum() < 0.03
    assert found.excess[1].sum() < 0.08


def test_lengths_are_in_kilometres_on_the_globe_and_in_steps_on_a_graph():
    rng = np.random.default_rng(0)
    places = pd.DataFrame(rng.uniform(-5, 5, (1500, 2)), columns=["lon", "lat"])
    found = tf.scales(places, np.sin(2 * np.pi * places["lat"] / 4))
    assert (found.unit, found.length[0]) == ("km", pytest.approx(4 * 111.2, rel=0.25))
    found = tf.scales(sp.eye_array(400, k=1), np.sin(2 * np.pi * np.arange(400) / 20))
    assert (found.unit, found.length[0]) == ("steps", pytest.approx(20, rel=0.1))


def test_small_patches_are_found_that_morans_i_misses(spots):
    points, frame, depth = spots
    rng = np.random.default_rng(2)
    rates = np.ones((len(points), 600))
    rates[:, :200][np.linalg.norm(points[:, None] - rng.uniform(0.1, 0.9, (200, 2)), axis=2) < 0.045] = 3.5
    counts = rng.poisson(depth * rates)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    residuals = stats.zscore((counts - expected) / np.sqrt(expected))
    moran = np.sum(residuals * (frame.adjacency @ residuals), axis=0)
    ours, theirs = (np.mean(s[:200] > np.quantile(s[200:], 0.95)) for s in (-tf.scales(frame, counts).log_p, moran))
    assert ours > theirs + 0.15


def test_energies_are_those_of_the_frame_and_the_bands_sum_to_the_signal():
    rng = np.random.default_rng(0)
    points = rng.random((200, 2))
    frame, values = tf.build_frame(points), 7 + 3 * np.sin(5 * points[:, 0]) + rng.normal(size=200)
    builder = builder_of(frame, {})
    job = ScalesJob.of(builder, Joined.of(values, builder.rows, "values").values(), None, None)
    energies = (frame.analyze(values - values.mean()) ** 2).sum(axis=1)
    np.testing.assert_allclose(job.measure().energy[0], energies / (200 * values.var()))
    np.testing.assert_allclose(job.bands(0).sum(axis=0), values - values.mean(), atol=1e-10)


def test_the_order_of_the_rows_and_the_other_columns_do_not_matter():
    rng = np.random.default_rng(0)
    points, order = rng.random((400, 2)), rng.permutation(400)
    values = 0.3 * np.sin(5 * points[:, :1]) + rng.normal(size=(400, 3))
    values[:50, 2] = np.nan
    together, alone = tf.scales(points, values), tf.scales(points[order], values[order, 1])
    np.testing.assert_allclose([alone.log_p[0], alone.length[0]], [together.log_p[1], together.length[1]], rtol=0.05)


@pytest.mark.parametrize(
    "geometry",
    [[0.0], [0.0, 1.0], np.ones((40, 2)), sp.csr_array((40, 40)), sp.csr_array(np.ones((40, 40))), np.arange(40.0)],
)
def test_nothing_is_found_where_nothing_can_be(geometry):
    n = np.shape(geometry)[0]
    found = tf.scales(geometry, np.c_[np.random.default_rng(0).normal(size=n), np.full(n, 0.1), np.full(n, np.nan)])
    assert found.p[0] > 0.01
    assert found.p[1:].tolist() == [1, 1]
    assert np.isnan(found.length[1:]).all()


def test_q_is_the_false_discovery_rate(spots):
    points, frame, _ = spots
    found = tf.scales(frame, np.random.default_rng(0).normal(size=(len(points), 9)) + points[:, :1] * np.arange(9) / 9)
    np.testing.assert_allclose(found.q, stats.false_discovery_control(found.p))


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([[1, 1], [1, -1], [2, 2]], {"noise": "poisson"}, "negative"),
        ([1, 1, 2], {"noise": "poisson"}, "needs a depth"),
        ([1, 1, 2], {"exposure": [1, 0, 1]}, "row 2 of column 1 has cases"),
        ([1, 1, 2], {"exposure": [1, 1, 1], "noise": "gaussian"}, "no effect"),
        ([1, 1, 2], {"trees": 3}, "no effect"),
    ],
)
def test_refusals(values, options, message):
    with pytest.raises(tf.InputError, match=message):
        tf.scales([0.0, 1.0, 2.0], values, **options)


def test_the_table_is_sorted_and_json_keeps_the_columns_order(tool):
    rng = np.random.default_rng(0)
    points = pd.DataFrame(rng.random((300, 2)), columns=["x", "y"])
    values = pd.DataFrame(rng.normal(size=(300, 3)), columns=["flat", "strong", "weak"]).assign(constant=1.0)
    values += np.outer(np.sin(6 * points["x"]), [0, 3, 0.7, 0])
    points.to_csv(tool.folder / "points.csv", index=False)
    values.to_csv(tool.folder / "values.csv", index=False)
    lines = tool("scales", "points.csv", "values.csv").stdout.decode().splitlines()
    assert [line.split()[0] for line in lines[-4:]] == ["strong", "weak", "flat", "constant"]
    records, expected = (
        json.loads(tool("scales", "points.csv", "values.csv", "--json").stdout),
        tf.scales(points, values),
    )
    assert [record["name"] for record in records] == list(values)
    for key in "energy", "length", "p":
        np.testing.assert_allclose([record[key] for record in records[:3]], getattr(expected, key)[:3], rtol=1e-3)
    assert records[3]["length"] is None


@pytest.mark.parametrize("counts", [False, True])
def test_copies_of_a_row_count_once(counts):
    rng, rows = np.random.default_rng(0), np.r_[:300, :100]
    points, values = rng.random((300, 2)), rng.poisson(2, (300, 400)) if counts else rng.normal(size=(300, 400))
    assert 0.015 < np.mean(tf.scales(points[rows], values[rows]).p < 0.05) < 0.075


def test_replicates_that_differ_all_count():
    rng = np.random.default_rng(0)
    points = np.tile(rng.random((100, 2)), (4, 1))
    values = 0.5 * np.sin(6 * points[:, :1]) + rng.normal(size=(400, 40))
    assert np.median(tf.scales(points, values).log_p) < 2 * np.median(tf.scales(points[:100], values[:100]).log_p)


@pytest.mark.parametrize("ratio", [3, 10])
def test_a_noisy_region_is_no_structure_and_hides_none(spots, ratio):
    points, frame, _ = spots
    noise = np.random.default_rng(0).normal(size=(len(points), 400)) * np.where(points[:, :1] < 0.3, ratio, 1)
    assert 0.01 < np.mean(tf.scales(frame, noise).p < 0.05) < 0.075
    assert np.median(tf.scales(frame, noise[:, :20] + 0.5 * np.sin(6 * points[:, 1:])).p) < 1e-4


def test_polygons_have_lengths_in_kilometres_also_from_a_frame_file(tool):
    pytest.importorskip("pyogrio")
    tool("sample", "disease", "-o", ".")
    tool("build-frame", "districts.geojson", "-o", "frame.h5")
    direct, stored = (
        json.loads(tool("scales", geometry, "districts.geojson::cases", "--json").stdout)[0]
        for geometry in ("districts.geojson", "frame.h5")
    )
    assert direct["unit"] == stored["unit"] == "km"
    assert 50 < direct["length"] == pytest.approx(stored["length"])
