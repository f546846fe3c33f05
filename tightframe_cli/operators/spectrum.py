"""The top of a Laplacian's spectrum: an estimate that places the bands, and a bound that keeps polynomials safe."""

import numpy as np

from tightframe_cli.arrays import Sparse
from tightframe_cli.graphs.graph import with_data
from tightframe_cli.operators.recurrence import multiply

LANCZOS_STEPS = 16
POWER_STEPS = 8


def bound_top(laplacian: Sparse) -> float:
    """A true upper bound on the largest eigenvalue: max (|L|x)_i / x_i for any positive x (Collatz–Wielandt)."""
    largest = laplacian.diagonal().max()
    if not largest:
        return 1.0
    absolute = with_data(laplacian, (abs(laplacian.data) / largest).astype(np.float32))
    vector = np.ones((laplacian.shape[0], 1), np.float32)
    for _ in range(POWER_STEPS):
        vector = multiply(absolute, vector) + np.float32(1e-6)
    return float(1.001 * largest * (multiply(absolute, vector) / vector).max())


def estimate_top(laplacian: Sparse) -> float:
    """The largest eigenvalue from below, by Lanczos steps from a fixed start that leans on the largest degrees."""
    diagonal = laplacian.diagonal()
    if not (largest := diagonal.max()):
        return 0.0
    matrix = with_data(laplacian, (laplacian.data / largest).astype(np.float32))
    start = np.random.default_rng(0).normal(size=len(diagonal)) * (1e-3 + (diagonal / largest) ** 8)
    vector = (start / np.linalg.norm(start)).astype(np.float32)[:, None]
    before, length = np.zeros_like(vector), np.float32(0)
    tridiagonal = np.zeros((LANCZOS_STEPS + 1, LANCZOS_STEPS + 1))
    for step in range(LANCZOS_STEPS):
        new = multiply(matrix, vector) - length * before
        tridiagonal[step, step] = along = np.vdot(new, vector)
        new -= along * vector
        if (length := np.linalg.norm(new)) < 1e-4:
            break
        tridiagonal[step + 1, step] = length
        before, vector = vector, new / length
    return float(largest * np.linalg.eigvalsh(tridiagonal[:-1, :-1])[-1])
