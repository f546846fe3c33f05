"""Partition trees (section 3.1 of Gavish, Nadler and Coifman): nested folders of vertices.

The root is the one folder of level 1. Listing the leaves from left to right makes every folder a run `start:stop`
of that list, so a tree is the list and, for each two neighbours in it, the level of the smallest folder with both.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.errors import InputError
from tightframe_cli.graphs.graph import inverse
from tightframe_cli.trees.runs import run_lengths


class Source(IntEnum):
    """What a tree was made from."""

    USER = 0
    GRAPH = 1
    COORDINATES = 2


class Cuts(NamedTuple):
    """The n - 1 borders between subfolders, from the root down, as positions among the leaves.

    Each border lies at `middle`, in the folder `start:end` of level `level`. The subfolder after it is `middle:stop`.
    """

    level: Indices
    start: Indices
    middle: Indices
    stop: Indices
    end: Indices


@dataclass(frozen=True, eq=False)
class Tree:
    """A hierarchy of folders whose leaves are the vertices."""

    leaves: Indices  # (n,) the vertices from left to right
    levels: Indices  # (n - 1,) the level of the smallest folder that holds leaves i and i + 1
    source: Source = Source.USER

    @classmethod
    def compact(cls, leaves: Indices, levels: Indices, source: Source = Source.USER) -> "Tree":
        """The tree in small integer types: five bytes a vertex, unless it is very deep."""
        return cls(leaves.astype(np.int32), levels.astype(np.min_scalar_type(int(levels.max(initial=0)) + 1)), source)

    @classmethod
    def from_levels(cls, codes: Indices) -> "Tree":
        """From each vertex's folder at each level, coarsest first: (n, levels).

        A code names a folder within its parent, so two counties of one name in two states stay apart. Columns that
        nest in another order, such as finest first, are put in that order.
        """
        columns = _coarsest_first([np.unique(column, return_inverse=True)[1] for column in np.transpose(codes)])
        columns.append(np.arange(len(codes)))
        leaves = np.lexsort(columns[::-1])
        first_difference = np.argmax([np.diff(column[leaves]) != 0 for column in columns], axis=0)
        return cls.compact(leaves, np.unique(first_difference, return_inverse=True)[1] + 1)

    @classmethod
    def from_linkage(cls, linkage: Floats, order: Indices) -> "Tree":
        """From a SciPy linkage matrix over the user's rows, where vertex `v` is row `order[v]`."""
        n = len(order)
        left, right, sizes = _checked_linkage(np.asarray(linkage, dtype=float), n)
        parent = np.full(2 * n - 1, 2 * n - 2)
        parent[left] = parent[right] = np.arange(n, 2 * n - 1)
        steps = np.zeros((2 * n - 1, 2), np.intp)  # from a parent to its child: one level down, some leaves along
        steps[:-1, 0], steps[right, 1] = 1, sizes[left]
        for _ in range(n.bit_length()):  # sum the steps from the root, by pointer doubling
            steps, parent = steps + steps[parent], parent[parent]
        depth, start = steps.T
        levels = np.empty(n - 1, np.intp)
        levels[start[right] - 1] = depth[right]
        return cls.compact(inverse(start[order]), levels)

    @classmethod
    def from_merges(cls, merges: Sequence[Indices], top: "Tree", source: Source) -> "Tree":
        """From the bottom up: each of `merges` gives every folder its parent, and `top` joins the last parents."""
        folders, levels = top.leaves, top.levels.astype(np.intp)
        depth = np.maximum(np.append(levels, 0), np.append(0, levels)) + 1  # each folder's own level
        for parents in reversed(merges):  # replace each folder by its children, keeping the borders between parents
            places = inverse(folders)[parents]
            children = np.bincount(places)
            folders = np.argsort(places, kind="stable")
            finer = np.repeat(depth, children)[:-1]
            finer[np.cumsum(children[:-1]) - 1] = levels
            levels, depth = finer, np.repeat(depth + (children > 1), children)
        return cls.compact(folders, levels, source)

    @classmethod
    def checked(cls, leaves: Indices, levels: Indices, source: int) -> "Tree":
        """From arrays that were read from a file."""
        sound = all(array.ndim == 1 and array.dtype.kind in "iu" for array in (leaves, levels))
        sound = sound and len(leaves) == len(levels) + 1 and source in list(Source)
        if not (sound and _is_permutation(leaves) and np.all((levels > 0) & (levels < len(leaves)))):
            raise InputError("a stored tree is damaged; build the frame again")
        return cls(leaves, levels, Source(source))

    @property
    def size(self) -> int:
        return len(self.leaves)

    @property
    def depth(self) -> int:
        """L, the level of the deepest leaf."""
        return int(self.levels.max(initial=0)) + 1

    @property
    def balance(self) -> tuple[float, float]:
        """B₋ and B₊ (equation 2): the least and the greatest share of a folder that one of its subfolders has."""
        if self.size == 1:
            return 1.0, 1.0
        _, start, middle, stop, end = self.cuts()
        before = middle - 1 - run_lengths(self.levels[::-1], self.size - middle, self.levels[middle - 1] + 1)
        shares = np.array([middle - before, stop - middle]) / (end - start)
        return float(shares.min()), float(shares.max())

    def folder(self, places: Indices, levels: Indices) -> tuple[Indices, Indices]:
        """`start` and `stop` of the folders, one at each of `levels`, that hold the leaves at `places`."""
        before = run_lengths(self.levels[::-1], self.size - 1 - places, levels)
        return places - before, places + 1 + run_lengths(self.levels, places, levels)

    def cuts(self) -> Cuts:
        middle = np.arange(1, self.size)
        start, end = self.folder(middle, self.levels)
        stop = middle + 1 + run_lengths(self.levels, middle, self.levels + 1)
        by_level = np.argsort(self.levels, kind="stable")
        return Cuts(self.levels[by_level], *(edge.astype(np.int32)[by_level] for edge in (start, middle, stop, end)))

    def distance(self, x: int, y: int) -> float:
        """The tree metric (definition 3.1): the share of all vertices in the smallest folder that holds both."""
        if x == y:
            return 0.0
        places = np.flatnonzero((self.leaves == x) | (self.leaves == y))
        start, stop = self.folder(places[:1], self.levels[places[0] : places[1]].min(keepdims=True))
        return float(stop[0] - start[0]) / self.size


def _is_permutation(values: Indices) -> bool:
    if values.min() < 0 or values.max() >= len(values):
        return False
    seen = np.zeros(len(values), bool)
    seen[values] = True
    return bool(seen.all())


def _coarsest_first(columns: list[Indices]) -> list[Indices]:
    """The columns sorted by their number of folders, if they nest in that order. Otherwise they keep their order."""
    ranked = sorted(columns, key=lambda column: int(column.max()))
    for coarse, fine in pairwise(ranked):
        parent = np.empty(fine.max() + 1, coarse.dtype)
        parent[fine] = coarse
        if (parent[fine] != coarse).any():
            return columns
    return ranked


def _checked_linkage(linkage: Floats, n: int) -> tuple[Indices, Indices, Indices]:
    """The two clusters that each row joins, and the size of every cluster."""
    remedy = "give the matrix that scipy.cluster.hierarchy.linkage returns"
    if linkage.shape != (n - 1, 4):
        raise InputError(f"a linkage of {n} points has shape ({n - 1}, 4), not {linkage.shape}; {remedy}")
    pairs = linkage[:, :2]
    wrong = ~((pairs == np.floor(pairs)) & (pairs >= 0) & (pairs < np.arange(n, 2 * n - 1)[:, None])).all(axis=1)
    if wrong.any():
        raise InputError(f"row {wrong.argmax() + 1} of the linkage joins a cluster that does not exist yet; {remedy}")
    left, right = pairs.astype(np.intp).T
    if (uses := np.bincount(np.append(left, right))).max(initial=0) > 1:
        raise InputError(f"the linkage joins cluster {uses.argmax()} more than once; {remedy}")
    sizes = np.append(np.ones(n), linkage[:, 3])
    if (wrong := sizes[n:] != sizes[left] + sizes[right]).any():
        raise InputError(f"row {wrong.argmax() + 1} of the linkage miscounts its points; {remedy}")
    return left, right, sizes.astype(np.intp)
