"""Solving sparse positive definite systems, for several right-hand sides at once."""

import logging

import numpy as np
import scipy.sparse as sp

from tightframe_cli.arrays import Floats, Sparse

log = logging.getLogger(__name__)

MOST_STEPS = 3000  # of conjugate gradients
TOLERANCE = 1e-5  # of their residual, relative to the first


def factorised(matrix: Sparse, sides: Floats) -> Floats:
    from scipy.sparse.linalg import splu

    regular = (matrix + sp.diags_array(1e-14 * matrix.diagonal() + 1e-200)).tocsc()
    return np.asarray(splu(regular, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}).solve(sides))


def conjugate_gradients(matrix: Sparse, sides: Floats) -> Floats:
    """With the diagonal as the preconditioner."""
    from scipy.sparse.linalg import cg

    matrix, jacobi = matrix.tocsr(), sp.diags_array(1 / (matrix.diagonal() + 1e-200))
    found = [cg(matrix, side, rtol=TOLERANCE, maxiter=MOST_STEPS, M=jacobi) for side in np.ascontiguousarray(sides.T)]
    if any(failed for _, failed in found):
        log.warning("The fill of the gaps did not converge in %d steps, so wide holes may be off", MOST_STEPS)
    return np.column_stack([solution for solution, _ in found])
