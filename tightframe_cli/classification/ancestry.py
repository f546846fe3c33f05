"""The folders of one tree that hold a few chosen vertices, the anchors. This is the speed work behind the tree kernel.

Any sum of the kernel's columns is constant between the borders of these folders. So it costs one pass over the
vertices, and the kernel is never formed in full.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from tightframe_cli.arrays import Floats, Indices, Mask
from tightframe_cli.graphs.graph import inverse
from tightframe_cli.trees.tree import Tree

MOST_LEVELS = 64  # a deeper tree is read at this many of its levels
GRAIN = 2**16 - 1  # similarities between anchors are rounded to 16 bits, for speed


def similarity(measure: Floats) -> Floats:
    """1 - √d, where the tree metric d is the measure of the smallest folder that holds both vertices."""
    return np.asarray(1 - np.sqrt(measure))


@dataclass(frozen=True, eq=False)
class Ancestry:
    """Each anchor's folders from the root to its leaf, as runs `start:stop` of the tree's leaves."""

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
        if tree.depth > MOST_LEVELS:  # most of them near the root, where the folders are large
            levels = np.pad(np.quantile(tree.levels, np.linspace(0, 1, MOST_LEVELS - 1) ** 3, method="lower"), (1, 0))
        borders = _possible_borders(tree.levels, own)
        border_levels = np.pad(tree.levels, (1, 0))[borders % tree.size]  # 0 at both ends of the leaves
        runs = np.empty((2, len(anchors), len(levels)), np.intp)
        for column, level in enumerate(levels.tolist()):
            edges = borders[border_levels <= level]
            after = edges.searchsorted(own, side="right")
            runs[0, :, column], runs[1, :, column] = edges[after - 1], edges[after]
        return cls(places, inverse(order), *runs)

    def similarities(self) -> Floats:
        return similarity((self.stop - self.start) / len(self.places))

    def half_gram(self) -> Indices:
        """H such that H + H' holds the similarities between the anchors, times GRAIN."""
        alike = np.rint(GRAIN * self.similarities()).astype(np.uint16)
        adjacent = (alike[1:] * self._shared_with_next()).max(axis=1)
        # The metric is an ultrametric: two anchors are as alike as the least alike adjacent pair between them.
        # So each anchor's row, which holds those to its left, follows from the row of the one before.
        order, half = inverse(self.ranks).tolist(), np.zeros((len(alike), len(alike)), np.uint16)
        for before, anchor, link in zip(order, order[1:], adjacent, strict=False):
            row = half[anchor]
            np.minimum(half[before], link, out=row)
            row[before] = link
        np.fill_diagonal(half, alike[self.ranks, -1] // 2)
        return half

    def extend(self, weights: Floats) -> Floats:
        """Σ similarity(x, anchor)·weight for every vertex x: (anchors, columns) → (n, columns), float32.

        Each folder of an anchor adds, over its run, the anchor's weight times its gain in similarity over its parent.
        """
        gains = np.diff(self.similarities(), axis=1, prepend=0)
        ends = np.hstack([self.start, self.stop])
        piece = np.cumsum(self._borders(), dtype=np.int32) - 1  # the sum is constant on each
        columns = np.hstack([gains, -gains]).ravel(), piece[ends].ravel(), np.arange(len(ends) + 1) * ends.shape[1]
        steps = sp.csc_array(columns, shape=(piece[-1] + 1, len(ends))) @ weights[inverse(self.ranks)]
        return np.asarray(np.cumsum(steps, axis=0).astype(np.float32).take(piece.take(self.places), axis=0))

    def empty_folder_sizes(self) -> Indices:
        """For each vertex the size of its largest folder without an anchor. Adjacent siblings count as one."""
        sizes = np.diff(np.flatnonzero(self._borders())).astype(np.int32)
        return np.asarray(np.repeat(sizes, sizes).take(self.places))

    def own_folder_sizes(self) -> Indices:
        """For each anchor the size of its largest folder without another anchor."""
        shared = np.pad(self._shared_with_next(), [(1, 1), (0, 0)])
        return np.asarray(np.max((self.stop - self.start) * ~(shared[1:] | shared[:-1]), axis=1)[self.ranks])

    def _shared_with_next(self) -> Mask:
        """(anchors - 1, levels): whether an anchor and the next one are in the same folder."""
        return np.asarray(self.start[1:] == self.start[:-1])

    def _borders(self) -> Mask:
        """(n + 1,): where a folder of an anchor starts or stops."""
        is_border = np.zeros(len(self.places) + 1, bool)
        is_border[self.start] = is_border[self.stop] = True
        return is_border


def _possible_borders(levels: Indices, places: Indices) -> Indices:
    """The only positions at which a folder of one of the sorted `places` can start or stop.

    Walk from such a place towards the next one, in either direction. A border of its folders has a level no deeper
    than any that was passed: it is a running minimum. The offsets restart that minimum at each place.
    """
    n = len(levels) + 1
    offsets = np.repeat(np.arange(len(places) + 1) * n, np.diff(places, prepend=0, append=n - 1))
    possible = np.ones(n + 1, bool)
    rightward, leftward = levels - offsets, (levels + offsets)[::-1]
    possible[1:-1] = rightward == np.minimum.accumulate(rightward)
    possible[1:-1] |= (leftward == np.minimum.accumulate(leftward))[::-1]
    return np.flatnonzero(possible)
