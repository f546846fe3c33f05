import numpy as np
import pytest
from beds import denoise, jump, mse, noisy, roll
from hypothesis import given
from hypothesis import strategies as st

from tightframe_cli.denoising.adaptive.mixing import minimize_on_simplex
from tightframe_cli.denoising.paper.rules import THRESHOLDS, removed, slope, sure_threshold
from tightframe_cli.errors import InputError
from tightframe_cli.options import Rule

seeds = st.integers(0, 2**32)
continuous = st.sampled_from([Rule.SOFT, Rule.JAMES_STEIN])


@pytest.mark.parametrize(
    ("rule", "kept"), [("soft", [-2, 0, 0, 1]), ("hard", [-4, 0, 0, 3]), ("james-stein", [-3, 0, 0, 5 / 3])]
)
def test_the_rules(rule, kept):
    coefficients = np.array([-4.0, 0, 1.5, 3])
    np.testing.assert_allclose(coefficients - removed(rule, coefficients, np.full(4, 2.0)), kept)


@given(continuous, seeds)
def test_the_slope_is_the_derivative(rule, seed):
    b, cuts = np.random.default_rng(seed).normal(size=50) * 2, np.ones(50)
    difference = (removed(rule, b + 1e-7, cuts) - removed(rule, b - 1e-7, cuts)) / 2e-7
    np.testing.assert_allclose(slope(rule, b, cuts), 1 - difference, atol=1e-6)


@given(continuous, seeds, st.floats(0, 1))
def test_the_threshold_has_the_least_sure(rule, seed, density):
    rng = np.random.default_rng(seed)
    deviations = rng.uniform(0.1, 2, 200)
    b = deviations * rng.normal(size=200) + 5 * (rng.random(200) < density)

    def sure(t):
        return np.sum(removed(rule, b, t * deviations) ** 2 + 2 * deviations**2 * slope(rule, b, t * deviations))

    assert sure(sure_threshold(rule, b, deviations)) == pytest.approx(min(map(sure, THRESHOLDS)))


@given(seeds, st.integers(1, 12))
def test_the_mixing_weights_meet_the_conditions_of_a_minimum(seed, count):
    rng = np.random.default_rng(seed)
    root, linear = rng.normal(size=(count, 5)) * 10 ** rng.uniform(-1, 2, (count, 1)), 5 * rng.normal(size=count)
    quadratic = root @ root.T + 0.1 * np.eye(count)
    weights = minimize_on_simplex(quadratic, linear, np.eye(count)[0])
    gradient = quadratic @ weights + linear
    assert weights.min() >= 0
    assert weights.sum() == pytest.approx(1)
    assert gradient[weights > 0].max() <= gradient.min() + 1e-4


@pytest.mark.parametrize("method", ["frame", "haar", "auto"])
def test_the_estimated_error_is_near_the_true_one(method):
    points, square = roll(1000)
    truth = jump(square) + 2 * np.sin(25 * square[:, 0])
    found = denoise(points, noisy(truth, 24), method=method, sigma=1)
    assert found.risk.mean() == pytest.approx(mse(found.estimate, truth), abs=0.04)


def test_the_hard_rule_has_no_sure():
    points, square = roll(100)
    hard, universal = (
        denoise(points, noisy(jump(square)), method="frame", rule="hard", threshold=t)
        for t in (None, np.sqrt(2 * np.log(100)))
    )
    np.testing.assert_array_equal(hard.estimate, universal.estimate)
    assert np.isnan(hard.risk).all()
    with pytest.raises(InputError, match="SURE does not hold"):
        denoise(points, jump(square), method="frame", rule="hard", threshold="sure")
