"""Solving sparse positive definite systems, for several right-hand sides at once."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from tightframe_cli.arrays import Floats, Sparse

MOST_STEPS = 3000  # of conjugate gradients
TOLERANCE = 1e-5  # of their residual, relative to the first


@dataclass(eq=False)
class Solver:
    """The solves of one fill, with a record of whether they all converged."""

    converged: bool = True

    def factorised(self, matrix: Sparse, sides: Floats) -> Floats:
        from scipy.sparse.linalg import splu

        regular = (matrix + sp.diags_array(1e-14 * matrix.diagonal() + 1e-200)).tocsc()
        return np.asarray(splu(regular, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}).solve(sides))

    def conjugate_gradients(self, matrix: Sparse, sides: Floats) -> Floats:
        """With the diagonal as the preconditioner."""
        from scipy.sparse.linalg import cg

        matrix, jacobi = matrix.tocsr(), sp.diags_array(1 / (matrix.diagonal() + 1e-200))
        found = [cg(matrix, side, rtol=TOLERANCE, maxiter=MOST_STEPS, M=jacobi) for side in sides.T.copy()]
        self.converged &= not any(failed for _, failed in found)
        return np.column_stack([solution for solution, _ in found])
