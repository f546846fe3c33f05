"""Simple predictions to measure a method against. Each takes values (n, s) with NaN, and predicts the `hidden` ones."""

import numpy as np

from tightframe_cli.arrays import Floats, Mask
from tightframe_cli.graphs.cells import cells_around
from tightframe_cli.graphs.graph import Graph
from tightframe_cli.graphs.neighbours import nearest_among


def by_mean(values: Floats, weights: Floats, axis: int, period: float | None) -> Floats:
    """The weighted mean along an axis, or of everything where that has no reading. Angles get their circular mean."""
    seen = ~np.isnan(values)
    terms = np.where(seen, values, 0)
    terms = terms if period is None else np.exp(2j * np.pi / period * terms)
    sums, totals = (np.sum(weights * seen * part, axis=axis, keepdims=True) for part in (terms, 1))
    means = np.where(totals > 0, sums / np.where(totals > 0, totals, 1), sums.sum() / totals.sum())
    return np.broadcast_to(means if period is None else np.angle(means) * period / (2 * np.pi), values.shape)


def by_nearest(values: Floats, hidden: Mask, graph: Graph, otherwise: Floats) -> Floats:
    """The nearest reading in the same column: by distance if there are coordinates, and else along the graph."""
    predicted, points = otherwise.copy(), graph.coordinates
    for column in np.flatnonzero(hidden.any(axis=0) & ~np.isnan(values).all(axis=0)):
        seen, wanted = np.flatnonzero(~np.isnan(values[:, column])), np.flatnonzero(hidden[:, column])
        if points is None:
            nearest = cells_around(graph.weights, seen)[wanted]
        else:
            nearest = nearest_among(points[seen], points[wanted], 1)[:, 0]
        predicted[wanted[nearest >= 0], column] = values[seen[nearest[nearest >= 0]], column]
    return predicted


def by_time(values: Floats, times: Floats, otherwise: Floats, period: float | None) -> Floats:
    """Linear interpolation between each station's own readings."""
    predicted = otherwise.copy()
    for station, series in enumerate(values):
        if (seen := ~np.isnan(series)).any():
            known = series[seen] if period is None else np.unwrap(series[seen], period=period)
            predicted[station] = np.interp(times, times[seen], known)
    return predicted


def depths(counts: Floats) -> Floats:
    """Each row's counts over those that an average row has in the same columns."""
    seen = ~np.isnan(counts)
    means = np.nansum(counts, axis=0) / np.maximum(seen.sum(axis=0), 1)
    return np.asarray((np.nansum(counts, axis=1) + 0.5) / (seen @ means + 0.5))
