"""The weighted graph that every later stage works on."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from tightframe_cli.arrays import Floats, Indices, Sparse
from tightframe_cli.execution import parallel
from tightframe_cli.graphs.metrics import embed
from tightframe_cli.options import Laplacian, Metric

Scalar = TypeVar("Scalar", bound=np.generic)


@dataclass(frozen=True, eq=False)
class Graph:
    """An undirected graph whose vertices are renumbered so that neighbours lie close in memory.

    Vertex `v` is row `order[v]` of the user's geometry. Frames and estimators know only vertex numbers.
    """

    weights: Sparse  # (n, n) symmetric and positive, without loops, with sorted indices
    order: Indices
    points: Floats | None = None  # (n, d) in the user's units, by vertex
    metric: Metric = Metric.EUCLIDEAN
    known_components: Indices | None = None

    @classmethod
    def from_rows(cls, weights: Sparse, order: Indices, points: Floats | None, metric: Metric) -> "Graph":
        """From weights and points in the user's order."""
        return cls(renumber(weights, order), order, None if points is None else points.take(order, axis=0), metric)

    @property
    def size(self) -> int:
        return len(self.order)

    @cached_property
    def vertex_of_row(self) -> Indices:
        """`array[vertex_of_row]` puts an array over the vertices in the user's order."""
        return inverse(self.order)

    @cached_property
    def components(self) -> Indices:
        """Each vertex's connected component, numbered from 0."""
        if self.known_components is not None:
            return self.known_components
        # In a symmetric matrix the strong components are the components, and finding them needs no transpose.
        return np.asarray(sp.csgraph.connected_components(self.weights, connection="strong")[1])

    @cached_property
    def coordinates(self) -> Floats | None:
        """The points, centred, in a space where Euclidean distance ranks pairs as the metric does."""
        return None if self.points is None else embed(self.points, self.metric)


def laplacian(weights: Sparse, kind: Laplacian) -> Sparse:
    """D - W, or I - D^(-1/2) W D^(-1/2) (equation 7). An isolated vertex has a zero row in both."""
    degrees = weights.sum(axis=1)
    if kind == Laplacian.NORM:
        scale = 1 / np.sqrt(np.where(degrees > 0, degrees, 1))
        weights = with_data(weights, weights.data * scale[weights.indices] * at_edges(weights, scale))
        degrees = (degrees > 0).astype(float)
    return sp.diags_array(degrees, format="csr") - weights


def neighbour_means(weights: Sparse, values: Floats) -> Floats:
    """D⁻¹W·values for `values` (n, s). An isolated vertex keeps its own."""
    degrees = weights.sum(axis=1)[:, None]
    return np.where(degrees > 0, weights @ values / np.where(degrees > 0, degrees, 1), values)


def nearest_neighbour(weights: Sparse) -> Indices:
    """The other end of each vertex's heaviest edge: of equals, that of least degree. An isolated vertex has itself."""
    nearest, joined = np.arange(weights.shape[0]), np.diff(weights.indptr) > 0
    heaviest, ranks = np.zeros(len(nearest)), weights.data * (1 + 1e-6 / np.diff(weights.indptr)[weights.indices])
    heaviest[joined] = np.maximum.reduceat(ranks, weights.indptr[:-1][joined])
    edges = np.flatnonzero(ranks == at_edges(weights, heaviest))
    nearest[at_edges(weights, nearest)[edges]] = weights.indices[edges]
    return nearest


def at_edges(matrix: Sparse, values: NDArray[Scalar]) -> NDArray[Scalar]:
    """For each stored entry (i, j), `values[i]`; `values[matrix.indices]` is the same for j."""
    return np.repeat(values, np.diff(matrix.indptr), axis=0)


def with_data(matrix: Sparse, data: Floats) -> Sparse:
    """The same edges with other weights."""
    return sp.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def side_by_side(matrix: Sparse, copies: int) -> Sparse:
    """The block-diagonal matrix of so many copies."""
    n, index = matrix.shape[0], np.int32 if copies * max(matrix.nnz, matrix.shape[0]) < 2**31 else np.int64
    shifts = np.arange(copies, dtype=index)[:, None]
    starts = np.append(matrix.indptr[:-1].astype(index) + matrix.nnz * shifts, index(copies * matrix.nnz))
    columns = (matrix.indices.astype(index, copy=False) + n * shifts).ravel()
    return sp.csr_array((np.tile(matrix.data, copies), columns, starts), shape=(copies * n, copies * n))


def renumber(matrix: Sparse, order: Indices) -> Sparse:
    """`matrix[order][:, order]`, with sorted indices."""
    positions = inverse(order).astype(matrix.indices.dtype)

    def renumbered(part: slice) -> Sparse:
        rows = matrix[order[part]]
        return sp.csr_array((rows.data, positions.take(rows.indices), rows.indptr), shape=rows.shape)

    return stack_rows(renumbered, len(order))


def stack_rows(make: Callable[[slice], Sparse], count: int) -> Sparse:
    """A matrix of `count` rows with sorted indices, made by all threads in slices that fit the cache."""

    def make_sorted(part: slice) -> Sparse:
        rows = make(part)
        rows.sort_indices()
        return rows

    first, *others = parallel.map_all(make_sorted, parallel.slices(count, 2**14))
    return sp.vstack([first, *others], format="csr") if others else first


def inverse(order: Indices) -> Indices:
    """The inverse permutation."""
    positions = np.empty_like(order)
    positions[order] = np.arange(len(order))
    return positions
