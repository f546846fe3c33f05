"""How alike two vertices are, by the trees or by the coordinates, between a few anchors and all other vertices.

No kernel is ever formed in full. A weighted sum of its columns is piecewise constant on a tree's leaves, so it
costs one pass over the vertices for each tree.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import iadd
from typing import Protocol

import numpy as np
import scipy.sparse as sp

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.execution.parallel import map_all, ordered_map
from tightframe_cli.graphs.graph import inverse
from tightframe_cli.trees.tree import Tree

MOST_LEVELS = 64  # of a deeper tree, this many are used
GRAIN = 2**16 - 1  # similarities between anchors are rounded to 16 bits, for speed

Edges = tuple[Indices, Indices]  # their two ends


class Kernel(Protocol):
    def gram(self) -> Floats:
        """k between the anchors: (anchors, anchors)."""

    def extend(self, weights: Floats) -> Floats:
        """Σ k(x, anchor)·weight for every vertex x: (anchors, columns) → (n, columns), float32."""


def similarity(measure: Floats) -> Floats:
    """1 - √d, where the tree metric d is the measure of the smallest folder that holds both vertices."""
    return np.asarray(1 - np.sqrt(measure))


@dataclass(frozen=True, eq=False)
class Ancestry:
    """The folders of one tree that hold each anchor, from the root to the leaf."""

    places: Indices  # (n,) of each vertex among the leaves
    ranks: Indices  # (anchors,) of each anchor among the anchors, from left to right
    start: Indices  # (anchors from left to right, levels)
    stop: Indices

    @classmethod
    def of(cls, anchors: Indices, tree: Tree) -> "Ancestry":
        places = inverse(tree.leaves)
        order = np.argsort(places[anchors])
        own = places[anchors[order]]
        levels = np.arange(tree.depth)
        if tree.depth > MOST_LEVELS:
            levels = np.pad(np.quantile(tree.levels, np.linspace(0, 1, MOST_LEVELS - 1) ** 3, method="lower"), (1, 0))
        borders = _visible_borders(tree.levels, own)
        heights = np.pad(tree.levels, (1, 0))[borders % tree.size]
        runs = np.empty((2, len(anchors), len(levels)), np.intp)
        for column, level in enumerate(levels.tolist()):
            edges = borders[heights <= level]
            after = edges.searchsorted(own, side="right")
            runs[0, :, column], runs[1, :, column] = edges[after - 1], edges[after]
        return cls(places, inverse(order), *runs)

    def similarities(self) -> Floats:
        return similarity((self.stop - self.start) / len(self.places))

    def half_gram(self) -> Indices:
        """With its transpose added, the similarities between the anchors, times GRAIN."""
        alike = np.rint(GRAIN * self.similarities()).astype(np.uint16)
        adjacent = (alike[1:] * (self.start[1:] == self.start[:-1])).max(axis=1)
        # Two anchors are as alike as the least alike neighbours between them.
        below = np.tri(len(alike), k=-1, dtype=bool)
        half = np.where(below, np.append(np.uint16(0), adjacent)[:, None], np.uint16(GRAIN))
        np.minimum.accumulate(half, axis=0, out=half)
        half *= below
        np.fill_diagonal(half, alike[:, -1] // 2)
        return np.asarray(half.take(self.ranks, axis=0).take(self.ranks, axis=1))

    def extend(self, weights: Floats) -> Floats:
        """Each folder of an anchor adds its gain in similarity over its parent, times the anchor's weight."""
        gains = np.diff(self.similarities(), axis=1, prepend=0)
        ends = np.hstack([self.start, self.stop])
        is_end = np.zeros(len(self.places) + 1, bool)
        is_end[ends] = True
        piece = np.cumsum(is_end, dtype=np.int32) - 1
        columns = np.hstack([gains, -gains]).ravel(), piece[ends].ravel(), np.arange(len(ends) + 1) * ends.shape[1]
        steps = sp.csc_array(columns, shape=(piece[-1] + 1, len(ends))) @ weights[inverse(self.ranks)]
        return np.asarray(np.cumsum(steps, axis=0).astype(np.float32).take(piece.take(self.places), axis=0))


def _visible_borders(levels: Indices, places: Indices) -> Indices:
    """The only positions at which a folder of one of the sorted `places` can start or stop.

    They are the borders that lie higher in the tree than all others on the way to the next place, on either side.
    """
    n = len(levels) + 1
    lifted = np.repeat(np.arange(len(places) + 1) * n, np.diff(places, prepend=0, append=n - 1))
    visible = np.ones(n + 1, bool)
    rightward, leftward = levels - lifted, (levels + lifted)[::-1]
    visible[1:-1] = rightward == np.minimum.accumulate(rightward)
    visible[1:-1] |= (leftward == np.minimum.accumulate(leftward))[::-1]
    return np.flatnonzero(visible)


@dataclass(frozen=True)
class TreeKernel:
    """`similarity`, averaged over trees."""

    ancestries: Sequence[Ancestry]

    @classmethod
    def of(cls, trees: Sequence[Tree], anchors: Indices) -> "TreeKernel":
        return cls(map_all(partial(Ancestry.of, anchors), trees))

    def gram(self) -> Floats:
        count = len(self.ancestries)
        half = reduce(iadd, ordered_map(Ancestry.half_gram, self.ancestries, count), np.uint32(0))
        return np.asarray((half + half.T) / (GRAIN * count))

    def extend(self, weights: Floats) -> Floats:
        count = len(self.ancestries)
        parts = ordered_map(lambda ancestry: ancestry.extend(weights / count), self.ancestries, count)
        return np.asarray(reduce(iadd, parts))

    def edge_length(self, ends: Edges) -> float:
        """How far apart the leaves of these edges lie on average. Trees that follow the graph keep them close."""
        return float(np.mean([abs(tree.places[ends[0]] - tree.places[ends[1]]).mean() for tree in self.ancestries]))


@dataclass(frozen=True, eq=False)
class LinearKernel:
    """The inner product of the standardised coordinates, about 1 between a point and itself."""

    coordinates: Floats
    centre: Floats
    scale: Floats
    anchors: Floats  # standardised

    @classmethod
    def of(cls, coordinates: Floats, anchors: Indices) -> "LinearKernel":
        sample = np.vstack([coordinates[:: 1 + len(coordinates) // 1000], coordinates[anchors]])
        centre = sample.mean(axis=0)
        spread = abs(sample - centre).mean(axis=0)
        varies = spread > 1e-9 * spread.max()
        scale = varies / np.where(varies, spread, 1)
        scale /= np.sqrt((((sample - centre) * scale) ** 2).sum(axis=1).mean()) or 1
        return cls(coordinates, centre, scale, (coordinates[anchors] - centre) * scale)

    def gram(self) -> Floats:
        return np.asarray(self.anchors @ self.anchors.T)

    def extend(self, weights: Floats) -> Floats:
        slopes = self.scale[:, None] * (self.anchors.T @ weights)
        return np.asarray(self.coordinates @ slopes - self.centre @ slopes, np.float32)
