"""How alike two vertices are, by the trees or by the coordinates, between a few anchors and all other vertices."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import iadd
from typing import Protocol

import numpy as np

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.classification.ancestry import GRAIN, Ancestry
from tightframe_cli.execution.parallel import map_all, ordered_map
from tightframe_cli.trees.tree import Tree

Edges = tuple[Indices, Indices]  # their two ends


class Kernel(Protocol):
    def gram(self) -> Floats:
        """k between the anchors: (anchors, anchors)."""

    def extend(self, weights: Floats) -> Floats:
        """Σ k(x, anchor)·weight for every vertex x: (anchors, columns) → (n, columns), float32."""


@dataclass(frozen=True)
class TreeKernel:
    """1 - √d for the tree metric d, averaged over trees."""

    ancestries: Sequence[Ancestry]

    @classmethod
    def of(cls, trees: Sequence[Tree], anchors: Indices) -> "TreeKernel":
        return cls(map_all(partial(Ancestry.of, anchors), trees))

    def gram(self) -> Floats:
        count = len(self.ancestries)
        half = reduce(iadd, ordered_map(Ancestry.half_gram, self.ancestries, count), np.uint32(0))
        return np.asarray(np.add(half, half.T) / (GRAIN * count))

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
