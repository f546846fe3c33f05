"""Each metric as an increasing function of a Euclidean distance, so that one neighbour search serves all."""

import numpy as np

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.errors import InputError
from tightframe_cli.options import Metric

EARTH_RADIUS = 6371.0088  # kilometres, the mean


def embed(points: Floats, metric: Metric, rows: Indices | None = None) -> Floats:
    """Centred float64 coordinates of these `rows`, whose distances `to_distance` turns into the metric's."""
    points = np.asarray(points, dtype=float)
    if metric == Metric.COSINE:
        points = _directions(points)
    elif metric == Metric.HAVERSINE:
        points = _on_the_globe(points)
    if rows is not None:
        points = points.take(rows, axis=0)
    # A median, because one far outlier would drag a mean away and cost the other points their digits.
    centred: Floats = points - np.median(points[:: 1 + len(points) // 1000], axis=0)
    return centred


def to_distance(chord: Floats, metric: Metric) -> Floats:
    """1 - cos for `cosine`; kilometres along the great circle for `haversine`."""
    if metric == Metric.COSINE:
        return np.asarray(chord**2 / 2)
    if metric == Metric.HAVERSINE:
        return np.asarray(2 * EARTH_RADIUS * np.arcsin(np.minimum(chord / 2, 1)))
    return chord


def to_chord(distance: float, metric: Metric) -> float:
    """The inverse of `to_distance`."""
    if metric == Metric.COSINE:
        return float(np.sqrt(2 * distance))
    if metric == Metric.HAVERSINE:
        return float(2 * np.sin(min(distance / (2 * EARTH_RADIUS), np.pi / 2)))
    return distance


def _directions(points: Floats) -> Floats:
    lengths = np.linalg.norm(points, axis=1, keepdims=True)
    if not lengths.all():
        raise InputError(f"row {lengths.argmin() + 1} is all zeros and has no direction; use --metric euclidean")
    return np.asarray(points / lengths)


def _on_the_globe(points: Floats) -> Floats:
    if points.shape[1] != 2:
        raise InputError(f"--metric haversine needs two columns, longitude and latitude, not {points.shape[1]}")
    if (outside := (abs(points) > (360, 90)).any(axis=1)).any():
        row = outside.argmax()
        raise InputError(
            f"row {row + 1} ({points[row, 0]:g}, {points[row, 1]:g}) is not a longitude and a latitude in degrees; "
            "give them in this order, or use --metric euclidean"
        )
    longitude, latitude = np.radians(points.T)
    ring = np.cos(latitude)
    return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])
