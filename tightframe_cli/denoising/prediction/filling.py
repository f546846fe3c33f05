"""Filling along the edges of a graph."""

from dataclasses import dataclass, replace

import numpy as np

from tightframe_cli.arrays import Floats, Indices, Mask, Sparse
from tightframe_cli.denoising.adaptive.smoother import cap_degrees
from tightframe_cli.denoising.prediction.fills import Z95, Fills
from tightframe_cli.denoising.prediction.harmonic import Gaps
from tightframe_cli.denoising.prediction.neighbouring import WIDE, steps_from
from tightframe_cli.denoising.prediction.readings import Readings
from tightframe_cli.denoising.prediction.solvers import Solver
from tightframe_cli.graphs.cells import cells_around
from tightframe_cli.graphs.graph import at_edges

RIM = 7  # steps into the readings around a wide hole
STIFFEST = 10.0  # λ on the rim. It was fitted, with the next two, on holes in slopes and in waves
STIFFER = 10.0  # times as much for one candidate: a slope has no curvature, so it bears far more smoothing
CHANCE = 4.0  # times the squared change that noise alone causes, beyond which the stiffer rim is taken to be biased


@dataclass(frozen=True, eq=False)
class AlongEdges:
    """Five candidates: the fill of the readings that has the least slope, and four of the clean values.

    Those have the least slope (with a stiff and a soft rim), little curvature, and the least slope away from jumps.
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
        return cls(
            readings, weights, float(min(noise / (2 * slope + 1e-300), STIFFEST)) if noise > 1e-12 else 0.0, seed
        )

    @property
    def mix(self) -> Floats:
        return np.array([0.0, 1, 0, 0, 0])

    @property
    def cautious_mix(self) -> Floats:
        return self.mix

    @property
    def scales(self) -> Floats:
        return np.array([0.5, 0.5, 0.25, 0.25])

    def regions(self, size: float) -> Indices:
        vertices = self.readings.vertices
        centres = np.random.default_rng([self.seed, 4]).permutation(vertices)[: int(len(vertices) / size) + 1]
        return cells_around(self.weights, centres)[vertices] + 1

    def __call__(self, known: Mask, targets: Indices) -> Fills:
        readings, sources, n = self.readings, self.readings.vertices[known], self.weights.shape[0]
        steps, solver = steps_from(self.weights, sources), Solver()
        squares = readings.weights * (readings.values - readings.clean) ** 2 * readings.variance.any()  # for error bars
        given, runs, local = (
            _at_vertices(np.column_stack(columns)[known], sources, n)
            for columns in (
                [readings.values, readings.probes],
                [readings.clean, readings.responses],
                [readings.values, squares, readings.variance, readings.roughness, 1 / readings.weights - 1],
            )
        )
        gaps = Gaps.of(self.weights, steps, np.zeros(n), targets, solver)
        raw, residuals, floor, roughness, noisiness = gaps.flattest(local, local)[targets].T
        if (pulls := self._pulls(steps)).any():
            gaps = Gaps.of(self.weights, steps, pulls, targets, solver)
        flattest = gaps.flattest(runs, given)
        stiff = _stiffened(gaps, flattest, given) if pulls.any() else flattest
        start = np.where(steps[:, None] == 0, runs, flattest)  # the clean values know best where a jump is
        fills = stiff, flattest, gaps.straightest(flattest), gaps.sharpest(start, given)
        stack, reach = np.array([fill[targets].T for fill in fills]), steps[targets]
        usual, growth = local[sources].mean(axis=0), 1 + np.log(reach.clip(1, n))  # as on a plane, until calibrated
        return Fills(
            np.where(np.isfinite(reach), np.vstack([raw, stack[:, 0]]), np.nan),
            np.concatenate([0 * stack[:1, 1:], stack[:, 1:]])[:, : 0 if known.all() else None],
            abs(np.array([np.full(len(reach), usual[1]), residuals, usual[3] * growth, roughness * growth])),
            abs(1 + noisiness),
            abs(floor),
            np.full((2, len(targets)), Z95),
            reach,
            np.zeros(len(targets)),
            np.full(len(targets), solver.converged),
        )

    def _pulls(self, steps: Floats) -> Floats:
        """1/λ at the readings around wide holes, and 0 elsewhere.

        The denoiser saw such a rim from one side only, so in a slope its values there are biased. They are estimated
        again from the readings, together with the hole.
        """
        deep = np.flatnonzero((steps >= WIDE) & np.isfinite(steps))
        if not deep.size or not self.stiffness:
            return np.zeros(len(steps))
        return np.asarray(((steps == 0) & np.isfinite(steps_from(self.weights, deep, WIDE + RIM))) / self.stiffness)


def _stiffened(gaps: Gaps, soft: Floats, given: Floats) -> Floats:
    """The fill with a stiffer rim, where it differs from the `soft` one by no more than noise explains (Lepski 1990).

    Elsewhere, as in a wave or at the graph's boundary, it is biased and gives way. Columns after the first are probes.
    """
    stiffer, rim = replace(gaps, pulls=gaps.pulls / STIFFER), gaps.free[gaps.pulls > 0]
    changes = stiffer.flattest(soft, given) - soft
    on_rim = np.zeros((len(soft), 2))
    on_rim[rim] = np.column_stack([changes[rim, 0] ** 2, np.ones(len(rim))])
    squares, mass = stiffer.flattest(0 * on_rim, on_rim).T
    by_chance = CHANCE * mass * np.sum(changes[rim, 1:] ** 2) / max(changes[rim, 1:].size, 1)
    return np.asarray(soft + changes * (by_chance / np.maximum(squares, by_chance + 1e-300))[:, None] ** 2)


def _at_vertices(values: Floats, vertices: Indices, n: int) -> Floats:
    spread = np.zeros((n, values.shape[1]))
    spread[vertices] = values
    return spread
