"""The default under noise that is uneven, counted, spiky, tied, repeated or circular."""

import numpy as np
import pytest
import scipy.sparse as sp
from beds import by_rows, denoise, graph_of, jump, mse, roll, smooth

N = 1500
POINTS, SQUARE = roll(N)
SMOOTH, EAST = smooth(SQUARE), SQUARE[:, 1] > 0.4
NOISE = np.random.default_rng(1).normal(size=N)


def left(found, values, truth):
    return mse(found.estimate, truth) / mse(values, truth)


def assert_honest(found, truth):
    assert np.isnan(found.risk) or 1 / 4 < mse(found.estimate, truth) / found.risk < 3


@pytest.mark.parametrize(
    ("truth", "sigma", "kind"),
    [
        (SMOOTH + jump(SQUARE), 1, "even"),
        (SMOOTH, np.where(EAST, 2, 0.2), "varying with place"),
        (SMOOTH, 0.3 + 2 * SQUARE[:, 1], "varying with place"),
        (np.exp(SMOOTH / 2), 0.25 * np.exp(SMOOTH / 2), "varying with the signal"),
    ],
)
def test_the_kind_of_noise_is_found_and_removed(truth, sigma, kind):
    found = denoise(POINTS, values := truth + sigma * NOISE)
    assert found.noise == kind
    assert found.sigma == pytest.approx(mse(values, truth) ** 0.5, rel=0.25)
    assert left(found, values, truth) < 0.12
    assert_honest(found, truth)


def test_noise_gaussian_asks_for_one_level():
    assert denoise(POINTS, SMOOTH + np.where(EAST, 2, 0.2) * NOISE, noise="gaussian").noise == "even"


def test_known_levels_are_weights_and_exact_readings_stay():
    sigma = np.random.default_rng(2).choice([1e-9, 0.2, 1, 5], N, p=[0.01, 0.19, 0.4, 0.4])
    found = denoise(POINTS, values := SMOOTH + sigma * NOISE, sigma=sigma)
    assert mse(found.estimate, SMOOTH) < 0.02
    np.testing.assert_allclose(found.estimate[sigma < 0.1], values[sigma < 0.1], atol=1e-6)


def test_sigma_0_only_fills():
    values = np.where(np.arange(N) % 5, SMOOTH + NOISE, np.nan)
    found = denoise(POINTS, values, sigma=0).estimate
    assert np.isfinite(found).all()
    np.testing.assert_array_equal(found[~np.isnan(values)], values[~np.isnan(values)])


@pytest.mark.parametrize("level", [-2, 1, 3])
def test_counts_are_found_unasked(level):
    rates = np.exp(level + SMOOTH / 3)
    found = denoise(POINTS, counts := np.random.default_rng(3).poisson(rates))
    assert found.noise == "counts"
    assert left(found, counts, rates) < 0.12
    assert found.estimate.sum() == pytest.approx(counts.sum(), rel=0.01)


def test_whole_numbers_alone_are_no_counts():
    found = denoise(POINTS, values := np.round(30 + 2 * SMOOTH + NOISE))
    assert found.noise == "even"
    assert left(found, values, 30 + 2 * SMOOTH) < 0.1


@pytest.mark.parametrize("height", [-15, 1e4, 1e20, 1e300])
def test_lone_extreme_values_are_kept_listed_and_harmless(height):
    spiked = np.arange(N) % 97 == 0
    usual = mse(denoise(POINTS, SMOOTH + NOISE / 2).estimate, SMOOTH)
    kept, replaced = (denoise(POINTS, SMOOTH + NOISE / 2 + height * spiked, despike=each) for each in (False, True))
    for found in kept, replaced:
        np.testing.assert_array_equal(found.outliers, spiked)
    np.testing.assert_array_equal(kept.estimate[spiked], (SMOOTH + NOISE / 2 + height)[spiked])
    assert mse(kept.estimate[~spiked], SMOOTH[~spiked]) < 1.3 * usual
    assert mse(replaced.estimate, SMOOTH) < 1.3 * usual
    assert np.isnan(kept.risk)
    assert "withheld" in kept.remarks[0]


def test_the_corner_of_a_region_is_no_outlier():
    assert not denoise(POINTS, 50.0 * (abs(SQUARE - 0.5) < 0.2).all(axis=1) + NOISE).outliers.any()


@pytest.mark.parametrize(("freedom", "despike", "most"), [(2, True, 0.05), (5, False, 0.25)])
def test_heavy_tails_are_noise(freedom, despike, most):
    found = denoise(POINTS, values := SMOOTH + np.random.default_rng(4).standard_t(freedom, N), despike=despike)
    assert left(found, values, SMOOTH) < most
    assert mse(found.estimate, SMOOTH) < 3 * np.nan_to_num(found.risk, nan=np.inf)


def network_with_hubs():
    """By preferential attachment."""
    rng, ends = np.random.default_rng(5), [0, 1]
    for vertex in range(2, N):
        ends += [end for chosen in rng.integers(len(ends), size=3) for end in (vertex, ends[chosen])]
    directed = sp.csr_array((np.ones(len(ends) // 2), (ends[::2], ends[1::2])), shape=(N, N))
    return (directed + directed.T).sign()


@pytest.mark.parametrize(("spill", "most"), [(0, 1.5), (0.8, 0.8)])
def test_a_few_large_values_on_a_network_beside_the_best_hard_threshold(spill, most):
    network, sources = network_with_hubs(), np.where(np.arange(N) % 40 == 0, np.linspace(3, 30, N), 0)
    truth = sources + spill * network @ (sources / network.sum(axis=1))
    values = truth + NOISE
    best = min(mse(values * (abs(values) > cut), truth) for cut in np.linspace(1, 5, 17))
    assert mse(denoise(network, values).estimate, truth) < most * best


def test_diffusion_on_a_network_beats_the_best_tikhonov():
    network, truth = network_with_hubs(), np.random.default_rng(6).normal(size=N)
    for _ in range(10):
        truth = (truth + network @ truth / network.sum(axis=1)) / 2
    truth *= 2 / truth.std()
    matrix = sp.csgraph.laplacian(network)
    rivals = (sp.linalg.cg(sp.eye_array(N) + t * matrix, truth + NOISE)[0] for t in np.geomspace(0.03, 3, 9))
    assert mse(denoise(network, truth + NOISE).estimate, truth) < 0.85 * min(mse(rival, truth) for rival in rivals)


@pytest.mark.parametrize(("height", "most"), [(3, 0.5), (300, 1)])
def test_rain_stays_dry_or_wet(height, most):
    rain = height * np.maximum(SMOOTH - 1, 0)
    gauged = np.where(rain > 0, np.maximum(rain + NOISE, 0), 0)
    assert left(denoise(POINTS, gauged), gauged, rain) <= most
    found = denoise(POINTS, np.where(np.arange(N) % 4, gauged, np.nan), errors=True)
    assert min(found.estimate.min(), found.lower.min()) == 0


def test_more_ties_change_the_result_little_by_little():
    errors = [
        mse(denoise(POINTS, q * np.round((SMOOTH + NOISE) / q)).estimate, SMOOTH) for q in (0.01, 0.5, 1, 1.5, 2.5)
    ]
    assert max(errors) < 2.5 * errors[0]


def test_copies_empty_rows_and_row_order_change_nothing():
    rng, values = np.random.default_rng(7), (SMOOTH + jump(SQUARE) + NOISE)[:700]
    usual, rows = denoise(POINTS[:700], values).estimate, rng.permutation(np.r_[0:N, 0:300, 0:50])
    found = denoise(POINTS[rows], np.r_[values, np.full(N - 700, np.nan)][rows]).estimate
    np.testing.assert_allclose(found[rows < 700], usual[rows[rows < 700]], atol=1e-4)


def test_replicates_give_sigma_where_the_signal_is_rough():
    site = np.repeat(np.arange(300), 4)
    truth = (SMOOTH + 2 * NOISE)[site]
    values = truth + 0.3 * np.random.default_rng(8).normal(size=1200)
    values[0] = 1e9
    found = denoise(POINTS[site], values, despike=True)
    assert found.sigma == pytest.approx(0.3, rel=0.1)
    assert mse(found.estimate, truth) < 0.3 * 0.3**2
    assert list(np.flatnonzero(found.outliers)) == [0]


@pytest.mark.parametrize(("period", "start", "options"), [(360, 0, {}), (360, -180, {}), (24, 0, {"period": 24})])
def test_angles_are_denoised_and_filled_around_the_circle(period, start, options):
    truth = start + period * SMOOTH / 30
    values = np.where(np.arange(N) % 6, (truth + period * NOISE / 20 - start) % period + start, np.nan)
    found = denoise(POINTS, values, **options).estimate
    assert start <= found.min() < found.max() < start + period
    assert mse((found - truth + period / 2) % period, period / 2) ** 0.5 < period / 80


def test_only_the_columns_that_wrap_are_angles():
    ramp = np.clip(360 * SQUARE[:, 0] + 5 * NOISE, 0, 360)
    found = denoise(POINTS, np.c_[ramp, (10 * SMOOTH + 10 * NOISE) % 360])
    assert list(found.noise) == ["even", "even, on angles"]
    np.testing.assert_allclose(found.estimate[:, 0], denoise(POINTS, ramp).estimate, atol=1e-3)


def test_the_neighbouring_line_helps_when_the_units_are_unlike():
    rng = np.random.default_rng(9)
    points = np.array([[*place, hour] for place in 5e4 * rng.random((40, 2)) for hour in range(24)])
    truth = np.cos(points[:, 1] / 2e4) + np.sin(points[:, 2] / 4)
    values = truth + rng.normal(size=len(truth)) / 2
    assert left(denoise(points, values), values, truth) < 0.15  # a line alone would leave a quarter


def test_detail_that_cannot_be_told_from_noise_is_kept():
    points, square = roll(60)
    found = denoise(points, values := 300 * (smooth(square) + jump(square)) + NOISE[:60])
    np.testing.assert_allclose(found.estimate, values, atol=0.5)
    assert np.isnan(found.risk)


@pytest.mark.parametrize("seed", range(48))
def test_a_signal_that_is_smooth_between_jumps_is_never_made_worse(seed):
    rng = np.random.default_rng([seed, 13])
    n, dimension = round(30 * 100 ** (seed / 47)), rng.integers(1, 4)
    points, (along, across) = rng.random((n, dimension)), rng.normal(size=(2, dimension))
    wave, step = np.sin(3 * points @ along + rng.uniform(0, 6)), (points - 0.5) @ across > 0
    truth = 10 ** rng.uniform(-0.5, 2.5) * (1.2 + rng.choice([0, 1, 1]) * wave + rng.choice([0, 2]) * step)
    values = [
        truth + rng.normal(size=n),
        truth + rng.normal(size=n) * np.where(points[:, 0] < 0.5, 0.1, 1),
        truth * (1 + 0.1 * rng.normal(size=n)),
        truth + rng.standard_t(3, n),
        truth + rng.uniform(-2, 2, n),
        rng.poisson(truth),
    ][seed % 6]
    assert left(denoise(points, values), values, truth) <= 1.1


def test_a_step_on_a_few_dozen_pixels_is_not_taken_for_a_rough_field():
    grid = np.indices((7, 7)).reshape(2, -1).T
    truth = 12.0 * (grid[:, 0] > 3)
    assert mse(denoise(grid, truth[:, None] + NOISE[:490].reshape(49, 10)).estimate, truth) < 0.3


@pytest.mark.parametrize(("n", "height", "sigma"), [(300, 2, 1), (300, 2, 0.5), (N, 5, 1), (N, 1, 0.3)])
def test_rounded_readings_on_a_slope_keep_their_noise_level(n, height, sigma):
    points, square = roll(n)
    found = denoise(points, values := np.round(20 + height * smooth(square) + sigma * NOISE[:n]))
    assert found.sigma == pytest.approx(np.hypot(sigma, 12**-0.5), rel=0.2)
    assert left(found, values, 20 + height * smooth(square)) < 0.5


def test_noisy_readings_among_precise_ones_on_a_network_are_interpolated():
    network, sigma = sp.csr_array(by_rows(graph_of(POINTS))), np.where(np.arange(N) % 2, 0.02, 1)
    assert mse(denoise(network, SMOOTH + sigma * NOISE, sigma=sigma).estimate, SMOOTH) < 0.03


def test_the_long_tail_of_multiplicative_noise_is_no_outlier_but_a_spike_is():
    points, square = roll(2000, seed=5)
    level = np.exp(smooth(square) / 2)
    values = level * np.exp(0.3 * np.random.default_rng(5).normal(size=2000))
    values[:2] = level[:2] * np.exp([0.3 * 4, 0.3 * 12])
    assert np.flatnonzero(denoise(points, values).outliers).tolist() == [1]


def test_error_bars_hold_at_noisy_readings_among_precise_ones():
    points, square = roll(400)
    rng, truth = np.random.default_rng(0), smooth(square) / 3
    sigma = np.where(rng.random(400) < 0.5, 0.02, 1)
    network = sp.csr_array(by_rows(graph_of(points, graph="knn")))
    found = denoise(network, truth + sigma * rng.normal(size=400), sigma=sigma, errors=True)
    assert np.mean((abs(found.estimate - truth) < 1.96 * found.error)[sigma == 1]) > 0.85
