"""Filling gaps from the denoised values around them."""

import numpy as np
import scipy.sparse as sp

from tightframe_cli.arrays import Floats, Indices, Mask, Sparse
from tightframe_cli.denoising.adaptive.mixing import minimize_on_simplex
from tightframe_cli.denoising.adaptive.smoother import cap_degrees
from tightframe_cli.denoising.gaps import Observed
from tightframe_cli.execution import parallel
from tightframe_cli.graphs.graph import at_edges, side_by_side, with_data

FOLDS = 8
HELD_OUT = 300  # vertices that are enough to weigh the interpolants
MOST_HELD_OUT = 5000
DIRECT_UP_TO = 2000  # vertices; larger systems are solved by conjugate gradients
MOST_STEPS = 400
TENSION = 0.2  # the weight of slope beside curvature, lest the noise in a slope be carried across a wide gap


def fill(weights: Sparse, observed: Observed, values: Floats, seed: int) -> Floats:
    """Interpolate `values` (observed, s) to all vertices of their components: (n, s).

    Three interpolants are mixed with the weights that best predict observed vertices which were held out.
    """
    guesses, unknown = observed.spread(values.T), observed.cells >= 0
    unknown[observed.vertices] = False
    if not unknown.any():
        return guesses.T
    weights, n = cap_degrees(weights), len(unknown)
    shuffled = np.random.default_rng([seed, 3]).permutation(observed.vertices)
    held_out = np.zeros((1 + min(FOLDS, 1 + FOLDS * HELD_OUT // len(shuffled)), n), bool)  # nothing in the first
    for fold, mask in enumerate(held_out[1:]):
        mask[shuffled[fold::FOLDS][:MOST_HELD_OUT]] = True

    # All folds, and on a small graph several signals, are solved as one system on copies of the graph.
    for part in parallel.slices(len(guesses), 2**15 // held_out.size if n <= DIRECT_UP_TO else 1):
        starts = np.repeat(guesses[part, None], len(held_out), axis=1)
        stack = _interpolants(weights, np.broadcast_to(unknown | held_out, starts.shape).ravel(), starts.ravel())
        for guess, fills in zip(guesses[part], stack.reshape(-1, *starts.shape).swapaxes(0, 1), strict=True):
            misses = (fills - guess)[:, held_out]
            products = misses @ misses.T
            products += (1e-3 * products.diagonal().min() + 1e-20) * np.eye(len(fills))
            guess[:] = minimize_on_simplex(products, np.zeros(len(fills)), np.eye(len(fills))[0]) @ fills[:, 0]
    return guesses.T


def _interpolants(weights: Sparse, unknown: Mask, guess: Floats) -> Floats:
    """The fills with the least slope, with the least curvature, and with the least slope away from jumps."""
    n = weights.shape[0]
    weights = side_by_side(weights, len(guess) // n)
    touched = np.flatnonzero(unknown | (weights @ unknown > 0))
    around, free = weights[touched], np.flatnonzero(unknown)
    here = at_edges(around, touched)

    def laplacian_rows(data: Floats) -> Sparse:
        edges = with_data(around, data)
        return sp.csr_array((edges.sum(axis=1), touched, np.arange(len(touched) + 1)), around.shape) - edges

    def harmonic(data: Floats, start: Floats) -> tuple[Floats, Sparse]:
        """The fill with the least slope under these weights, and the Hessian of that slope."""
        rows = laplacian_rows(data)[unknown[touched]]
        return _least(hessian := rows[:, free], rows @ start, free, start, n), hessian

    flattest, slope = harmonic(around.data, guess)
    curvature = laplacian_rows(around.data / at_edges(around, around.sum(axis=1)))
    moved = curvature[:, free]
    # The slope adds nothing to the gradient, since `flattest` is its minimum.
    straightest = _least(moved.T @ moved + TENSION * slope, moved.T @ (curvature @ flattest), free, flattest, n)
    sharpest = flattest
    for _ in range(2):
        steps, copy = (sharpest[here] - sharpest[around.indices]) ** 2, here // n
        usual = np.bincount(copy, steps) / np.maximum(np.bincount(copy), 1) + 1e-20
        sharpest, _ = harmonic(around.data / (1 + steps / (4 * usual[copy])), sharpest)
    return np.array([flattest, straightest, sharpest])


def _least(hessian: Sparse, gradient: Floats, free: Indices, start: Floats, n: int) -> Floats:
    """Move the free values to where a quadratic with this Hessian, and this gradient at `start`, is least."""
    from scipy.sparse.linalg import cg, splu

    diagonal = np.maximum(hessian.diagonal(), 1e-200)
    solution = start.copy()
    if n <= DIRECT_UP_TO:
        regular = (hessian + sp.diags_array(1e-10 * diagonal)).tocsc()  # a held-out component has nothing to go by
        solution[free] -= splu(regular, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}).solve(gradient)
    else:
        solution[free] -= cg(hessian, gradient, atol=1e-12, maxiter=MOST_STEPS, M=sp.diags_array(1 / diagonal))[0]
    return solution
