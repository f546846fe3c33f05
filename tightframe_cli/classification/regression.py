"""Kernel ridge regression of the labels, averaged over mixtures of kernels by how well each predicts a label left out.

The constants were fitted on the benchmark of Chapelle, Schölkopf and Zien (2006), on handwritten digits, and on
made-up clusters and networks. The two limits are chosen for speed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import scipy.sparse as sp

from tightframe_cli.arrays import Floats, Indices, Sparse
from tightframe_cli.classification.kernels import Edges, Kernel, LinearKernel, TreeKernel
from tightframe_cli.classification.paper import class_blocks, haar_scores
from tightframe_cli.frames.haar import HaarFrame
from tightframe_cli.graphs.graph import inverse
from tightframe_cli.trees.tree import Source, Tree

MOST_ANCHORS = 1000  # labels in the regression; the paper's estimator adds the residuals of any others
MOST_COMPARED = 200  # labels by which the mixtures are compared

COORDINATE_SHARES = (0, 0.25, 0.75, 1)
LINEAR_WEIGHTS = (0, 1, 10, 100)
RIDGES = (0.02, 0.3)
NEARLY_LINEAR = 0, 300, 10  # one more mixture of these three, in which the trees count for little even beside the ridge
LINEAR_DOUBT = 2  # the prior log odds against a linear part
MISFIT_POWER = 10  # of `coordinate_fit`, in the prior odds for kernels from the coordinates
ERROR_FLOOR = 0.02  # squared errors below this tell nothing about which mixture classifies better
NEGLIGIBLE = 1e-3  # of the best mixture's weight


@dataclass(frozen=True, eq=False)
class Mixtures:
    """Candidates for the kernel Σ weight·k + ridge·I."""

    weights: Floats  # (mixtures, kernels)
    ridges: Floats
    log_prior: Floats

    def matrices(self, grams: Floats, which: Indices | slice = slice(None)) -> Floats:
        matrices = np.tensordot(self.weights[which], grams, 1)
        np.einsum("hii->hi", matrices)[...] += self.ridges[which, None]
        return matrices


@dataclass(frozen=True, eq=False)
class Fit:
    scores: Floats  # (n, classes), float32
    held_out: Floats  # (labels, classes): the scores that each labelled vertex gets from the other labels
    graph_share: float  # of the kernel, that is due to trees from the graph


@dataclass(frozen=True, eq=False)
class Regression:
    """The labels, and the kernels between them: one for each source of trees, then a linear one if there are points."""

    frame: HaarFrame
    labelled: Indices
    one_hot: Floats
    forests: dict[Source, TreeKernel]
    kernels: list[Kernel]
    grams: Floats
    coordinate_fit: float

    @classmethod
    def of(
        cls, frame: HaarFrame, coordinates: Floats | None, labelled: Indices, one_hot: Floats, edges: Edges
    ) -> "Regression":
        """The first labels become the anchors, so they must be a fair sample. `edges` is a sample of the graph's."""
        anchors = labelled[:MOST_ANCHORS]
        forests = {
            source: TreeKernel.of([tree for tree in frame.trees if tree.source == source], anchors)
            for source in sorted({tree.source for tree in frame.trees})
        }
        kernels: list[Kernel] = [*forests.values()]
        if coordinates is not None:
            kernels.append(LinearKernel.of(coordinates, anchors))
        grams = np.array([kernel.gram() for kernel in kernels])
        return cls(frame, labelled, one_hot, forests, kernels, grams, _coordinate_fit(forests, edges))

    def on_first_forest(self) -> "Regression":
        """Without the kernels from the coordinates."""
        forests = dict([*self.forests.items()][:1])
        return replace(self, forests=forests, kernels=self.kernels[:1], grams=self.grams[:1])

    def fit(self) -> Fit:
        mixtures = _mixtures(len(self.forests), len(self.kernels), self.coordinate_fit)
        targets = self.one_hot[:MOST_ANCHORS].astype(float)
        kept, belief = _weigh(mixtures, self.grams, targets)
        weights, offsets, errors = regress(mixtures.matrices(self.grams, kept), targets)
        parts, held_out = mixtures.weights[kept], targets - np.tensordot(belief, errors, 1)
        scores = np.tile((belief @ offsets).astype(np.float32), (self.frame.trees[0].size, 1))
        for kernel, own in zip(self.kernels, np.tensordot(belief * parts.T, weights, 1), strict=True):
            for classes in class_blocks(*scores.shape) if own.any() else ():
                scores[:, classes] += kernel.extend(own[:, classes])
        for array in scores, held_out:
            np.clip(array, -0.5, 1.5, out=array)  # the linear part has no bound far from the labels
        shares = dict(zip(self.forests, (belief @ (parts / parts.sum(axis=1)[:, None])).tolist(), strict=False))
        fit = Fit(scores, held_out, shares.get(Source.GRAPH, 0.0))
        return self._with_residuals(fit, shares) if len(self.labelled) > MOST_ANCHORS else fit

    def _with_residuals(self, fit: Fit, shares: dict[Source, float]) -> Fit:
        """Spread the labels' residuals by the paper's estimator, on each source of trees by its share."""
        scores, held_out = fit.scores, fit.scores[self.labelled]
        residuals = (self.one_hot - held_out) / sum(shares.values())
        held_out[:MOST_ANCHORS] = fit.held_out
        for source in (source for source, share in shares.items() if share):
            trees = [number for number, tree in enumerate(self.frame.trees) if tree.source == source]
            own = shares[source] * residuals
            scores += haar_scores([self.frame.bases[number] for number in trees], self.labelled, own)
            held_out += _nearest_labels([self.frame.trees[number] for number in trees], self.labelled) @ own
        return replace(fit, scores=scores, held_out=held_out)


def regress(matrices: Floats, targets: Floats) -> tuple[Floats, Floats, Floats]:
    """For each matrix K, the weights a that sum to 0 and the constant b with K·a + b = targets.

    The third result is the error at each target when only the others are given, in closed form (Dubrule 1983).
    """
    inverses = np.linalg.inv(matrices)
    sums = inverses.sum(axis=2, keepdims=True)
    means = sums / sums.sum(axis=1, keepdims=True)
    offsets = means.mT @ targets
    weights = inverses @ targets - sums * offsets
    return weights, offsets[:, 0], weights / (np.einsum("hii->hi", inverses)[..., None] - sums * means)


def _weigh(mixtures: Mixtures, grams: Floats, targets: Floats) -> tuple[Indices, Floats]:
    """The mixtures that count, and their posterior weights if the leave-one-out errors are Gaussian.

    With more labels than are compared, only the best mixture is kept.
    """
    compared = targets[:MOST_COMPARED]
    compared = compared[:, compared.any(axis=0)]
    count, classes = compared.shape
    errors = regress(mixtures.matrices(grams[:, :count, :count]), compared)[2]
    evidence = mixtures.log_prior - count * (classes - 1) / 2 * np.log(
        (errors**2).sum(axis=(1, 2)) + ERROR_FLOOR * count
    )
    belief = np.exp(evidence - evidence.max())
    kept = np.argsort(-belief, kind="stable")[: np.sum(belief > NEGLIGIBLE) if len(targets) == count else 1]
    return kept, belief[kept] / belief[kept].sum()


def _mixtures(forests: int, kernels: int, coordinate_fit: float) -> Mixtures:
    """The kernels are those of the forests, the one from coordinates last, and then perhaps the linear one."""
    grid = product(COORDINATE_SHARES if forests > 1 else [0], LINEAR_WEIGHTS if kernels > forests else [0], RIDGES)
    share, linear, ridges = np.array([*grid, *[NEARLY_LINEAR] * (kernels > forests)]).T
    columns = [*[1 - share] * max(1, forests - 1), *[share] * (forests > 1), *[linear] * (kernels > forests)]
    straight = np.maximum(share, linear / (1 + linear))  # how far the mixture relies on straight cuts
    log_prior = MISFIT_POWER * np.log(coordinate_fit) * straight - LINEAR_DOUBT * (linear > 0)
    return Mixtures(np.column_stack(columns), ridges, log_prior)


def _coordinate_fit(forests: dict[Source, TreeKernel], edges: Edges) -> float:
    """Near 1 if trees from the coordinates keep the graph's edges as well as its own trees do, and else lower.

    It is low on a curved manifold, which straight cuts cross many times, and near 1 in a cloud of noise, where the
    graph says little. With ten labels this tells more than the labels do.
    """
    if set(forests) != {Source.GRAPH, Source.COORDINATES} or not len(edges[0]):
        return 1.0
    return min(1.0, forests[Source.GRAPH].edge_length(edges) / forests[Source.COORDINATES].edge_length(edges))


def _nearest_labels(trees: Sequence[Tree], labelled: Indices) -> Sparse:
    """(labels, labels): the share of the trees in which one label is the nearest to another, left or right of it.

    It stands in for the paper's estimator at a label that is left out.
    """
    nearest = np.empty((len(labelled), len(trees)), np.intp)
    for column, tree in enumerate(trees):
        places = inverse(tree.leaves)[labelled]
        order = np.argsort(places)
        shared = np.pad(np.minimum.reduceat(tree.levels[: places.max()], places[order[:-1]]), 1)  # levels in common
        nearest[order, column] = order[np.arange(len(order)) + np.where(shared[1:] > shared[:-1], 1, -1)]
    shares, starts = np.full(nearest.size, 1 / len(trees), np.float32), np.arange(len(labelled) + 1) * len(trees)
    return sp.csr_array((shares, nearest.ravel(), starts), shape=(len(labelled), len(labelled)))
