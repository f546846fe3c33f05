"""The default's list of candidates. They are mixed by SURE, and each mix is the pilot that guides the next ones.

Thresholding blurs a jump because atoms straddle it. Filters on a graph whose edges across the jump are weak do not.
The lists were fitted by leaving out each step in turn, on made-up signals of 500 to 20,000 points.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tightframe_cli.arrays import Floats
from tightframe_cli.denoising.adaptive import steps
from tightframe_cli.denoising.adaptive.mixing import NUDGE, Mixture, probe_count
from tightframe_cli.denoising.adaptive.steps import Task
from tightframe_cli.execution import parallel

Step = Callable[[Task, Mixture], Mixture]

SMALL_UP_TO = 2**13  # vertices
AT_ONCE = 2**16  # values in a stack of runs that fits the cache
SMOOTH = 0.85  # kriging's weight in the mix, from which a signal has no jumps to sharpen


def unless_smooth(step: Step) -> Step:
    """For a mixture of one signal."""
    return lambda task, mixture: mixture if mixture.favoured_weight[0] > SMOOTH else step(task, mixture)


# Both lists follow the candidates that need no pilot: kriging, diffusion and, on a small graph, the frame.
ON_SMALL_GRAPHS: tuple[Step, ...] = (
    steps.spare_the_precise,
    partial(steps.low_pass, contrast=1.5),
    steps.sharpen,
    partial(steps.low_pass, contrast=0.7),
    steps.sharpen,
    partial(steps.low_pass, contrast=0.35),
    steps.sharpen,
    partial(steps.low_pass_on_trend, contrast=0.7),
    steps.keep_peaks,
    steps.revise_noise,
    partial(steps.widen, contrast=0.35),
    steps.stretch,
)
ON_LARGE_GRAPHS: tuple[Step, ...] = (
    steps.spare_the_precise,
    partial(steps.low_pass, contrast=1.2),
    unless_smooth(steps.sharpen),
    unless_smooth(partial(steps.low_pass_on_trend, contrast=0.5)),
    unless_smooth(steps.sharpen),
    steps.shrink_details,
    steps.keep_peaks,
    steps.revise_noise,
    partial(steps.widen, contrast=0.35),
    steps.stretch,
)


@dataclass(frozen=True)
class Fit:
    change: Floats  # (signals, n) the estimate less the input
    responses: Floats  # (signals, probes, n) the estimate's derivative along each probe
    freedom: Floats  # (signals,)
    variance: Floats  # (signals,) σ², as revised


def run_recipe(task: Task, signals: Floats) -> Fit:
    """Denoise centred `signals` (s, n), whose noise level is 1/`task.tools.whitening`, or 1."""
    tools, (count, n) = task.tools, signals.shape
    probes = tools.signs if tools.whitening is None else tools.signs / tools.whitening
    runs = signals.astype(np.float32, order="C")[:, None] + NUDGE * np.vstack([0 * probes[0], probes])
    recipe = ON_SMALL_GRAPHS if n <= SMALL_UP_TO else ON_LARGE_GRAPHS

    # Without a pilot all signals share their matrix products.
    kriged = [tools.kriging(runs, np.ones(count))] if tools.kriging else []
    unguided = [*tools.diffusion(runs[:, 0], NUDGE * probes), *(tools.shrinkage()(runs) if n <= SMALL_UP_TO else ())]

    parts = parallel.slices(count, AT_ONCE // runs[0].size if n <= SMALL_UP_TO else 1)
    tiled = {size: tools.tiled(size * runs[0].size) for size in {part.stop - part.start for part in parts}}
    change, (freedom, variance) = np.empty_like(runs), np.empty((2, count))
    for part in parts:
        mixture = Mixture.of(runs[part], tools.signs[: probe_count(n)], tools.whitening)
        for stack in kriged:
            mixture = mixture.add(stack[part], favoured=True)
        mixture = mixture.add(*(stack[part] for stack in unguided))
        these = replace(task.of_signals(part), tools=tiled[part.stop - part.start])
        for step in parallel.tracked(recipe, len(recipe), "Denoising"):
            mixture = step(these, mixture)
        change[part], freedom[part], variance[part] = mixture.change, mixture.freedom, mixture.variance
    return Fit(change[:, 0], probes + (change[:, 1:] - change[:, :1]) / NUDGE, freedom, variance)
