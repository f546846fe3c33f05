"""Which readings are hidden together in cross-validation. Each function gives a fold number per vertex and column."""

import numpy as np

from tightframe_cli.arrays import Indices, Mask
from tightframe_cli.graphs.cells import cells_around
from tightframe_cli.graphs.graph import Graph

REGIONS_PER_FOLD = 3  # several, so that no fold is a single corner of the map
OUTAGE = 0.1  # an outage's share of the record, held between these many times:
SHORTEST_OUTAGE, LONGEST_OUTAGE = 4, 48


def scattered(graph: Graph, observed: Mask, folds: int, rng: np.random.Generator) -> Indices:
    """Random folds of even size. Readings at one place share a fold, or a copy would give its twin away."""
    places = _places(graph)
    seen = np.zeros((places.max() + 1, observed.shape[1]), bool)
    vertices, columns = np.nonzero(observed)
    seen[places[vertices], columns] = True
    numbers = np.zeros(seen.shape, np.int16)
    numbers[seen] = _dealt(int(seen.sum()), folds, rng)
    return numbers[places]


def regions(graph: Graph, observed: Mask, folds: int, rng: np.random.Generator) -> Indices:
    """Connected regions around random readings, the same in every column."""
    candidates = np.flatnonzero(observed.any(axis=1))
    centres = rng.choice(candidates, min(len(candidates), REGIONS_PER_FOLD * folds), replace=False)
    cells = cells_around(graph.weights, centres)
    cells = np.where(cells < 0, graph.components, cells)  # a component without a centre is hidden whole
    cells = cells[np.unique(places := _places(graph), return_index=True)[1]][places]
    return np.broadcast_to((cells % folds).astype(np.int16)[:, None], observed.shape)


def outages(graph: Graph, observed: Mask, folds: int, rng: np.random.Generator) -> Indices:
    """Runs of consecutive times, which start at different times at each station."""
    places, times = _places(graph), observed.shape[1]
    stations = int(places.max()) + 1
    length = int(np.clip(OUTAGE * times, SHORTEST_OUTAGE, LONGEST_OUTAGE))
    runs = (np.arange(times) + rng.integers(length, size=(stations, 1))) // length
    numbers = _dealt(stations * (times // length + 2), folds, rng).reshape(stations, -1)
    return np.take_along_axis(numbers, runs, axis=1)[places]


def _places(graph: Graph) -> Indices:
    """A number for each vertex, shared by those with equal coordinates."""
    return np.arange(graph.size) if graph.points is None else np.unique(graph.points, axis=0, return_inverse=True)[1]


def _dealt(count: int, folds: int, rng: np.random.Generator) -> Indices:
    return rng.permutation((np.arange(count) % folds).astype(np.int16))
