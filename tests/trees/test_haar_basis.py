import pickle

import numpy as np
import pytest
from beds import mse
from hypothesis import given
from hypothesis import strategies as st
from tree_support import atoms, chain_linkage, cloud, folders, metric, seeds, trees

from tightframe_cli.denoising.paper.thresholding import threshold_frame
from tightframe_cli.evaluation.beds import BEDS, draw_sample
from tightframe_cli.evaluation.decay import coefficient_decay
from tightframe_cli.frames.haar import LAST_BAND, HaarBasis, HaarFrame
from tightframe_cli.trees.forest import random_forest
from tightframe_cli.trees.tree import Tree

exponents = st.floats(0.05, 0.95)


def measures(tree):
    """ν of each wavelet's folder."""
    cuts = tree.cuts()
    return (cuts.end - cuts.start) / tree.size


def holder_constant(signal, tree, alpha):
    return (abs(signal[:, None] - signal) / (metric(tree) + np.eye(tree.size)) ** alpha).max()


def dyadic(levels):
    return Tree.from_levels(np.arange(2**levels)[:, None] >> np.arange(levels)[::-1])


@given(trees())
def test_the_basis_is_orthonormal_and_synthesis_is_its_transpose(tree):
    basis = atoms(tree)
    np.testing.assert_allclose(basis @ basis.T, np.eye(tree.size), atol=1e-12)
    np.testing.assert_allclose(HaarBasis.of(tree).synthesize(np.eye(tree.size)), basis.T, atol=1e-12)


@given(trees())
def test_a_folder_with_s_subfolders_has_s_minus_1_wavelets_constant_on_each(tree):
    frame = HaarFrame([tree])
    basis = frame.analyze(np.eye(tree.size))
    for level, leaves, parts in folders(tree):
        band = basis[frame.bands[level]]
        own = band[np.isclose((band[:, leaves] ** 2).sum(axis=1), 1)]
        assert len(own) == len(parts) - 1
        assert max(np.ptp(own[:, part], axis=1).max() for part in parts) < 1e-12


@given(trees(least=2), exponents, seeds)
def test_theorem_1_smoothness_bounds_the_coefficients(tree, alpha, seed):
    signal = atoms(tree)[1:].T @ (np.random.default_rng(seed).normal(size=tree.size - 1) * measures(tree))
    coefficients = (atoms(tree) @ signal)[1:] / np.sqrt(tree.size)
    bound = holder_constant(signal, tree, alpha) * 2 ** (alpha + 1) * measures(tree) ** (alpha + 0.5)
    assert (abs(coefficients) <= bound).all()


@given(trees(least=2), exponents, seeds)
def test_theorem_2_decay_implies_smoothness(tree, alpha, seed):
    coefficients = np.random.default_rng(seed).choice([-1, 1], tree.size - 1) * measures(tree) ** (alpha + 0.5)
    signal = np.sqrt(tree.size) * atoms(tree)[1:].T @ coefficients
    least, most = tree.balance
    assert holder_constant(signal, tree, alpha) <= 2 / (least**1.5 * (1 - most**alpha))


@given(trees(least=2), st.floats(0.01, 1), seeds)
def test_theorem_3_dropping_small_wavelets_costs_little(tree, epsilon, seed):
    wavelets = np.sqrt(tree.size) * atoms(tree)[1:]
    coefficients = np.random.default_rng(seed).standard_cauchy(tree.size - 1)
    small = (abs(wavelets) > 1e-9).mean(axis=1) < epsilon
    assert abs(coefficients[small] @ wavelets[small]).mean() <= abs(coefficients).sum() * np.sqrt(epsilon)


def test_an_ensemble_is_a_parseval_frame_listed_by_level():
    forest = random_forest(cloud(np.random.default_rng(0).random((60, 2))), 4, seed=0)
    frame = pickle.loads(pickle.dumps(HaarFrame(forest)))
    matrix = frame.analyze(np.eye(60))
    np.testing.assert_allclose(matrix.T @ matrix, np.eye(60), atol=1e-12)
    np.testing.assert_allclose(frame.synthesize(np.eye(240)), matrix.T, atol=1e-12)
    np.testing.assert_allclose(np.linalg.norm(matrix, axis=1), frame.atom_norms)
    for level, band in enumerate(frame.bands):
        own = [atoms(tree)[np.pad(tree.cuts().level, (1, 0)) == level] for tree in forest]
        np.testing.assert_allclose(matrix[band], np.vstack(own) / 2, atol=1e-12)


@pytest.mark.parametrize("shape", ["chain", "star"])
def test_large_chains_and_stars_are_exact_and_have_few_bands(shape):
    n = 100_000
    tree = Tree.from_linkage(chain_linkage(n), np.arange(n)) if shape == "chain" else Tree.from_levels(np.ones((n, 1)))
    frame, signal = HaarFrame([tree]), np.random.default_rng(0).normal(size=(n, 1)) + 288
    assert (tree.depth, len(frame.bands)) == ((n, LAST_BAND + 1) if shape == "chain" else (2, 2))
    np.testing.assert_allclose(frame.synthesize(frame.analyze(signal)), signal, rtol=1e-10)
    signal[::3] = np.nan
    filled = frame.synthesize(frame.analyze_observed(signal)[0])
    np.testing.assert_allclose(filled[1::3], signal[1::3], rtol=1e-8)


@given(trees(), st.floats(0.1, 1), seeds)
def test_gaps_take_the_value_of_their_folder_and_the_noise_norms_are_exact(tree, share, seed):
    observed = np.random.default_rng(seed).random(tree.size) < share
    observed[0] = True
    filled = np.eye(tree.size)[:, observed]  # the response to each observed point
    known = observed.copy()
    for _, leaves, parts in reversed(folders(tree)):
        if known[leaves].any():
            filled[leaves[~known[leaves]]] = filled[leaves[known[leaves]]].mean(axis=0)
            known[np.concatenate(parts)] = True
    frame = HaarFrame([tree, tree])
    coefficients, norms = frame.analyze_observed(np.where(observed[:, None], filled, np.nan))
    np.testing.assert_allclose(coefficients, frame.analyze(filled), atol=1e-9)
    np.testing.assert_allclose(norms[:, 0], np.linalg.norm(coefficients, axis=1), atol=1e-9)


def test_a_signal_with_no_observation_has_no_coefficients():
    assert not np.any(HaarFrame([dyadic(3)]).analyze_observed(np.full((8, 1), np.nan)))


@pytest.mark.parametrize("bed", BEDS)
def test_thirty_trees_denoise_clearly_better_than_one(bed):
    def errors(seed):
        sample = draw_sample(bed, 500, 1, seed)
        graph = cloud(sample.points)
        noisy, truth, forest = sample.values[graph.order, None], sample.truth[graph.order], random_forest(graph, 30, 0)
        return [mse(threshold_frame(HaarFrame(forest[:k]), noisy, np.ones(1))[0], truth) for k in (1, 30)]

    one, thirty = np.mean([errors(seed) for seed in range(4)], axis=0)
    assert thirty < 0.8 * one


@pytest.mark.parametrize("alpha", [0.25, 0.8])
def test_the_decay_recovers_a_planted_exponent(alpha):
    tree = dyadic(8)
    coefficients = np.append(5, 3 * measures(tree) ** (alpha + 0.5))
    decay = coefficient_decay(HaarFrame([tree]), 16 * atoms(tree).T @ coefficients)
    assert decay.exponent == pytest.approx(alpha)
    expected = [(level + 1, 2**level, 0.5**level, 3 * 0.5 ** (level * (alpha + 0.5))) for level in range(8)]
    np.testing.assert_allclose([(row.level, row.count, row.measure, row.coefficient) for row in decay.levels], expected)


def test_the_exponent_is_near_1_over_dimension_for_a_ramp_and_minus_a_half_for_noise():
    rng = np.random.default_rng(0)
    graph = cloud(rng.random((2000, 2)))
    frame, ramp = HaarFrame(random_forest(graph, 6, seed=0)), graph.points[:, 0]
    assert coefficient_decay(frame, ramp).exponent == pytest.approx(0.5, abs=0.1)
    assert coefficient_decay(frame, np.where(rng.random(2000) < 0.2, np.nan, ramp)).exponent > 0.4
    assert coefficient_decay(frame, rng.normal(size=2000)).exponent == pytest.approx(-0.5, abs=0.1)
    assert coefficient_decay(frame, np.full(2000, 0.1)).exponent is None
