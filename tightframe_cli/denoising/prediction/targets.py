"""The vertices, followed by any places, in one numbering."""

from dataclasses import dataclass

import numpy as np

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.denoising.method import Domain
from tightframe_cli.denoising.prediction.neighbouring import neighbours_mean
from tightframe_cli.graphs.metrics import embed
from tightframe_cli.graphs.neighbours import nearest_among


@dataclass(frozen=True, eq=False)
class Targets:
    count: int
    rows: slice  # those that the result is for
    coordinates: Floats | None  # (count, d)
    covariates: Floats | None  # (count, c)
    covariate_offsets: Floats  # (count, c) from their means nearby
    twins: Indices  # (2, t) places that have the very coordinates of a vertex, and those vertices

    @classmethod
    def of(cls, domain: Domain) -> "Targets":
        graph, places, n = domain.graph, domain.places, domain.graph.size
        coordinates, covariates = graph.coordinates, domain.covariates
        nearby = np.zeros((n, 0)) if covariates is None else neighbours_mean(graph.weights, covariates)
        twins: Indices = np.zeros((2, 0), int)
        if places is not None:
            assert coordinates is not None
            assert graph.points is not None
            twins = _twins(graph.points, places.points)
            embedded = embed(np.vstack([places.points, graph.points[:1]]), graph.metric)  # which also moves them
            there = embedded[:-1] - embedded[-1] + coordinates[0]
            if covariates is not None and places.covariates is not None:
                covariates = np.vstack([covariates, places.covariates])
                nearby = np.vstack([nearby, nearby[nearest_among(coordinates, there, 1).ravel()]])
            coordinates = np.vstack([coordinates, there])
        count = n if coordinates is None else len(coordinates)
        offsets = nearby if covariates is None else covariates - nearby
        return cls(count, slice(0 if places is None else n, count), coordinates, covariates, offsets, twins)


def _twins(points: Floats, places: Floats) -> Indices:
    """(2, t): the places that are among the points, numbered after these, and the points that they are."""
    found = np.flatnonzero(np.isin(places[:, 0], points[:, 0]) & np.isin(places[:, -1], points[:, -1]))
    nearest = nearest_among(points, places[found], 1).ravel() if found.size else found
    return np.array([len(points) + found, nearest])[:, (points[nearest] == places[found]).all(axis=1)]
