"""The filter bank, and the two engines against dense references."""

from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp
from beds import by_rows, denoise, frame_of, graph_of, jump, mse, noisy, roll, smooth
from hypothesis import given
from hypothesis import strategies as st
from numpy.polynomial.chebyshev import chebval

from tightframe_cli.errors import InputError
from tightframe_cli.execution.parallel import use_threads
from tightframe_cli.frames.eigenbasis import compute_eigenbasis
from tightframe_cli.frames.filters import FilterBank
from tightframe_cli.graphs.graph import laplacian
from tightframe_cli.operators.recurrence import Recurrence
from tightframe_cli.operators.spectrum import bound_top, estimate_top
from tightframe_cli.options import Rule

both_laplacians = pytest.mark.parametrize("kind", ["unnorm", "norm"])


@st.composite
def laplacians(draw):
    n, rng = draw(st.integers(1, 40)), np.random.default_rng(draw(st.integers(0, 2**32)))
    weights = (rng.random((n, n)) < draw(st.floats(0, 1))) * 10 ** rng.uniform(-3, 3, (n, n))
    return laplacian(graph_of(sp.csr_array(weights)).weights, draw(st.sampled_from(["unnorm", "norm"])))


def the_papers_estimate(weights, y, kind, sigma, t, b=2.0, bands=8):
    """Equations 7, 8, 12 and 16 as they are written, on the scaled spectrum and the centred values."""
    degrees = weights.sum(axis=1)
    matrix = np.diag(degrees) - weights
    eigenvalues, phi = np.linalg.eigh(matrix / np.sqrt(np.outer(degrees, degrees)) if kind == "norm" else matrix)
    x = eigenvalues * b ** (bands - 2) / eigenvalues[-1]

    def g(x):
        exact = map(Fraction, np.clip((b * x - 1) / (b - 1), 0, 1))  # a square root would magnify rounding near 0
        return np.array([1 - u**4 * (35 - 84 * u + 70 * u**2 - 20 * u**3) for u in exact])

    estimate = np.full(len(y), y.mean())
    for k in range(bands):
        zeta = g(x) if k == 0 else g(x / b**k) - g(x / b ** (k - 1))
        for vertex in range(len(y)):
            atom = phi @ (np.sqrt(zeta.astype(float)) * phi[vertex])
            coefficient = atom @ (y - y.mean())
            estimate += np.sign(coefficient) * max(abs(coefficient) - sigma * np.linalg.norm(atom) * t, 0) * atom
    return estimate


@both_laplacians
@pytest.mark.parametrize("graph", ["knn", "wknn", "cgk", "adaptive"])
def test_the_exact_engine_is_the_papers_estimator(graph, kind):
    points, square = roll(120)
    graph, y = graph_of(points, graph=graph), noisy(jump(square), 1)[:, 0]
    found = denoise(graph, y, "exact", kind, method="frame", sigma=0.8, threshold=1.3).estimate
    np.testing.assert_allclose(found, the_papers_estimate(by_rows(graph), y, kind, 0.8, 1.3), rtol=0, atol=1e-8)


@given(st.floats(1e-6, 1e6), st.integers(2, 20), st.floats(1.05, 10))
def test_the_filters_are_a_partition_of_unity_with_at_most_two_at_a_time(top, bands, base):
    energies = FilterBank(top, bands, base).energies(np.append(0, np.geomspace(1e-9, 1.2, 300) * top))
    np.testing.assert_allclose(energies.sum(axis=0), 1, atol=1e-12)
    assert np.count_nonzero(energies, axis=0).max() <= 2
    assert energies[0, 0] == 1


@given(laplacians())
def test_the_top_eigenvalue_lies_between_its_estimate_and_its_bound(matrix):
    top = np.linalg.eigvalsh(matrix.toarray())[-1]
    assert 0.95 * top <= estimate_top(matrix) <= 1.0001 * top + 1e-12
    assert top <= bound_top(matrix)


@given(laplacians(), st.integers(2, 26), st.integers(1, 3), st.integers(1, 2))
def test_the_recurrences_apply_the_polynomials(matrix, order, width, threads):
    rng, bound = np.random.default_rng(order), bound_top(matrix)
    coefficients = (rng.normal(size=(3, order + 1)) / order).astype(np.float32)
    signals, stack = rng.normal(size=(matrix.shape[0], width)), rng.normal(size=(3, matrix.shape[0], width))
    eigenvalues, vectors = np.linalg.eigh(matrix.toarray())
    dense = vectors * chebval(1 - 2 * eigenvalues / bound, coefficients.T)[:, None] @ vectors.T
    with use_threads(threads):
        recurrence = Recurrence.of(matrix, bound)
        np.testing.assert_allclose(recurrence.expand(coefficients, signals), dense @ signals, atol=1e-4)
        np.testing.assert_allclose(recurrence.contract(coefficients, stack), (dense @ stack).sum(axis=0), atol=1e-4)


@both_laplacians
@pytest.mark.parametrize("graph", ["wknn", "adaptive"])
def test_polynomials_denoise_as_well_as_eigenvectors(graph, kind):
    points, square = roll(1000)
    graph, truths = graph_of(points, graph=graph), [jump(square), smooth(square)]
    values = np.hstack([noisy(truth, 24) for truth in truths])
    for threshold in 1.0, "sure":
        exact, chebyshev = (
            np.hsplit(denoise(graph, values, engine, kind, method="frame", sigma=1, threshold=threshold).estimate, 2)
            for engine in ("exact", "chebyshev")
        )
        for ours, reference, truth in zip(chebyshev, exact, truths, strict=True):
            assert mse(ours, truth) <= 1.05 * mse(reference, truth)


@pytest.mark.parametrize("rule", Rule)
@pytest.mark.parametrize("engine", ["exact", "chebyshev"])
def test_a_threshold_of_zero_returns_the_input(engine, rule):
    points, square = roll(200)
    values = noisy(jump(square))
    found = denoise(points, values, engine, method="frame", sigma=1, threshold=0.0, rule=rule)
    np.testing.assert_allclose(found.estimate, values, rtol=0, atol=1e-12)


def test_stored_matrices_hold_the_atoms():
    frame = frame_of(graph_of(roll(40)[0]), "exact", bands=5, base=3.0)
    np.testing.assert_allclose(
        np.vstack([frame.compute_matrix(k) for k in range(5)]), frame.analyze(np.eye(40)), atol=1e-12
    )


def test_too_many_eigenvectors_and_too_long_polynomials_are_refused():
    with pytest.raises(InputError, match="chebyshev"):
        compute_eigenbasis(sp.eye_array(40_000, format="csr"), np.zeros(40_000, int))
    with pytest.raises(InputError, match="lower --bands"):
        frame_of(graph_of(roll(40)[0]), bands=40)
