"""One contract for every frame on every kind of graph."""

from functools import cache

import numpy as np
import pytest
import scipy.sparse as sp
from beds import frame_of, graph_of, roll

from tightframe_cli.options import GraphKind


def star(n):
    return sp.coo_array((np.ones(n - 1), (np.zeros(n - 1, int), np.arange(1, n))), shape=(n, n))


def path(n):
    return sp.diags_array(np.ones(n - 1), offsets=1, shape=(n, n))


GRAPHS = {
    **{kind.value: lambda kind=kind: graph_of(roll(150)[0], graph=kind) for kind in GraphKind},
    **{f"{n} points": lambda n=n: graph_of(roll(n)[0]) for n in (1, 2, 3)},
    "no edges": lambda: graph_of(sp.csr_array((4, 4))),
    "isolated vertices": lambda: graph_of(sp.block_diag([path(30), sp.csr_array((5, 5))])),
    "many components": lambda: graph_of(sp.block_diag([path(2 + size % 5) for size in range(40)])),
    "star": lambda: graph_of(star(60)),
    "copies of a point": lambda: graph_of(np.ones((20, 2))),
}
FRAMES = [("exact", "unnorm"), ("exact", "norm"), ("chebyshev", "unnorm"), ("chebyshev", "norm"), ("haar", None)]
pytestmark = [pytest.mark.parametrize("name", GRAPHS), pytest.mark.parametrize(("engine", "laplacian"), FRAMES)]


@cache
def case(name, engine, laplacian):
    graph = GRAPHS[name]()
    return frame_of(graph, engine, laplacian), np.random.default_rng(0).normal(size=(graph.size, 3))


def test_synthesis_is_the_adjoint_of_analysis(name, engine, laplacian):
    frame, signals = case(name, engine, laplacian)
    coefficients = np.random.default_rng(1).normal(size=(len(frame.atom_norms), 3))
    difference = np.sum(frame.analyze(signals) * coefficients) - np.sum(signals * frame.synthesize(coefficients))
    assert abs(difference) < (1e-4 if engine == "chebyshev" else 1e-10) * np.linalg.norm(signals)


def test_energy_and_signal_are_kept(name, engine, laplacian):
    frame, signals = case(name, engine, laplacian)
    tolerance, coefficients = 0.02 if engine == "chebyshev" else 1e-10, frame.analyze(signals)
    np.testing.assert_allclose(np.sum(coefficients**2, axis=0), np.sum(signals**2, axis=0), rtol=tolerance)
    assert np.linalg.norm(frame.synthesize(coefficients) - signals) < tolerance * np.linalg.norm(signals)


def test_atom_norms_are_those_of_the_atoms(name, engine, laplacian):
    frame, signals = case(name, engine, laplacian)
    n, squares = len(signals), frame.atom_norms.astype(float) ** 2
    true = np.sum(frame.analyze(np.eye(n)) ** 2, axis=1)
    assert squares.sum() == pytest.approx(n, rel=0.05 if engine == "chebyshev" else 1e-10)
    if engine != "chebyshev":
        np.testing.assert_allclose(squares, true, atol=1e-10)
    elif n >= 30:
        assert abs(squares - true).sum() < 0.3 * n


def test_the_bands_divide_the_atoms(name, engine, laplacian):
    frame, _ = case(name, engine, laplacian)
    atoms = np.arange(len(frame.atom_norms))
    np.testing.assert_array_equal(np.concatenate([atoms[band] for band in frame.bands]), atoms)
