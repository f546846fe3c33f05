"""The part of a graph on which a signal was observed."""

from dataclasses import dataclass

import numpy as np

from tightframe_cli.arrays import Floats, Indices, Mask, Sparse
from tightframe_cli.graphs.cells import cells_around, contract
from tightframe_cli.graphs.graph import Graph
from tightframe_cli.graphs.neighbours import nearest_among

COORDINATE_NEIGHBOURS = 3


@dataclass(frozen=True, eq=False)
class Observed:
    """A graph on the observed vertices, each standing for the cell of those that are nearest to it."""

    vertices: Indices
    cells: Indices  # for every vertex, a position in `vertices`; -1 in a component where nothing is observed
    weights: Sparse  # between the cells
    components: Indices
    coordinates: Floats | None

    @classmethod
    def of(cls, graph: Graph, observed: Mask) -> "Observed":
        vertices = np.flatnonzero(observed)
        cells = cells_around(graph.weights, vertices)
        components = np.unique(graph.components[vertices], return_inverse=True)[1]
        coordinates = None if graph.coordinates is None else graph.coordinates[vertices]
        return cls(vertices, cells, contract(graph.weights, cells, len(vertices)), components, coordinates)

    def spread(self, values: Floats) -> Floats:
        """(..., observed) → (..., n), constant on each cell and 0 outside them."""
        return np.where(self.cells < 0, 0, values.take(self.cells, axis=-1))

    def reach_the_rest(self, graph: Graph, estimate: Floats) -> Floats:
        """Outside the cells, `estimate` (n, s) becomes the mean of the nearest points in them, or else NaN."""
        inside = self.cells >= 0
        estimate = np.where(inside[:, None], estimate, np.nan)
        if graph.coordinates is not None and not inside.all():
            count = min(COORDINATE_NEIGHBOURS, int(inside.sum()))
            nearest = nearest_among(graph.coordinates[inside], graph.coordinates[~inside], count)
            estimate[~inside] = estimate[inside][nearest].mean(axis=1)
        return estimate
