"""Covariates as the count models take them."""

import numpy as np

from tightframe_cli.arrays import Floats, Indices


def orthonormal(covariates: Floats | None, rows: Indices) -> Floats:
    """Centred, uncorrelated columns of variance 1 with the same span on `rows`, so that units and redundancy vanish."""
    if covariates is None:
        return np.zeros((len(rows), 0))
    centred = covariates[rows] - covariates[rows].mean(axis=0)
    spread = np.where(np.ptp(centred, axis=0) > 0, centred.std(axis=0), np.inf)
    left, singular, _ = np.linalg.svd(centred / spread, full_matrices=False)
    return np.asarray(left[:, singular > 1e-6 * np.sqrt(len(rows))] * np.sqrt(len(rows)))
