"""Graphs from pairs of rows, and from the faces of a mesh."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.geometry import Geometry, Rows


def undirected(first: Indices, second: Indices, count: int) -> coo_array:
    """Weight 1 in both directions, however often a pair comes. A row number out of range is an error."""
    codes = np.ravel_multi_index((np.minimum(first, second), np.maximum(first, second)), (count, count))
    codes.sort()
    codes = np.delete(codes, np.flatnonzero(codes[1:] == codes[:-1]))  # ten times as quick as np.unique
    ends = [end.astype(np.int32 if count < 2**31 else np.int64) for end in np.divmod(codes, count)]
    return coo_array((np.ones(2 * len(codes)), (np.hstack(ends), np.hstack(ends[::-1]))), shape=(count, count))


def mesh_geometry(points: Floats, faces: Sequence[Indices]) -> Geometry:
    """The graph of the faces' sides. Each array of `faces` has those with one number of corners."""
    rows, corners = Rows(len(points)), [np.ascontiguousarray(each.T) for each in faces if each.size]
    ends = ([each.ravel() for each in corners], [np.roll(each, 1, axis=0).ravel() for each in corners])
    adjacency = undirected(np.hstack(ends[0]), np.hstack(ends[1]), rows.count) if corners else None
    fans = [each[[0, corner - 1, corner]] for each in corners for corner in range(2, len(each))]
    axes, triangles = tuple("xyz"[: points.shape[1]]), np.hstack(fans).T if fans else None
    return Geometry(rows, points.astype(np.float64, copy=False), adjacency, axes=axes, shapes=triangles)
