"""Filling along the edges of a graph."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy.sparse as sp

from tightframe_cli.arrays import Floats, Indices, Mask, Sparse
from tightframe_cli.denoising.adaptive.smoother import cap_degrees
from tightframe_cli.denoising.prediction.fills import Z95, Fills, Readings
from tightframe_cli.graphs.cells import cells_around
from tightframe_cli.graphs.graph import at_edges, with_data

log = logging.getLogger(__name__)

TENSION = 0.2  # the weight of slope beside curvature, lest the noise in a slope be carried across a wide gap
WIDE = 3  # steps from a reading, from which on a gap is in a wide hole
RIM = 5  # steps into the readings around it
STIFFEST = 30.0  # at which Tikhonov's smoother reaches about across the rim
WIDEST_FRONT = 2000  # gaps at one distance from the readings, up to which a system is factorised
MOST_STEPS = 3000  # of conjugate gradients
TOLERANCE = 1e-6  # of their residual, relative to the first


@dataclass(frozen=True, eq=False)
class AlongEdges:
    """Four candidates: the fill of the readings that has the least slope, and three of the clean values.

    Those have the least slope, little curvature, and the least slope away from jumps.
    """

    readings: Readings
    weights: Sparse  # with the mean degree 1
    stiffness: float  # Tikhonov's λ: the noise variance over the variance that a smooth prior gives each vertex
    seed: int

    @classmethod
    def fit(cls, readings: Readings, weights: Sparse, seed: int) -> "AlongEdges":
        weights, clean = cap_degrees(weights), readings.clean
        among = weights[readings.vertices][:, readings.vertices]
        slope = among.data @ (at_edges(among, clean) - clean[among.indices]) ** 2 / (2 * among.sum() + 1e-300)
        noise = np.mean((readings.values - clean) ** 2)
        return cls(readings, weights, float(min(noise / (slope + 1e-300), STIFFEST)) if noise > 1e-12 else 0.0, seed)

    @property
    def mix(self) -> Floats:
        return np.array([0.0, 1, 0, 0])

    @property
    def scales(self) -> Floats:
        return np.array([0.5, 0.5, 0.25, 0.25])

    def regions(self, size: float) -> Indices:
        vertices = self.readings.vertices
        centres = np.random.default_rng([self.seed, 4]).permutation(vertices)[: int(len(vertices) / size) + 1]
        return cells_around(self.weights, centres)[vertices] + 1

    def __call__(self, known: Mask, targets: Indices) -> Fills:
        readings, sources, n = self.readings, self.readings.vertices[known], self.weights.shape[0]
        steps = _steps_from(self.weights, sources)
        gaps, probed = Gaps.of(self.weights, steps), slice(0 if known.all() else None)
        given, runs, local = (
            _at_vertices(np.column_stack(columns)[known], sources, n)
            for columns in (
                [readings.values, readings.probes[:, probed]],
                [readings.clean, readings.responses[:, probed]],
                [readings.values, (readings.values - readings.clean) ** 2, readings.variance, readings.roughness],
            )
        )
        harmonic = gaps.harmonic(gaps.edges.data, np.hstack([local, runs]))
        flattest = self._with_soft_rims(steps, harmonic[:, 4:], given)
        stack = np.array([each[targets].T for each in (flattest, gaps.straightened(flattest), gaps.sharpened(harmonic[:, 4:]))])
        raw, residuals, floor, roughness = harmonic[targets, :4].T
        reach, usual = steps[targets], local[sources].mean(axis=0)
        growth = np.minimum(reach, n)  # as for a random walk; the calibration corrects it
        return Fills(
            np.where(np.isfinite(reach), np.vstack([raw, stack[:, 0]]), np.nan),
            np.concatenate([0 * stack[:1, 1:], stack[:, 1:]]),
            abs(np.array([np.full(len(reach), usual[1]), residuals, usual[3] * growth, roughness * growth])),
            abs(floor),
            np.full((2, len(targets)), Z95),
            reach,
        )

    def _with_soft_rims(self, steps: Floats, harmonic: Floats, given: Floats) -> Floats:
        """Tikhonov's smoother of the `given` readings around wide holes, which is fixed to `harmonic` farther out.

        The denoiser saw the rim of a hole from one side, so in a slope the clean values there are biased.
        """
        is_gap = (steps > 0) & np.isfinite(steps)
        if not (deep := np.flatnonzero(is_gap & (steps >= WIDE))).size or not self.stiffness:
            return harmonic
        rim = (steps == 0) & (_steps_from(self.weights, deep, WIDE + RIM) <= WIDE + RIM)
        around = Gaps.of(self.weights, np.where(steps == 0, rim, steps + 1))
        return around.tikhonov(harmonic, given, rim[around.free] / self.stiffness)


def _steps_from(weights: Sparse, sources: Indices, limit: float = np.inf) -> Floats:
    return np.asarray(sp.csgraph.dijkstra(weights, indices=sources, min_only=True, unweighted=True, limit=limit))


def _at_vertices(values: Floats, vertices: Indices, n: int) -> Floats:
    spread = np.zeros((n, values.shape[1]))
    spread[vertices] = values
    return spread


@dataclass(frozen=True, eq=False)
class Gaps:
    """The vertices to fill. Each method takes values (n, s), and returns a copy with new ones there."""

    free: Indices
    touched: Indices  # those, followed by their other neighbours
    edges: Sparse  # (touched, n) weights
    solve: Callable[[Sparse, Floats], Floats]

    @classmethod
    def of(cls, weights: Sparse, steps: Floats) -> "Gaps":
        """From each vertex's number of steps to the nearest reading.

        The vertices at one such distance separate the others. Where they are few, a factorisation stays sparse. Where
        they are many, the holes are shallow for their size, and conjugate gradients are quick.
        """
        is_free = (steps > 0) & np.isfinite(steps)
        free = np.flatnonzero(is_free)
        touched = np.append(free, np.flatnonzero(~is_free & (weights @ is_free > 0)))
        narrow = np.bincount(steps[free].astype(int)).max(initial=0) <= WIDEST_FRONT
        return cls(free, touched, weights[touched], _factorised if narrow else conjugate_gradients)

    def harmonic(self, data: Floats, values: Floats) -> Floats:
        """The fill with the least slope, under these weights on the edges."""
        rows = self._laplacian(data)[: len(self.free)]
        return self._moved(values, rows[:, self.free], rows @ values)

    def tikhonov(self, values: Floats, goals: Floats, pulls: Floats) -> Floats:
        """The same, where each free value is also drawn towards its goal with this weight."""
        rows = self._laplacian(self.edges.data)[: len(self.free)]
        gradient = rows @ values + pulls[:, None] * (values - goals)[self.free]
        return self._moved(values, rows[:, self.free] + sp.diags_array(pulls), gradient)

    def straightened(self, flattest: Floats) -> Floats:
        """A spline in tension (Smith and Wessel 1990). At the harmonic fill, the slope adds nothing to the gradient."""
        curvature = self._laplacian(self.edges.data / at_edges(self.edges, self.edges.sum(axis=1)))
        moved, slope = curvature[:, self.free], self._laplacian(self.edges.data)[: len(self.free), self.free]
        return self._moved(flattest, moved.T @ moved + TENSION * slope, moved.T @ (curvature @ flattest))

    def sharpened(self, values: Floats) -> Floats:
        """Two rounds of Perona and Malik's (1990) weights, which weaken an edge across which column 0 steps."""
        for _ in range(2):
            squares = (at_edges(self.edges, values[self.touched, 0]) - values[self.edges.indices, 0]) ** 2
            usual = squares.sum() / max(1, len(squares)) + 1e-20
            values = self.harmonic(self.edges.data / (1 + squares / (4 * usual)), values)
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


def _factorised(matrix: Sparse, sides: Floats) -> Floats:
    from scipy.sparse.linalg import splu

    regular = (matrix + sp.diags_array(1e-14 * matrix.diagonal() + 1e-200)).tocsc()
    return np.asarray(splu(regular, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}).solve(sides))


def conjugate_gradients(matrix: Sparse, sides: Floats) -> Floats:
    """Solve for all columns at once, with the diagonal as the preconditioner."""
    matrix, diagonal = matrix.tocsr(), matrix.diagonal()[:, None] + 1e-200
    solution, residual, direction = np.zeros_like(sides), sides.copy(), sides / diagonal
    dot = partial(np.einsum, "ij,ij->j")
    energy = dot(residual, direction)
    goal = TOLERANCE**2 * energy
    for _ in range(MOST_STEPS):
        if (energy <= goal).all():
            return solution
        image = matrix @ direction
        length = energy / (dot(direction, image) + 1e-300)
        solution += length * direction
        residual -= length * image
        scaled = residual / diagonal
        energy, last = dot(residual, scaled), energy
        direction *= energy / (last + 1e-300)
        direction += scaled
    log.warning(
        "The fill of %s gaps did not converge in %s steps, so wide holes may be off", f"{len(sides):,}", MOST_STEPS
    )
    return solution
