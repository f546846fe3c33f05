"""The smooth part of a signal that also jumps. The rest is flat between the jumps, as wide filters need."""

from dataclasses import dataclass

import numpy as np

from tightframe_cli.arrays import Floats
from tightframe_cli.denoising.adaptive.smoother import Smoother
from tightframe_cli.operators.recurrence import multiply

# Fitted on made-up waves with jumps, on surfaces.
MOST_MODES = 48
POINTS_PER_MODE = 8
JUMP = 1.5  # the step in the pilot, in units of σ, at which an edge's slope stops counting


@dataclass(frozen=True, eq=False)
class Trend:
    smoother: Smoother
    modes: Floats  # (n, m) float32, scaled and turned so that modesᵀ·L·modes = I

    @classmethod
    def of(cls, modes: Floats, smoother: Smoother) -> "Trend":
        """From functions (m, n), the smoothest last."""
        smooth = modes[-min(MOST_MODES, smoother.size // POINTS_PER_MODE + 1) :].T.astype(np.float32, order="C")
        curvatures = smoother.weights.sum(axis=1)[:, None] * smooth - multiply(smoother.weights, smooth)
        energies, turns = np.linalg.eigh((smooth.T @ curvatures).astype(float))
        sloped = energies > 1e-6 * abs(energies).max()
        return cls(smoother, smooth @ (turns[:, sloped] / np.sqrt(energies[sloped])).astype(np.float32))

    def __call__(self, pilot: Floats) -> Floats:
        """The mix of modes whose differences along the edges are nearest to the pilot's (..., n), less its jumps."""
        curvature = self.smoother.laplacian(pilot, JUMP).reshape(-1, len(self.modes))
        return np.asarray((curvature @ self.modes @ self.modes.T).reshape(pilot.shape))
