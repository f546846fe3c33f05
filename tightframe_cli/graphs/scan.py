"""Exact neighbours in high dimension, where a k-d tree visits most points anyway.

Every pair is screened by float32 matrix products, in tiles that stay in cache, against a bound that is widened by
the worst rounding error. Only the few pairs that pass are measured in float64.
"""

import logging
import time
from collections.abc import Iterator

import numpy as np

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.execution import parallel

log = logging.getLogger(__name__)

QUERIES, TILE = 256, 2048
LONG_SEARCH = 30  # seconds


class Scan:
    """All-pairs search among `points` (n, d), which must be centred."""

    def __init__(self, points: Floats) -> None:
        n, dimension = points.shape
        self.points = points
        self.scale = float(max(points.max(), -points.min())) or 1.0
        # In random order, the neighbours found in the first tiles soon give a tight bound.
        self.shuffled = np.random.default_rng(0).permutation(n)
        rounding = 2 * (dimension + 4) * np.finfo(np.float32).eps
        self.squares = (1 - rounding) * np.einsum("ij,ij->i", points, points) / self.scale**2
        self.targets = np.ones((n, dimension + 2), np.float32)
        for tile in parallel.slices(n, TILE):
            self.targets[tile, :-2] = points[self.shuffled[tile]] / self.scale
        self.targets[:, -2] = self.squares[self.shuffled]

    def nearest(self, rows: Indices, count: int) -> tuple[Floats, Indices]:
        """Distances and rows of the `count` points nearest to each of `rows`, itself included, nearest first."""
        blocks = parallel.slices(len(rows), QUERIES)
        answers = parallel.ordered_map(
            lambda block: self._nearest(rows[block], count), blocks, len(blocks), "Neighbours"
        )
        distances, found = np.empty((len(rows), count)), np.empty((len(rows), count), np.intp)
        started = time.monotonic()
        for done, (block, answer) in enumerate(zip(blocks, answers, strict=True), 1):
            distances[block], found[block] = answer
            if done == 4 * parallel.thread_count():
                _announce((time.monotonic() - started) * len(blocks) / done)
        return distances, found

    def within(self, rows: Indices, radius: float) -> tuple[Indices, Indices, Floats]:
        """Every (row, other, distance) with the distance below `radius`, the row itself included."""

        def search(block: slice) -> tuple[Indices, Indices, Floats]:
            queries = self._queries(rows[block], np.full(len(rows[block]), radius))
            which, other = map(np.concatenate, zip(*self._screen(queries), strict=True))
            distance = self.distances(rows[block][which], other)
            return rows[block][which][distance < radius], other[distance < radius], distance[distance < radius]

        found = parallel.map_all(search, parallel.slices(len(rows), QUERIES), "Neighbours")
        row, other, distance = map(np.concatenate, zip(*found, strict=True))
        return row, other, distance

    def distances(self, rows: Indices, others: Indices) -> Floats:
        """The float64 distance of each pair."""
        squares = np.empty(len(rows))
        for part in parallel.slices(len(rows), 2**15 // self.points.shape[1]):
            difference = self.points.take(rows[part], axis=0)
            difference -= self.points.take(others[part], axis=0)
            squares[part] = np.einsum("ij,ij->i", difference, difference)
        return np.sqrt(squares)

    def _nearest(self, rows: Indices, count: int) -> tuple[Floats, Indices]:
        each = np.repeat(np.arange(len(rows), dtype=np.int16), count)
        closeness = self._queries(rows, np.zeros(len(rows))) @ self.targets[: max(TILE, count)].T
        guesses = self.shuffled[np.argpartition(closeness, -count, axis=1)[:, -count:]]
        queries = self._queries(rows, self.distances(rows[each], guesses.ravel()).reshape(-1, count).max(axis=1))

        distances, found = np.full((len(rows), count), np.inf), np.zeros((len(rows), count), np.intp)
        for which, other in self._screen(queries, batch=len(each)):
            distance = np.concatenate([distances.ravel(), self.distances(rows[which], other)])
            which, other = np.concatenate([each, which]), np.concatenate([found.ravel(), other])
            ranked = distance.argsort()
            ranked = ranked[which[ranked].argsort(kind="stable")]
            best = ranked[np.searchsorted(which[ranked], np.arange(len(rows)))[:, None] + np.arange(count)]
            distances, found = distance[best], other[best]
            queries[:, -1] = np.minimum(queries[:, -1], self._allowance(rows, distances[:, -1]))
        return distances, found

    def _queries(self, rows: Indices, bounds: Floats) -> Floats:
        """Vectors whose product with a target is at least bound² - distance², in units of `scale`."""
        parts = [2 * self.points[rows] / self.scale, np.full(len(rows), -1), self._allowance(rows, bounds)]
        return np.column_stack(parts).astype(np.float32)

    def _allowance(self, rows: Indices, bounds: Floats) -> Floats:
        return np.asarray(np.minimum(bounds / self.scale, 1e15) ** 2 * (1 + 1e-5) + 1e-30 - self.squares[rows])

    def _screen(self, queries: Floats, batch: int = 2**20) -> Iterator[tuple[Indices, Indices]]:
        """Batches of the (query, point) pairs that may be within the bound. The caller may tighten `queries`."""
        products, passed = np.empty((TILE, len(queries)), np.float32), np.empty((TILE, len(queries)), bool)
        pending: list[Indices] = []
        for start in range(0, len(self.targets), TILE):
            tile = self.targets[start : start + TILE]
            np.greater_equal(np.matmul(tile, queries.T, out=products[: len(tile)]), 0, out=passed[: len(tile)])
            pending.append(start * len(queries) + np.flatnonzero(passed[: len(tile)]))
            if sum(map(len, pending)) >= batch or start + TILE >= len(self.targets):
                target, which = np.divmod(np.concatenate(pending), len(queries))
                yield which.astype(np.int16), self.shuffled[target]
                pending = []


def _announce(seconds: float) -> None:
    if seconds > LONG_SEARCH:
        duration = f"{seconds / 60:.0f} minutes" if seconds > 100 else f"{seconds:.0f} seconds"
        log.warning("the exact neighbour search will take about %s; --neighbors approximate may be faster", duration)
