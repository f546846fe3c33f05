"""Values that were not observed: a graph on the observed vertices alone, and filling the others from them."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from tightframe_cli.arrays import Floats, Indices, Mask, Sparse
from tightframe_cli.estimators.mixing import minimize_on_simplex
from tightframe_cli.graphs.cells import cells_around, contract
from tightframe_cli.graphs.graph import Graph, at_edges, with_data
from tightframe_cli.graphs.neighbours import nearest_among

FOLDS = 8
HELD_OUT = 300  # vertices that are enough to weigh the interpolants
MOST_STEPS = 400
COORDINATE_NEIGHBOURS = 3


@dataclass(frozen=True, eq=False)
class Observed:
    """Each observed vertex stands for the cell of those that are nearest to it."""

    vertices: Indices
    cells: Indices  # for every vertex, a position in `vertices`; -1 in a component where nothing is observed
    weights: Sparse  # between the cells

    @classmethod
    def of(cls, weights: Sparse, observed: Mask) -> "Observed":
        vertices = np.flatnonzero(observed)
        cells = cells_around(weights, vertices)
        return cls(vertices, cells, contract(weights, cells, len(vertices)))

    def spread(self, values: Floats) -> Floats:
        """(..., observed) → (..., n), constant on each cell and 0 outside them."""
        return np.where(self.cells < 0, 0, values.take(self.cells, axis=-1))


def fill(weights: Sparse, observed: Observed, values: Floats, seed: int) -> Floats:
    """Interpolate `values` (observed,), which are denoised, to all vertices of their components; NaN elsewhere.

    The interpolants are mixed with the weights that best predict observed vertices which were held out.
    """
    guess = observed.spread(values)
    unknown = observed.cells >= 0
    unknown[observed.vertices] = False
    if unknown.any():
        shuffled = np.random.default_rng([seed, 3]).permutation(observed.vertices)
        folds = [shuffled[fold::FOLDS] for fold in range(min(FOLDS, 1 + FOLDS * HELD_OUT // len(shuffled)))]
        misses = np.hstack([_misses(weights, unknown, guess, fold) for fold in folds])
        products = misses @ misses.T
        products += (1e-3 * products.diagonal().min() or 1) * np.eye(len(products))
        mix = minimize_on_simplex(products, np.zeros(len(products)), np.eye(len(products))[0])
        guess = mix @ _interpolants(weights, unknown, guess)
    return np.where(observed.cells < 0, np.nan, guess)


def reach_by_coordinates(graph: Graph, estimate: Floats) -> Floats:
    """Give the vertices that are still NaN the mean of the nearest ones that are not, if there are coordinates."""
    known = ~np.isnan(estimate)
    if graph.coordinates is None or known.all() or not known.any():
        return estimate
    found = nearest_among(graph.coordinates[known], graph.coordinates[~known], min(COORDINATE_NEIGHBOURS, known.sum()))
    estimate = estimate.copy()
    estimate[~known] = estimate[known][found].mean(axis=1)
    return estimate


def _misses(weights: Sparse, unknown: Mask, guess: Floats, held_out: Indices) -> Floats:
    """Each interpolant's error at the held-out vertices."""
    unknown = unknown.copy()
    unknown[held_out] = True
    start = guess.copy()
    start[held_out] = (weights[held_out] @ guess) / np.maximum(weights[held_out].sum(axis=1), 1e-300)
    return np.asarray((_interpolants(weights, unknown, start) - guess)[:, held_out])


def _interpolants(weights: Sparse, unknown: Mask, guess: Floats) -> Floats:
    """The fills with the least slope, with the least curvature, and with the least slope away from jumps."""
    touched = np.flatnonzero(unknown | (weights @ unknown > 0))
    around = weights[touched]
    ends = at_edges(around, touched), around.indices

    def rows_of_laplacian(data: Floats) -> Sparse:
        edges = with_data(around, data)
        degrees = sp.csr_array((edges.sum(axis=1), touched, np.arange(len(touched) + 1)), around.shape)
        return degrees - edges

    def harmonic(data: Floats, start: Floats) -> Floats:
        rows = rows_of_laplacian(data)[unknown[touched]]
        return _solve(rows[:, unknown], rows @ start, unknown, start)

    flattest = harmonic(around.data, guess)
    curvature = sp.diags_array(1 / np.maximum(around.sum(axis=1), 1e-150)) @ rows_of_laplacian(around.data)
    moved = curvature[:, unknown]
    straightest = _solve((moved.T @ moved).tocsr(), moved.T @ (curvature @ flattest), unknown, flattest)
    sharpest = flattest
    for _ in range(2):
        steps = (sharpest[ends[0]] - sharpest[ends[1]]) ** 2
        sharpest = harmonic(around.data / (1 + steps / (4 * steps.sum() / max(len(steps), 1) or 1)), sharpest)
    return np.array([flattest, straightest, sharpest])


def _solve(matrix: Sparse, gradient: Floats, unknown: Mask, start: Floats) -> Floats:
    """Move the unknown values to where a quadratic with this Hessian and this gradient at `start` is least."""
    from scipy.sparse.linalg import cg

    jacobi = sp.diags_array(1 / np.where(matrix.diagonal() > 0, matrix.diagonal(), 1))
    solution = start.copy()
    solution[unknown] -= cg(matrix, gradient, rtol=1e-5, atol=1e-12, maxiter=MOST_STEPS, M=jacobi)[0]
    return solution
