"""The default's list of candidates. They are mixed by SURE, and each mix is the pilot that guides the next ones.

Thresholding blurs a jump because atoms straddle it. Filters on a graph whose edges across the jump are weak do not.
Everything here is in units of σ. Constants were fitted on made-up signals with jumps, waves and bumps.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tightframe_cli.arrays import Floats
from tightframe_cli.denoising.adaptive.candidates.kriging import EXACT_UP_TO
from tightframe_cli.denoising.adaptive.candidates.levels import snap_to_levels
from tightframe_cli.denoising.adaptive.candidates.peaks import garrote, has_peaks, spill
from tightframe_cli.denoising.adaptive.mixing import NUDGE, Mixture, chance, probe_count
from tightframe_cli.denoising.adaptive.toolkit import Toolkit
from tightframe_cli.execution import parallel

SNAPPED_WIDTHS = 2  # the narrowest low-pass filters are also snapped to levels
HISTOGRAM_FROM = 200  # vertices
SIMPLE = 0.05  # degrees of freedom per vertex, up to which an estimate leaves nothing but noise
STRETCH = 1.1
AT_ONCE = 2**16  # values in a stack of runs that fits the cache


@dataclass(frozen=True)
class Task:
    """What the steps know beside the mixture."""

    tools: Toolkit
    revise: bool  # whether σ is only an estimate
    excess: Floats | None  # (signals, n) taken out of the outliers; None if peaks are not wanted


@dataclass(frozen=True)
class Fit:
    change: Floats  # (signals, n) the estimate less the input
    responses: Floats  # (signals, probes, n) the estimate's derivative along each probe
    freedom: Floats  # (signals,)
    variance: Floats  # (signals,) σ², as revised


def low_pass(task: Task, mixture: Mixture, contrast: float) -> Mixture:
    """Filters of four widths, with the edges weakened where the pilot steps by `contrast`."""
    pilot = mixture.best if np.isfinite(contrast) else None
    return mixture.add(*task.tools.smoother.low_pass(mixture.runs, pilot, contrast))


def sharpen(task: Task, mixture: Mixture) -> Mixture:
    """Undo the blur of the last filters: by the values next door, and by the values that are common anywhere."""
    smoother, runs, pilot = task.tools.smoother, mixture.runs, mixture.best
    candidates = [smoother.reassign(runs, smoother.reassign(runs, pilot))]
    if smoother.size >= HISTOGRAM_FROM:
        candidates += [_snapped(stack, pilot, len(mixture.signs)) for stack in mixture.latest[:SNAPPED_WIDTHS]]
    return mixture.add(*candidates)


def separate_trend(task: Task, mixture: Mixture, contrast: float) -> Mixture:
    """Filter the signal without its smooth trend, and then krige it without the steps that this leaves."""
    tools, runs = task.tools, mixture.runs
    if not (tools.kriging and tools.trend):
        return mixture
    trend = tools.trend(mixture.best)
    steps = tools.smoother.low_pass(runs - trend, mixture.best - trend, contrast)
    return mixture.add(*steps[1:] + trend, steps[-1] + tools.kriging(runs - steps[-1], mixture.variance))


def keep_peaks(task: Task, mixture: Mixture) -> Mixture:
    """Put single large residuals back: on the pilot, and on the widest filter of the signal without them."""
    runs, whitening = mixture.runs, np.float32(1) if mixture.whitening is None else mixture.whitening
    wanted = has_peaks(mixture.change[:, 0] * whitening) | (mixture.freedom > SIMPLE / 2 * runs.shape[2])
    if task.excess is None or not wanted.any():
        return mixture

    def peaks(ground: Floats) -> Floats:
        return np.asarray(garrote((runs - ground) * whitening) / whitening)

    ground = task.tools.smoother.low_pass(runs)[-1]
    ground = task.tools.smoother.low_pass(runs - peaks(ground)[0])[-1]
    ground += spill(task.tools.weights, runs - ground, task.excess)
    return mixture.add(*ground + peaks(ground), *mixture.best + peaks(mixture.best), where=wanted)


def revise_noise(task: Task, mixture: Mixture) -> Mixture:
    """Measure σ² by what a simple estimate leaves over, or on few points by kriging, if that fits the signal.

    The first estimate of σ errs upward, so these may exceed it by no more than chance.
    """
    kriging, n = task.tools.kriging, mixture.runs.shape[2]
    simplicity = np.clip(2 - mixture.freedom / (SIMPLE * n), 0, 1)
    variance, caution = mixture.variance, mixture.caution * simplicity
    if not task.revise:
        return mixture.with_noise(variance, caution)
    variance = variance + simplicity * (np.minimum(mixture.residual_variance, 1 + chance(n)) - variance)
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
    return mixture.add(*task.tools.smoother.low_pass(mixture.best, mixture.best, contrast))


def stretch(task: Task, mixture: Mixture) -> Mixture:
    """Every candidate shrinks towards the mean, which no mix of them alone could undo."""
    return mixture.add(np.float32(STRETCH) * mixture.best)


STEPS: tuple[Callable[[Task, Mixture], Mixture], ...] = (
    partial(low_pass, contrast=np.inf),
    sharpen,
    partial(low_pass, contrast=1.5),
    sharpen,
    partial(low_pass, contrast=0.7),
    sharpen,
    partial(low_pass, contrast=0.35),
    sharpen,
    partial(separate_trend, contrast=0.7),
    keep_peaks,
    revise_noise,
    partial(widen, contrast=0.35),
    stretch,
)


def run_recipe(task: Task, signals: Floats) -> Fit:
    """Denoise centred `signals` (s, n), whose noise has the variance 1/`task.tools.precision`, or 1."""
    tools, (count, n) = task.tools, signals.shape
    nudges = NUDGE * np.vstack([0 * tools.signs[0], tools.signs])
    runs = signals.astype(np.float32, order="C")[:, None] + (
        nudges if tools.whitening is None else nudges / tools.whitening
    )
    # These need no pilot, so all signals share their sparse products.
    kriged = [tools.kriging(runs, np.ones(count))] if tools.kriging else []
    unguided = [*tools.shrinkage(runs), *tools.diffusion(runs)]

    parts = parallel.slices(count, AT_ONCE // nudges.size)
    tiled = {size: tools.tiled(size * nudges.size) for size in {part.stop - part.start for part in parts}}
    change, (freedom, variance) = np.empty_like(runs), np.empty((2, count))
    for part in parts:
        mixture = Mixture.of(runs[part], tools.signs[: probe_count(n)], tools.whitening)
        for stack in kriged:
            mixture = mixture.add(stack[part], favoured=True)
        mixture = mixture.add(*(stack[part] for stack in unguided))
        excess = None if task.excess is None else task.excess[part]
        these = replace(task, tools=tiled[part.stop - part.start], excess=excess)
        for step in parallel.tracked(STEPS, len(STEPS), "Denoising"):
            mixture = step(these, mixture)
        change[part], freedom[part], variance[part] = mixture.change, mixture.freedom, mixture.variance
    return Fit(
        change[:, 0],
        (nudges[1:] / (1 if tools.whitening is None else tools.whitening) + change[:, 1:] - change[:, :1]) / NUDGE,
        freedom,
        variance,
    )


def _snapped(smoothed: Floats, pilot: Floats, probes: int) -> Floats:
    noise_left = np.sqrt(np.mean((smoothed[:, 1 : 1 + probes] - smoothed[:, :1]) ** 2, axis=(1, 2))) / NUDGE
    spreads, snapped = np.clip(noise_left, 0.05, 1), np.empty_like(smoothed)

    def snap(run: tuple[int, ...]) -> None:
        snapped[run] = snap_to_levels(smoothed[run], spreads[run[0]], pilot[run])

    parallel.map_all(snap, list(np.ndindex(pilot.shape[:2])))
    return snapped
