"""Low-pass filters of D - W, on a graph as it is or with its edges weakened where a pilot estimate jumps.

Signals come as stacks (..., n) in float32, each with its own pilot. They are laid end to end on as many copies of
the graph, so that one sparse product serves them all. Values are in units of the typical noise level.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from tightframe_cli.arrays import Floats, Indices, Sparse
from tightframe_cli.execution import parallel
from tightframe_cli.graphs.graph import at_edges, laplacian, neighbour_means, side_by_side, with_data
from tightframe_cli.operators.polynomials import fit
from tightframe_cli.operators.recurrence import Recurrence, multiply
from tightframe_cli.operators.spectrum import bound_top
from tightframe_cli.options import Laplacian

# The constants were fitted on made-up signals with jumps, on surfaces of 500 to 100,000 points.
WIDTHS = np.array([1.2, 4, 14, 50])  # τ, where the mean degree is 1
ORDER, BRIEF_ORDER = 23, 7  # of the Chebyshev polynomials
STAYS = np.exp(-(6**2) / 2)  # the prior odds that a vertex keeps its own value: it does so 6σ from all its neighbours


def cap_degrees(weights: Sparse) -> Sparse:
    """Weaken the edges of hubs, which would stretch the spectrum, and scale the mean degree to 1."""
    degrees = weights.sum(axis=1)
    if not (joined := degrees > 0).any():
        return weights
    shrink = np.minimum(1, 2 * np.quantile(degrees[joined], 0.9) / np.where(joined, degrees, np.inf))
    data = weights.data * np.minimum(at_edges(weights, shrink), shrink[weights.indices])
    return with_data(weights, data * (joined.sum() / data.sum()))


def weigh_by_precision(weights: Sparse, precision: Floats) -> Sparse:
    """w_ij·p_j / max(m_i, m_j), where m is the neighbours' mean precision.

    A vertex then averages its neighbours by their precisions, and no degree grows. The matrix is symmetric once its
    rows are multiplied by p, so its filters keep the weighted mean.
    """
    around = neighbour_means(weights, precision[:, None])[:, 0]
    larger = np.maximum(at_edges(weights, around), around[weights.indices])
    return with_data(weights, weights.data * precision[weights.indices] / larger)


@dataclass(frozen=True, eq=False)
class Smoother:
    """The filters 1 / (1 + (τλ)²). Weakening edges only lowers the spectrum, so one bound serves every pilot."""

    size: int  # of one copy of the graph
    weights: Sparse  # float32, in units of bound/4, with a stored zero on the diagonal
    diagonal: Indices  # where those zeros are stored
    polynomials: Floats
    brief: Floats  # short polynomials for the narrow filters
    own: Floats | None = None  # with uneven noise, 1/σ of each reading
    local: Floats | None = None  # and 1/σ of a typical reading around it

    @classmethod
    def on(cls, weights: Sparse, precision: Floats | None = None) -> "Smoother":
        """For readings with the noise variance 1/`precision`, or 1."""
        n, weights, own, local = weights.shape[0], cap_degrees(weights), None, None
        if precision is not None:
            own = np.sqrt(precision, dtype=np.float32)
            local = np.sqrt(neighbour_means(weights, precision[:, None])[:, 0], dtype=np.float32)
            weights = weigh_by_precision(weights, precision)
        bound = bound_top(laplacian(weights, Laplacian.UNNORM))
        data = (weights.data * (4 / bound)).astype(np.float32)
        data[data < 1e-15] = 0  # or products become subnormal, which is slow
        plain = with_data(weights, data) + sp.eye_array(n, dtype=np.float32, format="csr")
        diagonal = _diagonal(plain)
        plain.data[diagonal] = 0
        return cls(n, plain, diagonal, _fit(WIDTHS, bound, ORDER), _fit(WIDTHS[1:3], bound, BRIEF_ORDER), own, local)

    def tiled(self, length: int) -> "Smoother":
        """The smoother on enough copies of the graph for `length` values. Tile once, and filter many times."""
        if (copies := length // self.weights.shape[0]) == 1:
            return self
        weights = side_by_side(self.weights, copies)
        own, local = (None if each is None else np.tile(each, copies) for each in (self.own, self.local))
        return replace(self, weights=weights, diagonal=_diagonal(weights), own=own, local=local)

    def low_pass(self, signals: Floats, pilot: Floats | None = None, contrast: float = np.inf) -> Floats:
        """The signals through each filter, (widths, ..., n), with weights times exp(-(p_i - p_j)² / 2·contrast²)."""
        recurrence = Recurrence(self.tiled(signals.size)._doubled(pilot, contrast))
        return recurrence.expand(self.polynomials, signals.reshape(-1, 1)).reshape(-1, *signals.shape)

    def blur(self, pilot: Floats, contrast: float) -> Floats:
        """The pilot through two narrow filters that stop at its own steps, at a third of the cost of `low_pass`."""
        recurrence = Recurrence(self.tiled(pilot.size)._doubled(pilot, contrast))
        return recurrence.expand(self.brief, pilot.reshape(-1, 1)).reshape(-1, *pilot.shape)

    def laplacian(self, pilot: Floats, contrast: float) -> Floats:
        """(D - W)·pilot, with the weights that `low_pass` would use."""
        doubled = self.tiled(pilot.size)._doubled(pilot, contrast)
        return np.asarray(2 * pilot - multiply(doubled, pilot.reshape(-1, 1)).reshape(pilot.shape))

    def reassign(self, signals: Floats, pilot: Floats) -> Floats:
        """Each vertex's posterior mean, if a priori its value is the pilot's at one of its neighbours.

        This moves a vertex beside a jump to the side that its own reading speaks for.
        """
        tiled = self.tiled(signals.size)
        posterior = _likelihoods(tiled.weights, signals.ravel(), pilot.ravel(), tiled.own)
        values, totals = (
            multiply(posterior, part.reshape(-1, 1)).reshape(pilot.shape) for part in (pilot, np.ones_like(pilot))
        )
        return np.asarray((values + np.float32(STAYS) * pilot) / (totals + np.float32(STAYS)))

    def _doubled(self, pilot: Floats | None, contrast: float) -> Sparse:
        """2I - (D - W), with the edges weakened where the pilot steps."""
        if pilot is None:
            weights = with_data(self.weights, self.weights.data.copy())
        else:
            scaled = pilot.ravel() / np.float32(contrast)
            weights = _likelihoods(self.weights, scaled, scaled, self.local, mutual=True)
        weights.data[self.diagonal] = 2 - multiply(weights, np.ones((weights.shape[0], 1), np.float32))[:, 0]
        return weights


def _fit(widths: Floats, bound: float, order: int) -> Floats:
    polynomials = fit(lambda eigenvalues: 1 / (1 + np.outer(widths, eigenvalues) ** 2), bound, order)
    return np.asarray(polynomials / polynomials.sum(axis=1, keepdims=True))  # so that constants pass exactly


def _diagonal(matrix: Sparse) -> Indices:
    return np.flatnonzero(at_edges(matrix, np.arange(matrix.shape[0], dtype=matrix.indices.dtype)) == matrix.indices)


def _likelihoods(weights: Sparse, here: Floats, there: Floats, scale: Floats | None, mutual: bool = False) -> Sparse:
    """w_ij·exp(-(s·(here_i - there_j))² / 2), where s is `scale` at i or, if `mutual`, its least at i and j."""
    data = np.empty_like(weights.data)

    def fill(rows: slice) -> None:
        starts = weights.indptr[rows.start : rows.stop + 1]
        edges, counts = slice(starts[0], starts[-1]), np.diff(starts)
        gaps = np.repeat(here[rows], counts)
        gaps -= there.take(weights.indices[edges], mode="wrap")
        if scale is not None:
            gaps *= np.minimum(np.repeat(scale[rows], counts), scale[weights.indices[edges]] if mutual else np.inf)
        np.clip(gaps, -8, 8, out=gaps)  # smaller factors would only make subnormal numbers
        gaps *= gaps
        gaps *= -0.5
        np.multiply(np.exp(gaps, out=gaps), weights.data[edges], out=data[edges])

    parallel.for_slices(fill, len(here), 2**13)  # rows whose edges fit the cache
    return with_data(weights, data)
