"""The Laplacian's eigenvectors: an orthonormal basis, and so the simplest Parseval frame."""

from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np

from tightframe_cli.arrays import Floats, Indices, Sparse
from tightframe_cli.errors import InputError
from tightframe_cli.execution import parallel
from tightframe_cli.execution.resources import require_memory

LARGEST_COMPONENT = 32_766  # LAPACK's workspace size overflows beyond
MATRICES_OF_MEMORY = 3.1
THREADS_FROM = 800  # vertices; below, idle BLAS threads spin for longer than they help
REMEDY = "use --engine chebyshev with --method auto or frame"


@dataclass(frozen=True, eq=False)
class Eigenbasis:
    eigenvalues: Floats  # (n,) increasing, from 0
    eigenvectors: Floats  # (n, n), one per column

    @property
    def atom_norms(self) -> Floats:
        return np.ones(len(self.eigenvalues))

    @property
    def bands(self) -> list[slice]:
        return [slice(0, len(self.eigenvalues))]

    def analyze(self, signals: Floats) -> Floats:
        return np.asarray(self.eigenvectors.T @ signals)

    def synthesize(self, coefficients: Floats) -> Floats:
        return np.asarray(self.eigenvectors @ coefficients)


def compute_eigenbasis(laplacian: Sparse, components: Indices) -> Eigenbasis:
    """Decompose each component alone, so that every eigenvector lives on one of them."""
    n, sizes = len(components), np.bincount(components)
    if sizes.max() > LARGEST_COMPONENT:
        raise InputError(f"eigenvectors are limited to {LARGEST_COMPONENT:,} connected vertices, not {n:,}; {REMEDY}")
    matrices = MATRICES_OF_MEMORY * float(sizes.max()) ** 2 + (2.0 * n**2 if len(sizes) > 1 else 0)
    require_memory(8 * matrices, f"decomposing the Laplacian of {n:,} vertices", REMEDY)
    if len(sizes) == 1:
        return _of_component(laplacian)

    members, ends = np.argsort(components, kind="stable"), sizes.cumsum()
    blocks = laplacian[members][:, members]
    eigenvalues, eigenvectors = np.zeros(n), np.zeros((n, n), order="F")
    for part in map(slice, ends - sizes, ends):
        own = _of_component(blocks[part, part])
        eigenvalues[part], eigenvectors[members[part], part] = own.eigenvalues, own.eigenvectors
    increasing = np.argsort(eigenvalues, kind="stable")
    return Eigenbasis(eigenvalues[increasing], eigenvectors.T[increasing].T)


def _of_component(laplacian: Sparse) -> Eigenbasis:
    basis = decompose(laplacian.toarray(order="F"))
    basis.eigenvalues[0] = 0  # as it is in every component, but for round-off
    return basis


def decompose(matrix: Floats) -> Eigenbasis:
    """The eigenvectors of a positive semidefinite matrix in Fortran order, which is overwritten."""
    from scipy.linalg import eigh

    with parallel.blas_threads() if len(matrix) >= THREADS_FROM else nullcontext():
        eigenvalues, eigenvectors = eigh(matrix, driver="evd", overwrite_a=True, check_finite=False)
    return Eigenbasis(np.maximum(eigenvalues, 0), eigenvectors)
