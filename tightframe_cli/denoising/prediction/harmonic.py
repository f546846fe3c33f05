"""The linear systems that fill gaps on a graph."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from tightframe_cli.arrays import Floats, Indices, Sparse
from tightframe_cli.denoising.prediction.solvers import Solver
from tightframe_cli.graphs.graph import at_edges, with_data

TENSION = 0.2  # the weight of slope beside curvature, lest the noise in a slope be carried across a wide gap
WIDEST_FRONT = 2000  # gaps at one distance from the readings, up to which a system is factorised
SHARPENINGS = 2
MOST_DEGREE = 40  # of the vertex at the end of a typical edge; on denser networks and on hubs, curvature means little


@dataclass(frozen=True, eq=False)
class Gaps:
    """The vertices to fill. Each fill takes values (n, s), and returns a copy with new ones there."""

    free: Indices
    touched: Indices  # those, followed by their other neighbours, unless those border on gaps that are left out
    edges: Sparse  # (touched, n) weights
    pulls: Floats  # (free,) how strongly each is drawn to a given value
    solve: Callable[[Sparse, Floats], Floats]

    @classmethod
    def of(cls, weights: Sparse, steps: Floats, pulls: Floats, targets: Indices, solver: Solver) -> "Gaps":
        """From each vertex's number of steps to the nearest reading. A reading with a pull is free too.

        Gaps that are not joined to a target are left out.

        The vertices at one such distance separate the others. Where they are few, a factorisation stays sparse. Where
        they are many, the holes are shallow for their size, and conjugate gradients are quick.
        """
        is_free = ((steps > 0) & np.isfinite(steps)) | (pulls > 0)
        free = np.flatnonzero(is_free)
        groups = np.full(len(steps), -1)
        groups[free] = sp.csgraph.connected_components(weights[free][:, free], connection="strong")[1]
        left_out = is_free & ~np.isin(groups, groups[targets])
        is_free &= ~left_out
        free = np.flatnonzero(is_free)
        touched = np.append(free, np.flatnonzero(~is_free & (weights @ is_free > 0) & (weights @ left_out == 0)))
        narrow = np.bincount(steps[free].astype(int)).max(initial=0) <= WIDEST_FRONT
        solve = solver.factorised if narrow else solver.conjugate_gradients
        return cls(free, touched, weights[touched], pulls[free], solve)

    def flattest(self, values: Floats, given: Floats, weakening: Floats | float = 1.0) -> Floats:
        """The fill with the least slope: harmonic in the gaps, and Tikhonov's smoother where there are pulls."""
        rows = self._laplacian(self.edges.data / weakening)[: len(self.free)]
        gradient = rows @ values + self.pulls[:, None] * (values[self.free] - given[self.free])
        return self._moved(values, rows[:, self.free] + sp.diags_array(self.pulls), gradient)

    def straightest(self, flattest: Floats) -> Floats:
        """A spline in tension (Smith and Wessel 1990). At the flattest fill, only the curvature has a gradient."""
        if (degrees := np.diff(self.edges.indptr).astype(float)) @ degrees > MOST_DEGREE * degrees.sum():
            return flattest
        curvature = self._laplacian(self.edges.data / at_edges(self.edges, self.edges.sum(axis=1)))
        slope = self._laplacian(self.edges.data)[: len(self.free), self.free] + sp.diags_array(self.pulls)
        moved = curvature[:, self.free]
        return self._moved(flattest, moved.T @ moved + TENSION * slope, moved.T @ (curvature @ flattest))

    def sharpest(self, values: Floats, given: Floats) -> Floats:
        """Rounds of Perona and Malik's (1990) weights, which weaken an edge across which column 0 steps."""
        for _ in range(SHARPENINGS):
            squares = (at_edges(self.edges, values[self.touched, 0]) - values[self.edges.indices, 0]) ** 2
            usual = squares.sum() / max(1, len(squares)) + 1e-20
            values = self.flattest(values, given, 1 + squares / (4 * usual))
        return values

    def _laplacian(self, data: Floats) -> Sparse:
        edges = with_data(self.edges, data)
        return sp.csr_array((edges.sum(axis=1), self.touched, np.arange(len(self.touched) + 1)), edges.shape) - edges

    def _moved(self, values: Floats, hessian: Sparse, gradient: Floats) -> Floats:
        """Move the free values to where a quadratic with this Hessian and this gradient is least."""
        moved = values.copy()
        if len(self.free):
            moved[self.free] -= self.solve(hessian, gradient)
        return moved
