"""The default denoiser: candidates mixed by SURE, each mix being the pilot that guides the next candidates.

Thresholding blurs a jump because atoms straddle it. Filters on a graph whose edges across the jump are weak do not.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tightframe_cli import parallel
from tightframe_cli.arrays import Floats, Sparse
from tightframe_cli.estimators.coarse import Coarsening, coarsenings
from tightframe_cli.estimators.levels import snap_to_levels
from tightframe_cli.estimators.mixing import NUDGE, Mixture, nudges
from tightframe_cli.estimators.smoother import Smoother

CONTRASTS = (1.5, 0.7, 0.35)  # in units of σ, the difference that weakens an edge: one for each round
COARSE_CONTRAST = 0.35
SNAPPED_WIDTHS = 2
HISTOGRAM_FROM = 200  # vertices
AT_ONCE = 2**16  # values in a stack of runs


@dataclass(frozen=True, eq=False)
class Auto:
    smoother: Smoother
    coarser: list[Coarsening]
    shrink: Callable[[Floats], Floats]  # the frame's candidates
    nudges: Floats

    @classmethod
    def on(cls, weights: Sparse, shrink: Callable[[Floats], Floats], seed: int) -> "Auto":
        smoother, coarser = parallel.call_all(lambda: Smoother.on(weights), lambda: list(coarsenings(weights, seed)))
        return cls(smoother, coarser, shrink, nudges(weights.shape[0], seed))

    def __call__(self, signals: Floats, sigma: Floats, revise: bool) -> tuple[Floats, Floats, Floats]:
        """The estimate of `signals` (n, s), its degrees of freedom, and σ, which it may `revise` by the residuals."""
        runs = (signals / sigma).T.astype(np.float32, order="C")[:, None] + self.nudges
        shrunk = self.shrink(runs)
        change, freedom, variance = (
            np.empty(signals.shape[::-1], np.float32),
            np.empty(len(sigma)),
            np.empty(len(sigma)),
        )
        for part in parallel.slices(len(sigma), AT_ONCE // self.nudges.size):
            mixture = self._mix(runs[part], shrunk[:, part], revise)
            change[part], freedom[part], variance[part] = (
                mixture.best_residual()[:, 0],
                mixture.freedom(),
                mixture.variance,
            )
        return signals + sigma * change.T, freedom, sigma * np.sqrt(variance)

    def _mix(self, runs: Floats, shrunk: Floats, revise: bool) -> Mixture:
        mixture = Mixture(runs, self.nudges)
        mixture.add(*shrunk)
        pilot = None
        for contrast in parallel.tracked((np.inf, *CONTRASTS), 1 + len(CONTRASTS), "Denoising"):
            smoothed = self.smoother.low_pass(runs, pilot, contrast)
            mixture.add(*smoothed)
            mixture.add(*self._sharpened(runs, mixture.best(), smoothed))
            pilot = mixture.best()
            if revise and contrast in CONTRASTS[1:]:
                mixture.variance = _residual_variance(runs, pilot, mixture.freedom())
        for level in self.coarser:
            mixture.add(*level.smooth(mixture.best(), COARSE_CONTRAST))
        if self.coarser:  # the cells' means are smooth now, but not yet their borders
            pilot = mixture.best()
            mixture.add(*self.smoother.low_pass(pilot, pilot, COARSE_CONTRAST)[:3])
        return mixture

    def _sharpened(self, runs: Floats, pilot: Floats, smoothed: Floats) -> list[Floats]:
        """Two ways to undo the pilot's blur: by the values next door, and by the values that are common anywhere."""
        candidates = [self.smoother.reassign(runs, self.smoother.reassign(runs, pilot))]
        if self.smoother.size >= HISTOGRAM_FROM:
            candidates += [_snapped(stack, pilot) for stack in smoothed[:SNAPPED_WIDTHS]]
        return candidates


def _snapped(smoothed: Floats, pilot: Floats) -> Floats:
    spreads = np.clip(_noise_left(smoothed), 0.05, 1)
    snapped = np.empty_like(smoothed)

    def snap(run: tuple[int, ...]) -> None:
        snapped[run] = snap_to_levels(smoothed[run], spreads[run[0]], pilot[run])

    parallel.map_all(snap, list(np.ndindex(pilot.shape[:2])))
    return snapped


def _noise_left(stack: Floats) -> Floats:
    """The share of the noise's standard deviation that reaches each signal's estimate."""
    return np.asarray(np.sqrt(np.mean((stack[:, 1:] - stack[:, :1]) ** 2, axis=(1, 2))) / NUDGE)


def _residual_variance(runs: Floats, pilot: Floats, freedom: Floats) -> Floats:
    """σ² from what the pilot leaves over, as far as the pilot is simple enough to leave little else."""
    n = runs.shape[2]
    left = _noise_left(runs - pilot) ** 2
    variance = np.mean((runs[:, 0] - pilot[:, 0]) ** 2, axis=1) / np.maximum(left, 1e-3)
    trust = np.clip(2 - freedom / (0.08 * n), 0, 1)
    return np.asarray(1 + trust * (variance - 1))
