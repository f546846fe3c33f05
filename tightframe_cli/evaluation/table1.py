"""The experiment behind the frame paper's Table 1: every method at its best parameter, and `auto` on its own."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.denoising.paper.baselines import prepare_baseline
from tightframe_cli.evaluation.beds import BEDS, Sample, draw_sample
from tightframe_cli.evaluation.oracle import THRESHOLDS, Trial, threshold_curve
from tightframe_cli.frames.eigenbasis import Eigenbasis, compute_eigenbasis
from tightframe_cli.frames.exact import ExactFrame, compute_frame
from tightframe_cli.frames.filters import FilterBank
from tightframe_cli.graphs.build import build_graph
from tightframe_cli.graphs.graph import Graph, laplacian
from tightframe_cli.options import EstimatorOptions, GraphKind, GraphOptions, Laplacian, Method

GRAPHS = GraphKind.KNN, GraphKind.WKNN, GraphKind.CGK, GraphKind.EPS, GraphKind.WEPS


class Cell(NamedTuple):
    bed: str
    graph: GraphKind | None
    laplacian: Laplacian | None
    method: Method


@dataclass(frozen=True)
class Experiment:
    n: int = 500
    sigma: float = 1.0
    replicates: int = 50
    seed: int = 0

    def draws(self) -> list[tuple[str, int]]:
        """Each replicate's bed and seed, with which `sample` writes the same data."""
        return [(bed, self.seed * self.replicates + number) for bed in BEDS for number in range(self.replicates)]

    def errors(self, default: Callable[[Floats, Floats], Floats], draw: tuple[str, int]) -> dict[Cell, float]:
        """The mean squared errors on one draw of points and noise. `default` is `auto`, from points and values."""
        bed, seed = draw
        errors = _errors(draw_sample(bed, self.n, self.sigma, seed), self.sigma, default)
        return {Cell(bed, graph, kind, method): float(np.min(error)) for graph, kind, method, error in errors}


def summarize(replicates: Iterable[dict[Cell, float]]) -> dict[Cell, tuple[float, float]]:
    """Each cell's mean and standard deviation over the replicates; that of a single one is NaN."""
    errors: dict[Cell, list[float]] = {}
    for replicate in replicates:
        for cell, error in replicate.items():
            errors.setdefault(cell, []).append(error)
    return {c: (float(np.mean(e)), float(np.std(e, ddof=1)) if len(e) > 1 else np.nan) for c, e in errors.items()}


def _errors(
    sample: Sample, sigma: float, default: Callable[[Floats, Floats], Floats]
) -> Iterator[tuple[GraphKind | None, Laplacian | None, Method, Floats]]:
    """Each setting's errors at the parameters tried."""
    for name in GRAPHS:
        graph, _ = build_graph(sample.points, GraphOptions(graph=name))
        trial = _trial(sample, sigma, graph, graph.components)
        for kind in Laplacian:
            frame = _frame(graph, kind)
            yield name, kind, Method.FRAME, threshold_curve(frame, trial, THRESHOLDS)
            yield name, kind, Method.EIGEN_THRESHOLD, threshold_curve(frame.basis, trial, THRESHOLDS)
            yield name, kind, Method.EIGEN_TRUNCATE, _at_its_best(Method.EIGEN_TRUNCATE, graph, frame.basis, trial)

    graph, defaults = build_graph(sample.points, GraphOptions())
    trial = _trial(sample, sigma, graph, np.zeros(graph.size, int))  # kernels know nothing of components
    for method in Method.KERNEL_SMOOTH, Method.KERNEL_RIDGE:
        yield None, None, method, _at_its_best(method, graph, None, trial)
    error = np.mean((default(sample.points, sample.values) - sample.truth) ** 2, keepdims=True)
    yield defaults.graph, Laplacian.UNNORM, Method.AUTO, error


def _trial(sample: Sample, sigma: float, graph: Graph, components: Indices) -> Trial:
    return Trial.of(sample.values[graph.order, None], sample.truth[graph.order, None], sigma, components)


def _frame(graph: Graph, kind: Laplacian) -> ExactFrame:
    basis = compute_eigenbasis(laplacian(graph.weights, kind), graph.components)
    return compute_frame(basis, FilterBank.bands, FilterBank.base)


def _at_its_best(method: Method, graph: Graph, basis: Eigenbasis | None, trial: Trial) -> Floats:
    baseline = prepare_baseline(graph, basis, EstimatorOptions(method=method))
    return trial.error(baseline(trial.signal, np.zeros(1), target=trial.truth)[0])
