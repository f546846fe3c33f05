"""Solving sparse positive definite systems, for several right-hand sides at once."""

import logging
from functools import partial

import numpy as np
import scipy.sparse as sp

from tightframe_cli.arrays import Floats, Sparse

log = logging.getLogger(__name__)

MOST_STEPS = 3000  # of conjugate gradients
TOLERANCE = 1e-6  # of their residual, relative to the first


def factorised(matrix: Sparse, sides: Floats) -> Floats:
    from scipy.sparse.linalg import splu

    regular = (matrix + sp.diags_array(1e-14 * matrix.diagonal() + 1e-200)).tocsc()
    return np.asarray(splu(regular, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}).solve(sides))


def conjugate_gradients(matrix: Sparse, sides: Floats) -> Floats:
    """Solve for all columns at once, with the diagonal as the preconditioner."""
    matrix, diagonal = matrix.tocsr(), matrix.diagonal()[:, None] + 1e-200
    solution, residual, direction = np.zeros_like(sides), sides.copy(), sides / diagonal
    dot = partial(np.einsum, "ij,ij->j")
    energy = dot(residual, direction)
    goal = TOLERANCE**2 * energy
    for _ in range(MOST_STEPS):
        if (energy <= goal).all():
            return solution
        image = matrix @ direction
        length = energy / (dot(direction, image) + 1e-300)
        solution += length * direction
        residual -= length * image
        scaled = residual / diagonal
        energy, last = dot(residual, scaled), energy
        direction *= energy / (last + 1e-300)
        direction += scaled
    log.warning(
        "The fill of %s gaps did not converge in %s steps, so wide holes may be off", f"{len(sides):,}", MOST_STEPS
    )
    return solution
