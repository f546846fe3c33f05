"""Graphs from pairs of rows, and from the faces of a mesh."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.geometry import Geometry, Rows


def undirected(pairs: Indices, count: int) -> coo_array:
    """Weight 1 in both directions, however often a pair comes. A row number out of range is an error."""
    codes = np.sort(np.ravel_multi_index((np.minimum(*pairs.T), np.maximum(*pairs.T)), (count, count)))
    first, second = np.divmod(codes[np.diff(codes, prepend=-1) > 0], count)  # ten times as quick as np.unique
    return coo_array((np.ones(2 * len(first)), (np.r_[first, second], np.r_[second, first])), shape=(count, count))


def mesh_geometry(points: Floats, faces: Sequence[Indices]) -> Geometry:
    """The graph of the faces' sides. Each array of `faces` has those with one number of corners."""
    rows, faces = Rows(len(points)), [each.astype(np.int64) for each in faces if each.size]
    sides = [np.stack([each, np.roll(each, 1, axis=1)], axis=-1).reshape(-1, 2) for each in faces]
    fans = [each[:, [0, corner - 1, corner]] for each in faces for corner in range(2, each.shape[1])]
    adjacency = undirected(np.concatenate(sides), rows.count) if sides else None
    axes, triangles = tuple("xyz"[: points.shape[1]]), np.concatenate(fans) if fans else None
    return Geometry(rows, points.astype(np.float64), adjacency, axes=axes, shapes=triangles)
