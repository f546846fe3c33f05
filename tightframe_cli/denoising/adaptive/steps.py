"""The steps of the default. Each makes candidates, from the runs and from the best mix so far, and adds them.

Everything here is in units of σ. Constants were fitted on made-up signals with jumps, waves and bumps.
"""

from dataclasses import dataclass, replace

import numpy as np

from tightframe_cli.arrays import Floats, Mask
from tightframe_cli.denoising.adaptive.candidates.kriging import EXACT_UP_TO
from tightframe_cli.denoising.adaptive.candidates.levels import snap_to_levels
from tightframe_cli.denoising.adaptive.candidates.peaks import garrote, has_peaks, spill
from tightframe_cli.denoising.adaptive.mixing import NUDGE, Mixture, chance
from tightframe_cli.denoising.adaptive.toolkit import Toolkit
from tightframe_cli.execution import parallel

SNAPPED_WIDTHS = 2  # the narrowest low-pass filters are also snapped to levels
HISTOGRAM_FROM = 200  # vertices
SIMPLE = 0.05  # degrees of freedom per vertex, up to which an estimate leaves nothing but noise
DETAILED = 0.02  # and from which it has details that the frame may render better
GAUGE_ERROR = 0.11  # a robust σ² errs twice as much as the noise's own energy varies; this is the most allowed for it
STRETCH = 1.1


@dataclass(frozen=True)
class Task:
    """What the steps know beside the mixture."""

    tools: Toolkit
    revise: bool  # whether σ is only an estimate
    excess: Floats | None = None  # (signals, n) taken out of the outliers; None if large values are no signal
    peaked: Mask | None = None  # (signals,) with that: whether lone values are more than noise would make

    def of_signals(self, part: slice) -> "Task":
        if self.excess is None or self.peaked is None:
            return self
        return replace(self, excess=self.excess[part], peaked=self.peaked[part])


def shrink_details(task: Task, mixture: Mixture) -> Mixture:
    """The frame's candidates, for the signals that the filters could not make simple."""
    if not (detailed := mixture.freedom > DETAILED * mixture.runs.shape[2]).any():
        return mixture
    return mixture.add(*task.tools.shrinkage()(mixture.runs), where=detailed)


def spare_the_precise(task: Task, mixture: Mixture) -> Mixture:
    """Under uneven noise: the weighted filters, and the narrow ones for only those readings that are noisier than τ.

    The latter is the Wiener filter for details of size τ. Without it, the mix must treat all readings alike.
    """
    if mixture.whitening is None:
        return mixture
    runs, precision = mixture.runs, mixture.whitening**2
    smoothed = task.tools.smoother.low_pass(runs)
    least, most = np.quantile(precision, [0.05, 0.95])
    cuts = np.geomspace(least, most, 5, dtype=np.float32)[1:-1] if most > 4 * least else ()  # 1/τ²
    spared = (wide + (runs - wide) * (precision / (precision + cut)) for cut in cuts for wide in smoothed[:2])
    return mixture.add(*smoothed, *spared)


def low_pass(task: Task, mixture: Mixture, contrast: float) -> Mixture:
    """Filters of four widths, with the edges weakened where the pilot steps by `contrast`."""
    return mixture.add(*task.tools.smoother.low_pass(mixture.runs, mixture.best, contrast))


def low_pass_on_trend(task: Task, mixture: Mixture, contrast: float) -> Mixture:
    """Filter the signal without its smooth trend, and then krige it without the steps that this leaves."""
    tools, runs = task.tools, mixture.runs
    if not (tools.kriging and tools.trend):
        return low_pass(task, mixture, contrast)
    trend = tools.trend(mixture.best)
    steps = tools.smoother.low_pass(runs - trend, mixture.best - trend, contrast)
    return mixture.add(*steps + trend, steps[-1] + tools.kriging(runs - steps[-1], mixture.variance))


def sharpen(task: Task, mixture: Mixture) -> Mixture:
    """Undo the blur of the last filters: by the values next door, and by the values that are common anywhere."""
    smoother, runs, pilot = task.tools.smoother, mixture.runs, mixture.best
    candidates = [smoother.reassign(runs, smoother.reassign(runs, pilot))]
    if smoother.size >= HISTOGRAM_FROM:
        candidates += [_snapped(stack, pilot, len(mixture.signs)) for stack in mixture.latest[:SNAPPED_WIDTHS]]
    return mixture.add(*candidates)


def keep_peaks(task: Task, mixture: Mixture) -> Mixture:
    """Put single large residuals back: on the pilot, and on the widest filter of the signal without them."""
    if task.excess is None or task.peaked is None:
        return mixture
    runs, whitening = mixture.runs, np.float32(1) if mixture.whitening is None else mixture.whitening
    if not (peaked := task.peaked | has_peaks(mixture.change[:, 0] * whitening)).any():
        return mixture

    def peaks(ground: Floats) -> Floats:
        return np.asarray(garrote((runs - ground) * whitening) / whitening)

    ground = task.tools.smoother.low_pass(runs)[-1]
    ground = task.tools.smoother.low_pass(runs - peaks(ground)[0])[-1]
    ground += spill(task.tools.weights, runs - ground, task.excess)
    return mixture.add(*ground + peaks(ground), *mixture.best + peaks(mixture.best), where=peaked)


def revise_noise(task: Task, mixture: Mixture) -> Mixture:
    """Measure σ² by what a simple estimate leaves over, or on few points by kriging, if that fits the signal.

    The first estimate of σ mostly errs upward, so these may exceed it by no more than its chance error. Whether the
    estimate is simple is judged at that bound, since too low a σ makes any estimate look detailed.
    """
    kriging, n = task.tools.kriging, mixture.runs.shape[2]
    margin = max(chance(n), task.revise * min(2 * chance(n), GAUGE_ERROR))
    cautious = mixture.with_noise(mixture.variance, np.full(len(mixture.variance), margin))
    simplicity = np.clip(2 - cautious.freedom / (SIMPLE * n), 0, 1)
    variance, caution = mixture.variance, mixture.caution * simplicity
    if not task.revise:
        return mixture.with_noise(variance, caution)
    variance = variance + simplicity * (np.minimum(cautious.residual_variance, 1 + margin) - variance)
    if not kriging or n > EXACT_UP_TO:
        return mixture.with_noise(variance, caution)
    credit = np.minimum(1, 2 * mixture.favoured_weight)
    variance += credit * (np.minimum(kriging.nugget(mixture.runs[:, 0]), 1) - variance)
    return mixture.with_noise(variance, caution).add(kriging(mixture.runs, variance), favoured=True)


def widen(task: Task, mixture: Mixture, contrast: float) -> Mixture:
    """On a large graph, smooth the means of ever larger cells, and then the steps between the cells."""
    if not task.tools.coarser:
        return mixture
    for level in task.tools.coarser:
        mixture = mixture.add(*level.smooth(mixture.best, contrast))
    return mixture.add(*task.tools.smoother.blur(mixture.best, contrast))


def stretch(task: Task, mixture: Mixture) -> Mixture:
    """Every candidate shrinks towards the mean, which no mix of them alone could undo."""
    return mixture.add(np.float32(STRETCH) * mixture.best)


def _snapped(smoothed: Floats, pilot: Floats, probes: int) -> Floats:
    noise_left = np.sqrt(np.mean((smoothed[:, 1 : 1 + probes] - smoothed[:, :1]) ** 2, axis=(1, 2))) / NUDGE
    spreads, snapped = np.clip(noise_left, 0.05, 1), np.empty_like(smoothed)

    def snap(run: tuple[int, ...]) -> None:
        snapped[run] = snap_to_levels(smoothed[run], spreads[run[0]], pilot[run])

    parallel.map_all(snap, list(np.ndindex(pilot.shape[:2])))
    return snapped
