"""The recipe for one column: which ways of filling apply, and how their result joins the denoised readings."""

from dataclasses import dataclass, replace

import numpy as np

from tightframe_cli.arrays import Floats, Indices, Mask
from tightframe_cli.denoising.adaptive.mixing import probe_count
from tightframe_cli.denoising.method import Denoised, Domain
from tightframe_cli.denoising.observations import Observations
from tightframe_cli.denoising.prediction.calibration import Calibration
from tightframe_cli.denoising.prediction.covariates import neighbours_mean
from tightframe_cli.denoising.prediction.field import Field
from tightframe_cli.denoising.prediction.filling import AlongEdges, among_readings
from tightframe_cli.denoising.prediction.fills import Z95, Filler, Fills, Readings
from tightframe_cli.denoising.prediction.pyramid import MOST_AXES
from tightframe_cli.denoising.prediction.targets import Targets
from tightframe_cli.denoising.prediction.uncertainty import error_variance
from tightframe_cli.options import Metric

DRAWN_IN = 3.0  # noise levels from its clean value, to which an outlier is moved


def predict(domain: Domain, targets: Targets, block: Observations, found: Denoised) -> Floats:
    """For a block of one column: the estimate, its error variance, and the interval's reach down and up, (4, rows)."""
    result, observed = np.full((4, targets.count), np.nan), block.observed[:, 0]
    if not observed.any():
        return result[:, targets.rows]
    readings, levels = _readings(domain, block, found)
    half_width = Z95 * np.sqrt(readings.variance + levels**2)
    result[:, readings.vertices] = found.estimate[readings.vertices, 0], readings.variance, half_width, half_width
    wanted = np.flatnonzero(~observed) if domain.places is None else np.arange(targets.count)[targets.rows]
    if len(wanted):
        known_noise = None if block.noise.sigma is None else float(np.mean(levels**2))
        result[:, wanted] = _fill(domain, targets, readings, wanted, known_noise)
    return result[:, targets.rows]


def _readings(domain: Domain, block: Observations, found: Denoised) -> tuple[Readings, Floats]:
    """In the vertices' order and the values' units, with their noise levels."""
    seen = np.flatnonzero(block.observed[:, 0])
    values, weights = block.values[seen, 0], block.weights[seen, 0]
    variance, roughness = np.zeros((2, len(seen)))
    clean = (found.estimate if found.clean is None else found.clean)[seen, 0]
    levels = np.nan_to_num(found.sigma[0] + variance if found.levels is None else found.levels[seen, 0])
    probes, responses = (
        np.zeros((len(seen), 1)) if each is None else np.nan_to_num(each[:, seen, 0].T.astype(float))
        for each in (found.probes, found.responses)
    )
    if found.outliers is not None:
        values = np.where(
            found.outliers[seen, 0], values.clip(clean - DRAWN_IN * levels, clean + DRAWN_IN * levels), values
        )
    if domain.errors:
        edges = among_readings(domain.graph.weights, block.observed[:, 0])
        variance = error_variance(edges, values, clean, levels, probes, responses, found.risk[0])
        roughness = (clean - neighbours_mean(edges, clean[:, None])[:, 0]) ** 2
    used = slice(None if domain.places else probe_count(domain.graph.size))  # lest --errors change the estimate
    probes, responses = probes[:, used], responses[:, used]
    return Readings(seen, values, weights * np.mean(1 / weights), clean, variance, roughness, probes, responses), levels


def _fill(domain: Domain, targets: Targets, given: Readings, wanted: Indices, known_noise: float | None) -> Floats:
    """The rows of `predict` at the wanted vertices or places."""
    # Sorting makes the result independent of the rows' order, and lets copies of a row count once.
    sites = given.vertices[:, None] if targets.coordinates is None else targets.coordinates[given.vertices]
    keys = np.column_stack([sites, given.clean, given.values])
    order = np.lexsort(keys.T)
    order = order[np.append(True, np.diff(np.delete(keys, -2, axis=1)[order], axis=0).any(axis=1))]
    vertices, values, weights, clean, variance, roughness, probes, responses = (
        each[order] for each in vars(given).values()
    )
    centre = values[0] + np.mean(values - values[0])
    scale = np.ptp(values) and np.ptp(values) * np.std((values - centre) / np.ptp(values))
    unit = scale or 1
    values, clean = (values - centre) / unit, (clean - centre) / unit
    readings = Readings(
        vertices, values, weights, clean, variance / unit**2, roughness / unit**2, probes / unit, responses / unit
    )

    filler = _filler(domain, targets, readings, wanted)
    fills = filler(np.ones(len(order), bool), wanted)
    found = Calibration.fit(filler, readings, domain.seed)(fills)
    variance = np.maximum(found.variance, fills.floor)
    below, above = found.sides * np.sqrt(variance + found.noise)
    if known_noise is not None:  # the rest of the nugget is the signal's own roughness
        variance += np.maximum(found.noise - known_noise / unit / unit, 0)
    bars = np.array([scale**2 * variance, scale * below, scale * above])
    return np.vstack(
        [centre + scale * found.estimate, np.where(np.isnan(found.estimate) | (len(order) < 2), np.nan, bars)]
    )


def _filler(domain: Domain, targets: Targets, readings: Readings, wanted: Indices) -> Filler:
    """The field knows distances, and the graph knows how a surface is folded and which edges the user gave."""
    graph, points = domain.graph, targets.coordinates
    if points is not None:
        is_flat = points.shape[1] <= 2 + (graph.metric == Metric.HAVERSINE) and domain.graph_options is not None
        if is_flat or domain.places or not np.isin(graph.components[wanted], graph.components[readings.vertices]).all():
            return Field.fit(readings, points)
    edges = AlongEdges.fit(readings, graph.weights, domain.seed)
    return edges if points is None or points.shape[1] > MOST_AXES else Both(Field.fit(readings, points), edges)


@dataclass(frozen=True, eq=False)
class Both:
    """The candidates of the field and of the graph, with the field's error model."""

    field: Field
    edges: AlongEdges

    @property
    def mix(self) -> Floats:
        return np.append(0.8 * self.field.mix, 0.2 * self.edges.mix)

    @property
    def scales(self) -> Floats:
        return self.field.scales

    def regions(self, size: float) -> Indices:
        return self.field.regions(size)

    def __call__(self, known: Mask, targets: Indices) -> Fills:
        first, second = self.field(known, targets), self.edges(known, targets)
        others = np.where(np.isnan(second.candidates), first.candidates[0], second.candidates)
        candidates, responses = np.vstack([first.candidates, others]), np.vstack([first.responses, second.responses])
        return replace(first, candidates=candidates, responses=responses)
