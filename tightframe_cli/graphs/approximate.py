"""Approximate neighbours from a faiss index of cells, with the recall checked against the exact search."""

import logging

import numpy as np

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.errors import InputError
from tightframe_cli.execution import parallel
from tightframe_cli.graphs.scan import Scan

log = logging.getLogger(__name__)

RECALL = 0.996  # on the sample, which leaves room for 0.99 on the whole
SAMPLE = 1000
LARGEST_SHARE = 0.2  # of the cells; to visit more costs as much as the exact search


class CellIndex:
    """Searches only the cells of a k-means partition that are nearest to each query."""

    def __init__(self, points: Floats) -> None:
        try:
            import faiss
        except ImportError:
            raise InputError("--neighbors approximate needs faiss: install tightframe with its `ann` extra") from None
        self.exact = Scan(points)
        self.vectors = (points / self.exact.scale).astype(np.float32)
        cells = int(np.sqrt(len(points)))
        dimension = points.shape[1]
        self.index = faiss.IndexIVFFlat(faiss.IndexFlatL2(dimension), dimension, cells)
        self.index.cp.niter, self.index.cp.min_points_per_centroid, self.index.cp.max_points_per_centroid = 6, 1, 64
        with parallel.blas_threads():
            self.index.train(self.vectors)
            self.index.add(self.vectors)

    def nearest(self, rows: Indices, count: int) -> tuple[Floats, Indices]:
        """As `Scan.nearest`, visiting as few cells as the recall on a sample allows."""
        if len(rows) <= 2 * SAMPLE:
            return self.exact.nearest(rows, count)
        sample = np.random.default_rng(0).choice(rows, SAMPLE, replace=False)
        reach = self.exact.nearest(sample, count)[0][:, -1:]
        self.index.nprobe = 2
        while (recall := np.mean(self._search(sample, count)[0][:, 1:] <= reach)) < RECALL:
            self.index.nprobe += 1 + self.index.nprobe // 3
            if self.index.nprobe > LARGEST_SHARE * self.index.nlist:
                log.info("Neighbours: exact, since an index would be no faster on these points")
                return self.exact.nearest(rows, count)
        log.info("Neighbours: approximate, with recall %.3f on a sample", recall)
        distances, found = self._search(rows, count)
        if len(short := np.flatnonzero(np.isinf(distances[:, -1]))):
            distances[short], found[short] = self.exact.nearest(rows[short], count)
        return distances, found

    def _search(self, rows: Indices, count: int) -> tuple[Floats, Indices]:
        """Where the cells held too few points, the distances end in infinity."""
        with parallel.blas_threads():
            found = self.index.search(self.vectors[rows], count)[1]
        distances = self.exact.distances(np.repeat(rows, count), found.ravel()).reshape(found.shape)
        distances[found < 0] = np.inf
        ranked = distances.argsort(axis=1)
        return np.take_along_axis(distances, ranked, 1), np.take_along_axis(found, ranked, 1)
