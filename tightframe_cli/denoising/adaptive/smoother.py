"""Low-pass filters of D - W, on a graph as it is or with its edges weakened where a pilot estimate jumps.

Signals come as stacks (..., n) in float32, each with its own pilot. They are laid end to end on as many copies of
the graph, so that one sparse product serves them all.
"""

from dataclasses import dataclass, field

import numpy as np

from tightframe_cli.arrays import Floats, Indices, Sparse
from tightframe_cli.execution import parallel
from tightframe_cli.graphs.graph import at_edges, laplacian, side_by_side, with_data
from tightframe_cli.operators.polynomials import fit
from tightframe_cli.operators.recurrence import Recurrence, multiply
from tightframe_cli.operators.spectrum import bound_top
from tightframe_cli.options import Laplacian

WIDTHS = np.array([1.2, 4, 14, 50])  # τ, where the mean degree is 1
ORDER = 23
STAYS = np.exp(-(6**2) / 2)  # a value 6σ from all its neighbours is as likely its own as one of theirs


def cap_degrees(weights: Sparse) -> Sparse:
    """Weaken the edges of hubs, which would stretch the spectrum, and scale the mean degree to 1."""
    degrees = weights.sum(axis=1)
    if not (joined := degrees > 0).any():
        return weights
    shrink = np.minimum(1, 2 * np.quantile(degrees[joined], 0.9) / np.where(joined, degrees, np.inf))
    data = weights.data * np.minimum(at_edges(weights, shrink), shrink[weights.indices])
    return with_data(weights, data * (joined.sum() / data.sum()))


@dataclass(frozen=True, eq=False)
class Smoother:
    weights: Sparse  # float32, in units of bound/4, with a stored zero on the diagonal
    polynomials: Floats
    _copies: dict[int, tuple[Sparse, Indices]] = field(default_factory=dict)

    @classmethod
    def on(cls, weights: Sparse) -> "Smoother":
        """The filters 1 / (1 + (τλ)²). Weakening edges only lowers the spectrum, so one bound serves every pilot."""
        matrix = laplacian(cap_degrees(weights), Laplacian.UNNORM)
        bound = bound_top(matrix)
        polynomials = fit(lambda eigenvalues: 1 / (1 + np.outer(WIDTHS, eigenvalues) ** 2), bound, ORDER)
        polynomials /= polynomials.sum(axis=1, keepdims=True)  # so that constants pass exactly
        plain = Recurrence.of(matrix, bound)
        is_edge = at_edges(plain.doubled, np.arange(weights.shape[0], dtype=np.int32)) != plain.doubled.indices
        return cls(with_data(plain.doubled, plain.doubled.data * is_edge), polynomials)

    @property
    def size(self) -> int:
        return int(self.weights.shape[0])

    def low_pass(self, signals: Floats, pilot: Floats | None = None, contrast: float = np.inf) -> Floats:
        """The signals through each filter, (widths, ..., n), with weights times exp(-(p_i - p_j)² / 2·contrast²)."""
        recurrence = Recurrence(self._doubled(signals.size, pilot, contrast))
        return recurrence.expand(self.polynomials, signals.reshape(-1, 1)).reshape(-1, *signals.shape)

    def laplacian(self, pilot: Floats, contrast: float) -> Floats:
        """(D - W)·pilot, with the weights that `low_pass` would use."""
        doubled = self._doubled(pilot.size, pilot, contrast)
        return np.asarray(2 * pilot - multiply(doubled, pilot.reshape(-1, 1)).reshape(pilot.shape))

    def reassign(self, signals: Floats, pilot: Floats) -> Floats:
        """Each vertex's posterior mean, if a priori its value is the pilot's at one of its neighbours.

        This moves a vertex beside a jump to the side that its own observation speaks for.
        """
        posterior = _likelihoods(self._tiled(signals.size)[0], signals.ravel(), pilot.ravel())
        values, totals = (
            multiply(posterior, part.reshape(-1, 1)).reshape(pilot.shape) for part in (pilot, 0 * pilot + 1)
        )
        return np.asarray((values + np.float32(STAYS) * pilot) / (totals + np.float32(STAYS)))

    def _doubled(self, length: int, pilot: Floats | None, contrast: float) -> Sparse:
        """2I - (D - W), with the edges weakened where the pilot steps."""
        weights, diagonal = self._tiled(length)
        if pilot is None:
            weights = weights.copy()
        else:
            scaled = pilot.ravel() / np.float32(contrast)
            weights = _likelihoods(weights, scaled, scaled)
        weights.data[diagonal] = 2 - multiply(weights, np.ones((length, 1), np.float32))[:, 0]
        return weights

    def _tiled(self, length: int) -> tuple[Sparse, Indices]:
        """Enough copies of the graph for `length` vertices, and where their diagonal is stored."""
        if length not in self._copies:
            tiled = side_by_side(self.weights, length // self.size)
            rows = at_edges(tiled, np.arange(length, dtype=tiled.indices.dtype))
            self._copies[length] = tiled, np.flatnonzero(rows == tiled.indices)
        return self._copies[length]


def _likelihoods(weights: Sparse, here: Floats, there: Floats) -> Sparse:
    """w_ij·exp(-(here_i - there_j)² / 2), in slices of rows that fit the cache."""
    data = np.empty_like(weights.data)

    def fill(rows: slice) -> None:
        starts = weights.indptr[rows.start : rows.stop + 1]
        edges = slice(starts[0], starts[-1])
        gaps = np.repeat(here[rows], np.diff(starts))
        gaps -= there.take(weights.indices[edges], mode="wrap")
        np.clip(gaps, -8, 8, out=gaps)  # smaller factors would only make subnormal numbers
        gaps *= gaps
        gaps *= -0.5
        np.multiply(np.exp(gaps, out=gaps), weights.data[edges], out=data[edges])

    parallel.for_slices(fill, len(here), 2**13)
    return with_data(weights, data)
