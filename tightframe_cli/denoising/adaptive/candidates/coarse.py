"""Smoothing over distances that short polynomials cannot reach, on ever coarser graphs of cells."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tightframe_cli.arrays import Floats, Indices, Sparse
from tightframe_cli.denoising.adaptive.smoother import Smoother
from tightframe_cli.graphs.cells import cells_around, contract, membership

# Fitted on made-up smooth and jumping signals of 10,000 to a million points.
CELL_SIZE = 25  # vertices, on average
FEWEST_CELLS = 150
WIDTHS = slice(1, None, 2)  # every second one of the smoother's


@dataclass(frozen=True, eq=False)
class Coarsening:
    cells: Indices  # each vertex's, or -1
    averages: Sparse  # (cells, n)
    smoother: Smoother

    def smooth(self, pilot: Floats, contrast: float) -> Floats:
        """The pilot (..., n) with its cells' means replaced by their low-pass filters: (widths, ..., n)."""
        means = np.array([self.averages @ run for run in pilot.reshape(-1, pilot.shape[-1])])
        changes = self.smoother.low_pass(means, means, contrast)[WIDTHS] - means
        changes = np.pad(changes, [(0, 0), (0, 0), (0, 1)])  # nothing for the vertices without a cell
        return np.asarray(pilot + changes.take(self.cells, axis=2).reshape(-1, *pilot.shape))


def coarsenings(weights: Sparse, seed: int) -> Iterator[Coarsening]:
    """Cells around random vertices, then cells of cells, for as long as they are many."""
    rng = np.random.default_rng([seed, 2])
    cells = np.arange(weights.shape[0])
    while (count := weights.shape[0] // CELL_SIZE) >= FEWEST_CELLS and weights.nnz:
        seeds = CELL_SIZE * np.arange(count) + rng.integers(CELL_SIZE, size=count)
        parents = cells_around(weights, seeds)
        weights, cells = contract(weights, parents, count), np.append(parents, np.int32(-1))[cells]
        members = membership(cells, count, np.float32).T.tocsr()
        members.data /= np.repeat(sizes := np.diff(members.indptr), sizes)
        yield Coarsening(cells, members, Smoother.on(weights))
