"""Kernel regression of the labels, averaged over mixtures of kernels by how well each predicts a label left out."""

from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from operator import iadd

import numpy as np

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.classification.kernels import Edges, Kernel, LinearKernel, TreeKernel
from tightframe_cli.classification.paper import haar_scores
from tightframe_cli.frames.haar import HaarFrame
from tightframe_cli.trees.tree import Source

MOST_ANCHORS = 1000  # labels in the regression; what it misses of any others is added by the paper's estimator
MOST_JUDGES = 200  # labels by which the mixtures are compared

COORDINATE_SHARES = (0, 0.25, 0.75, 1)
LINEAR_WEIGHTS = (0, 1, 10, 100)
RIDGES = (0.02, 0.3)
LINEAR_DOUBT = 2  # in log odds
MISFIT_POWER = 10
FLOOR = 0.02  # squared errors below this tell nothing about which classifies better
NEGLIGIBLE = 1e-3


@dataclass(frozen=True, eq=False)
class Mixtures:
    """Candidates for the kernel Σ weight·k + ridge·I."""

    weights: Floats  # (mixtures, kernels)
    ridges: Floats
    log_prior: Floats

    def matrices(self, grams: Floats, which: Indices | slice = slice(None)) -> Floats:
        ridges = self.ridges[which, None, None] * np.eye(grams.shape[1])
        return np.asarray(np.tensordot(self.weights[which], grams, 1) + ridges)


@dataclass(frozen=True, eq=False)
class Regression:
    """The labels, and the kernels between them: one for each source of trees, then a linear one if there are points."""

    frame: HaarFrame
    labelled: Indices
    one_hot: Floats
    sources: list[Source]
    kernels: list[Kernel]
    grams: Floats
    coordinate_fit: float

    @classmethod
    def of(
        cls, frame: HaarFrame, coordinates: Floats | None, labelled: Indices, one_hot: Floats, edges: Edges
    ) -> "Regression":
        """`labelled` is in an order whose every beginning is a fair sample, and `edges` a sample of the graph's."""
        anchors = labelled[:MOST_ANCHORS]
        sources = sorted({tree.source for tree in frame.trees})
        forests = [TreeKernel.of([tree for tree in frame.trees if tree.source == kind], anchors) for kind in sources]
        kernels: list[Kernel] = [*forests]
        if coordinates is not None:
            kernels.append(LinearKernel.of(coordinates, anchors))
        grams = np.array([kernel.gram() for kernel in kernels])
        return cls(frame, labelled, one_hot, sources, kernels, grams, _coordinate_fit(forests, sources, edges))

    def first_forest(self) -> "Regression":
        return replace(self, sources=self.sources[:1], kernels=self.kernels[:1], grams=self.grams[:1])

    def scores(self) -> tuple[Floats, float]:
        """Scores (n, classes), and the share of them that is due to trees from the graph."""
        mixtures = _mixtures(len(self.sources), len(self.kernels), self.coordinate_fit)
        weights, offset, shares = _average_fit(mixtures, self.grams, self.one_hot[:MOST_ANCHORS])
        parts = (kernel.extend(part) for kernel, part in zip(self.kernels, weights, strict=True) if part.any())
        scores = reduce(iadd, parts, np.tile(offset.astype(np.float32), (self.frame.trees[0].size, 1)))
        np.clip(scores, -0.5, 1.5, out=scores)  # the linear part has no bound far from the labels
        by_source = dict(zip(self.sources, shares.tolist(), strict=False))
        if len(self.labelled) > MOST_ANCHORS:
            misses = (self.one_hot - scores[self.labelled]) / sum(by_source.values())
            for source in filter(by_source.get, by_source):
                bases = [b for b, tree in zip(self.frame.bases, self.frame.trees, strict=True) if tree.source == source]
                scores += haar_scores(bases, self.labelled, by_source[source] * misses)
        return scores, by_source.get(Source.GRAPH, 0.0)


def _coordinate_fit(forests: list[TreeKernel], sources: list[Source], edges: Edges) -> float:
    """Near 1 if trees from the coordinates keep the graph's edges as well as its own trees do, and else lower.

    It is low on a curved manifold, which straight cuts cross many times, and near 1 in a cloud of noise, where the
    graph says little. With ten labels this tells more than the labels do.
    """
    if sources != [Source.GRAPH, Source.COORDINATES] or not len(edges[0]):
        return 1.0
    return min(1.0, forests[0].edge_length(edges) / forests[1].edge_length(edges))


def _mixtures(forests: int, kernels: int, coordinate_fit: float) -> Mixtures:
    """The kernels are those of the forests, the one from coordinates last, and then perhaps the linear one."""
    grid = product(COORDINATE_SHARES if forests > 1 else [0], LINEAR_WEIGHTS if kernels > forests else [0], RIDGES)
    share, linear, ridges = np.array(list(grid)).T
    columns = [*[1 - share] * max(1, forests - 1), *[share] * (forests > 1), *[linear] * (kernels > forests)]
    straight = np.maximum(share, linear / (1 + linear))
    log_prior = MISFIT_POWER * np.log(coordinate_fit) * straight - LINEAR_DOUBT * (linear > 0)
    return Mixtures(np.column_stack(columns), ridges, log_prior)


def _average_fit(mixtures: Mixtures, grams: Floats, targets: Floats) -> tuple[Floats, Floats, Floats]:
    """Each kernel's weights (kernels, anchors, classes), the constant term, and each kernel's share."""
    judges = targets[:MOST_JUDGES]
    errors = leave_one_out(mixtures.matrices(grams[:, :MOST_JUDGES, :MOST_JUDGES]), judges)
    evidence = mixtures.log_prior - len(judges) * (judges.shape[1] - 1) / 2 * np.log(
        (errors**2).sum(axis=(1, 2)) + FLOOR * len(judges)
    )
    belief = np.exp(evidence - evidence.max())
    kept = np.argsort(-belief, kind="stable")[: np.sum(belief > NEGLIGIBLE) if len(targets) == len(judges) else 1]
    belief, parts = belief[kept] / belief[kept].sum(), mixtures.weights[kept]
    weights, offsets = regress(mixtures.matrices(grams, kept), targets)
    shares = belief @ (parts / parts.sum(axis=1, keepdims=True))
    return np.tensordot(belief * parts.T, weights, 1), belief @ offsets, shares


def regress(matrices: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """For each matrix K, the weights a that sum to 0 and the constant b with K·a + b = targets."""
    solved = np.linalg.solve(matrices, np.column_stack([np.ones(len(targets)), targets]))
    offsets = solved[..., 1:].sum(axis=1) / solved[..., :1].sum(axis=1)
    return solved[..., 1:] - solved[..., :1] * offsets[:, None], offsets


def leave_one_out(matrices: Floats, targets: Floats) -> Floats:
    """For each matrix, the error of `regress` at each target when it is given only the others."""
    inverses = np.linalg.inv(matrices)
    sums = inverses.sum(axis=2, keepdims=True)
    inverses -= sums * (sums / sums.sum(axis=1, keepdims=True)).swapaxes(1, 2)
    return np.asarray(inverses @ targets / np.einsum("hii->hi", inverses)[..., None])
