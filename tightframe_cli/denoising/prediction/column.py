"""The recipe for one column: which ways of filling apply, and how their result joins the denoised readings."""

from dataclasses import dataclass, replace

import numpy as np

from tightframe_cli.arrays import Floats, Indices, Mask
from tightframe_cli.denoising.method import Denoised, Domain
from tightframe_cli.denoising.observations import Observations
from tightframe_cli.denoising.prediction.calibration import Calibration
from tightframe_cli.denoising.prediction.effort import Effort
from tightframe_cli.denoising.prediction.field import Field
from tightframe_cli.denoising.prediction.filling import AlongEdges
from tightframe_cli.denoising.prediction.fills import Z95, Filler, Fills
from tightframe_cli.denoising.prediction.holdout import Trial
from tightframe_cli.denoising.prediction.pyramid import MOST_AXES
from tightframe_cli.denoising.prediction.readings import Readings
from tightframe_cli.denoising.prediction.targets import Targets
from tightframe_cli.options import Metric


def predict(domain: Domain, targets: Targets, block: Observations, found: Denoised) -> tuple[Floats, bool]:
    """For a block of one column: four rows of results, and whether every solver converged.

    The rows are the estimate, its standard error, and how far the interval reaches down and up.
    """
    result, observed = np.full((4, targets.count), np.nan), block.observed[:, 0]
    if not observed.any():
        return result[:, targets.rows], True
    readings, scale = Readings.of(domain, block, found)
    half_width = Z95 * np.sqrt(readings.variance + readings.levels**2)
    result[1:, readings.vertices] = np.sqrt(readings.variance), half_width, half_width
    wanted = np.flatnonzero(~observed) if domain.places is None else np.arange(targets.count)[targets.rows]
    converged = True
    if len(wanted):
        effort = Effort.for_gaps(domain.graph.weights, observed) if domain.places is None else Effort()
        readings = readings.distinct(targets.coordinates)
        filler = _filler(domain, targets, effort, readings, wanted)
        fills = filler(np.ones(len(readings.values), bool), wanted)
        calibration = Calibration.fit(filler, Trial.run(filler, readings, effort, domain.seed))
        filled, converged = calibration(fills), bool(fills.converged.all())
        variance = np.maximum(filled.variance, fills.floor)
        result[2:, wanted] = filled.sides * np.sqrt(variance + filled.noise)
        if block.noise.sigma is not None and (noise := np.mean(readings.levels**2)) <= calibration.nugget:
            variance += filled.noise * (1 - noise / (calibration.nugget + 1e-300))  # the signal's own roughness
        result[:2, wanted] = filled.estimate, np.sqrt(variance)
        result[1:, wanted[np.isnan(filled.estimate) | (len(readings.values) < 2)]] = np.nan
    result *= scale.spread
    result[0] += scale.centre
    result[0, : len(observed)][observed] = found.estimate[observed, 0]
    places, vertices = targets.twins[:, observed[targets.twins[1]]]
    result[:, places] = result[:, vertices]
    return result[:, targets.rows], converged


def _filler(domain: Domain, targets: Targets, effort: Effort, readings: Readings, wanted: Indices) -> Filler:
    """The field knows distances, and the graph knows how a surface is folded and which edges the user gave."""
    graph, points = domain.graph, targets.coordinates
    if points is not None:
        is_flat = points.shape[1] <= 2 + (graph.metric == Metric.HAVERSINE) and domain.graph_options is not None
        if is_flat or domain.places or not np.isin(graph.components[wanted], graph.components[readings.vertices]).all():
            return Field.fit(readings, points, effort)
    edges = AlongEdges.fit(readings, graph.weights, domain.seed)
    return edges if points is None or points.shape[1] > MOST_AXES else Both(Field.fit(readings, points, effort), edges)


@dataclass(frozen=True, eq=False)
class Both:
    """The candidates of the field and of the graph, with the field's error model."""

    field: Field
    edges: AlongEdges

    @property
    def mix(self) -> Floats:
        return np.append(0.8 * self.field.mix, 0.2 * self.edges.mix)

    @property
    def cautious_mix(self) -> Floats:
        return np.append(self.field.cautious_mix, 0 * self.edges.mix)

    @property
    def scales(self) -> Floats:
        return self.field.scales

    def regions(self, size: float) -> Indices:
        return self.field.regions(size)

    def __call__(self, known: Mask, targets: Indices) -> Fills:
        first, second = self.field(known, targets), self.edges(known, targets)
        others = np.where(np.isnan(second.candidates), first.candidates[0], second.candidates)
        candidates, responses = np.vstack([first.candidates, others]), np.vstack([first.responses, second.responses])
        return replace(first, candidates=candidates, responses=responses, converged=second.converged)
