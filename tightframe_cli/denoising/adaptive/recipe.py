"""The default denoiser: candidates mixed by SURE, each mix being the pilot that guides the next candidates.

Thresholding blurs a jump because atoms straddle it. Filters on a graph whose edges across the jump are weak do not.
Everything here is in units of σ.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tightframe_cli.arrays import Floats, Sparse
from tightframe_cli.denoising.adaptive.candidates.coarse import Coarsening, coarsenings
from tightframe_cli.denoising.adaptive.candidates.kriging import EXACT_UP_TO, Kriging
from tightframe_cli.denoising.adaptive.candidates.levels import snap_to_levels
from tightframe_cli.denoising.adaptive.candidates.trend import Trend
from tightframe_cli.denoising.adaptive.mixing import NUDGE, Mixture, nudges
from tightframe_cli.denoising.adaptive.smoother import Smoother
from tightframe_cli.execution import parallel

CONTRASTS = (np.inf, 1.5, 0.7, 0.35)  # for each round, the step in the pilot that weakens an edge
SNAPPED_WIDTHS = 2  # the narrowest low-pass filters are also snapped to levels
HISTOGRAM_FROM = 200  # vertices
SIMPLE = 0.05  # degrees of freedom per vertex, up to which an estimate leaves nothing but noise
STRETCH = 1.1  # every candidate shrinks towards the mean, which no mix of them alone could undo
AT_ONCE = 2**16  # values in a stack of runs


@dataclass(frozen=True, eq=False)
class Auto:
    shrink: Callable[[Floats], Floats]  # the frame's candidates
    smoother: Smoother
    coarser: list[Coarsening]
    kriging: Kriging | None
    trend: Trend | None
    nudges: Floats

    @classmethod
    def on(cls, weights: Sparse, coordinates: Floats | None, shrink: Callable[[Floats], Floats], seed: int) -> "Auto":
        kriging, smoother, coarser = parallel.call_all(
            lambda: Kriging.on(coordinates), lambda: Smoother.on(weights), lambda: list(coarsenings(weights, seed))
        )
        trend = kriging and Trend.of(kriging.modes[-1], smoother)
        return cls(shrink, smoother, coarser, kriging, trend, nudges(weights.shape[0], seed))

    def __call__(self, signals: Floats, sigma: Floats, revise: bool) -> tuple[Floats, Floats, Floats]:
        """The estimate of `signals` (n, s), its degrees of freedom, and σ, which it may `revise` by the residuals."""
        runs = (signals / sigma).T.astype(np.float32, order="C")[:, None] + self.nudges
        shrunk = self.shrink(runs)
        change = np.empty(signals.shape[::-1], np.float32)
        freedom, variance = np.empty((2, len(sigma)))
        for part in parallel.slices(len(sigma), AT_ONCE // self.nudges.size):
            mixture = self._mix(runs[part], shrunk[:, part], revise)
            change[part] = mixture.best_residual()[:, 0]
            freedom[part], variance[part] = mixture.freedom(), mixture.variance
        return signals + sigma * change.T, freedom, sigma * np.sqrt(variance)

    def _mix(self, runs: Floats, shrunk: Floats, revise: bool) -> Mixture:
        mixture = Mixture(runs, self.nudges)
        if self.kriging:
            mixture.add(self.kriging(runs, mixture.variance), favoured=True)
        mixture.add(*shrunk)

        pilot = None
        for contrast in parallel.tracked(CONTRASTS, len(CONTRASTS), "Denoising"):
            smoothed = self.smoother.low_pass(runs, pilot, contrast)
            mixture.add(*smoothed)
            mixture.add(*self._sharpened(runs, mixture.best(), smoothed))
            pilot = mixture.best()
        assert pilot is not None
        self._separate_trend(mixture, pilot)

        simplicity = np.clip(2 - mixture.freedom() / (SIMPLE * self.smoother.size), 0, 1)
        if revise:
            self._revise_noise(mixture, simplicity)
        mixture.caution *= simplicity
        self._widen(mixture)
        mixture.add(np.float32(STRETCH) * mixture.best())
        return mixture

    def _sharpened(self, runs: Floats, pilot: Floats, smoothed: Floats) -> list[Floats]:
        """Two ways to undo the pilot's blur: by the values next door, and by the values that are common anywhere."""
        candidates = [self.smoother.reassign(runs, self.smoother.reassign(runs, pilot))]
        if self.smoother.size >= HISTOGRAM_FROM:
            candidates += [_snapped(stack, pilot) for stack in smoothed[:SNAPPED_WIDTHS]]
        return candidates

    def _separate_trend(self, mixture: Mixture, pilot: Floats) -> None:
        """Filter the signal without its smooth trend, and then krige it without the steps that this leaves."""
        if self.kriging and self.trend:
            trend = self.trend(pilot)
            steps = self.smoother.low_pass(mixture.runs - trend, pilot - trend, CONTRASTS[2])
            mixture.add(*steps[1:] + trend, steps[-1] + self.kriging(mixture.runs - steps[-1], mixture.variance))

    def _revise_noise(self, mixture: Mixture, simplicity: Floats) -> None:
        """Measure σ² by what a simple estimate leaves over, or on few points by kriging, if that fits the signal.

        The first estimate of σ errs upward, so these may exceed it by no more than chance.
        """
        left_over = np.minimum(mixture.residual_variance(), 1 + mixture.chance)
        mixture.variance += simplicity * (left_over - 1)
        if self.kriging and self.smoother.size <= EXACT_UP_TO:
            credit = np.minimum(1, 2 * mixture.favoured_weight())
            mixture.variance += credit * (np.minimum(self.kriging.nugget(mixture.runs[:, 0]), 1) - mixture.variance)
            mixture.add(self.kriging(mixture.runs, mixture.variance), favoured=True)

    def _widen(self, mixture: Mixture) -> None:
        """On a large graph, smooth the means of ever larger cells, and then the steps between the cells."""
        for level in self.coarser:
            mixture.add(*level.smooth(mixture.best(), CONTRASTS[-1]))
        if self.coarser:
            pilot = mixture.best()
            mixture.add(*self.smoother.low_pass(pilot, pilot, CONTRASTS[-1]))


def _snapped(smoothed: Floats, pilot: Floats) -> Floats:
    noise_left = np.sqrt(np.mean((smoothed[:, 1:] - smoothed[:, :1]) ** 2, axis=(1, 2))) / NUDGE
    spreads, snapped = np.clip(noise_left, 0.05, 1), np.empty_like(smoothed)

    def snap(run: tuple[int, ...]) -> None:
        snapped[run] = snap_to_levels(smoothed[run], spreads[run[0]], pilot[run])

    parallel.map_all(snap, list(np.ndindex(pilot.shape[:2])))
    return snapped
