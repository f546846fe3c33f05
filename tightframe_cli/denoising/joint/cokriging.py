"""Filling a column's gaps from the other columns at the same points.

The model is separable: the differences along the graph's edges have one covariance between columns. Differences leave
out the broad trends, by which unrelated maps are often correlated by chance.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from tightframe_cli.arrays import Floats, Indices, Mask, Sparse
from tightframe_cli.denoising.joint.spikes import EXTREME, spread

SAMPLED_DIFFERENCES = 2**19
FEWEST_EDGES = 4096
CLIP = 4.0  # robust standard deviations, at which a difference is cut off
LEAST_EIGENVALUE = 1e-3  # of the correlation matrix
STEPS = 200


@dataclass(frozen=True, eq=False)
class Cokriging:
    edges: Sparse
    scale: Floats  # (s,) of each column's differences
    precision: Floats  # (s, s) of the scaled differences
    explained: Floats  # (s,) the share of a column's differences that the others explain beyond chance

    @classmethod
    def fit(cls, edges: Sparse, values: Floats) -> "Cokriging":
        """From the edges at which both of two columns are known. NaN is a gap."""
        chosen = np.arange(0, edges.nnz, 1 + edges.nnz // max(SAMPLED_DIFFERENCES // values.shape[1], FEWEST_EDGES))
        differences = values[np.searchsorted(edges.indptr, chosen, "right") - 1] - values[edges.indices[chosen]]
        known = ~np.isnan(differences)
        scale = np.nan_to_num(spread(differences, known & (differences != 0))[0], posinf=1.0)
        clipped, counted = np.nan_to_num(differences / scale).clip(-CLIP, CLIP), known.astype(float)
        squares, pairs = (clipped**2).T @ counted + 1, counted.T @ counted
        correlation = clipped.T @ clipped / np.sqrt(squares * squares.T)
        np.fill_diagonal(correlation, 1)
        independent = np.minimum(pairs.diagonal() / 2, np.sum(~np.isnan(values), axis=0)) + 1
        chance = values.shape[1] / independent
        spectrum, axes = np.linalg.eigh(correlation)
        # Pairs of columns are known at different edges, so there may be negative eigenvalues, which show the error.
        floor = max(-2 * spectrum[0], LEAST_EIGENVALUE, min(np.median(chance), 1) * np.median(spectrum))
        precision = axes / np.maximum(spectrum, floor) @ axes.T
        return cls(edges, scale, precision, 1 - (1 + 3 * chance) / precision.diagonal())

    def filled(self, values: Floats, chain: Indices) -> Floats:
        """The conditional mean of the gaps."""
        from scipy.sparse.linalg import LinearOperator, cg

        gaps, start = np.isnan(values), along_chain(values, chain)
        if not gaps.any():
            return values
        degrees = self.edges.sum(axis=1)
        laplacian = sp.diags_array(degrees * 1.001 + 1e-6 * degrees.mean() + 1e-300) - self.edges
        roots = np.sqrt(np.outer(laplacian.diagonal(), self.precision.diagonal())[gaps])  # Jacobi's preconditioner
        table = np.zeros(values.shape)

        def product(entries: Floats) -> Floats:
            table[gaps] = entries / roots
            return np.asarray((laplacian @ table @ self.precision)[gaps] / roots)

        pull = (laplacian @ ((start.mean(axis=0) - start) / self.scale) @ self.precision)[gaps] / roots
        table[gaps] = (
            cg(LinearOperator((len(roots),) * 2, product, dtype=float), pull, rtol=1e-3, maxiter=STEPS)[0] / roots
        )
        return np.asarray(start + table * self.scale)

    def unexplained(self, table: Floats) -> Floats:
        """Each column of a complete table, less its regression on the others."""
        return np.asarray(table / self.scale @ self.precision * (self.scale / self.precision.diagonal()))

    def lone(self, table: Floats, read: Mask) -> Mask:
        """Readings far beyond all their neighbours, in a way that the other columns at the point do not share."""
        degrees = self.edges.sum(axis=1)[:, None]
        residuals = self.unexplained((degrees * table - self.edges @ table) / np.where(degrees > 0, degrees, 1))
        limits = EXTREME * np.nan_to_num(spread(residuals, read & (residuals != 0))[0], posinf=0.0)
        points, columns = np.nonzero(read & (abs(residuals) > limits))
        around, found = self.edges[points], np.zeros_like(read)
        owner = np.repeat(np.arange(len(points)), np.diff(around.indptr))
        steps = (table[points, columns][owner] - table[around.indices, columns[owner]]) / limits[columns[owner]]
        is_close = steps * np.sign(residuals[points, columns])[owner] < 0.5
        found[points, columns] = np.bincount(owner, is_close, len(points)) == 0
        return found


def along_chain(values: Floats, chain: Indices) -> Floats:
    """A rough fill: each gap takes the last reading before it in the chain. Every column has a reading."""
    if not (gaps := np.isnan(values)).any():
        return values
    read = ~gaps[chain]
    last = np.maximum.accumulate(np.where(read, np.arange(len(chain))[:, None], read.argmax(axis=0)))
    filled = np.empty_like(values)
    filled[chain] = np.take_along_axis(values[chain], last, axis=0)
    return filled
