"""`validate`: hide readings, predict them as `denoise` would, and score that beside simple baselines."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tightframe_cli.api.arguments import take_options
from tightframe_cli.api.calls import library_call
from tightframe_cli.api.defaults import with_defaults
from tightframe_cli.api.denoise import denoising_arguments
from tightframe_cli.api.job import Values
from tightframe_cli.api.preparation import prepare_job
from tightframe_cli.api.side_inputs import SideInputs
from tightframe_cli.api.stages import Builder
from tightframe_cli.arrays import Floats, Indices, Mask
from tightframe_cli.denoising.joint.order import are_times
from tightframe_cli.denoising.method import Denoised
from tightframe_cli.denoising.observations import NoiseModel, Observations, Signals
from tightframe_cli.errors import InputError
from tightframe_cli.evaluation import folds, naive
from tightframe_cli.execution import parallel
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.geometry import Stage
from tightframe_cli.graphs.graph import Graph
from tightframe_cli.options import EstimatorOptions, Method, ValidationOptions, flag

FOLDS = 10
ENOUGH = 10_000  # hidden readings; they give a mean squared error to a few percent, so further folds are skipped
FEWEST_READINGS = 4
BYTES_PER_VALUE = 100  # the table, its result with intervals, and the baselines


@dataclass(frozen=True)
class Validation:
    """The scores, and the hidden readings that they rest on. Each array has an entry per hidden reading."""

    scheme: str  # "random", "regions" or "outages"
    folds: int
    folds_run: int
    period: float | None  # of angles, whose errors are taken the short way round
    rows: Indices  # of the values
    columns: Indices
    readings: Floats
    predicted: Floats
    lower: Floats  # NaN for a method without intervals
    upper: Floats
    simple: dict[str, Floats]  # each baseline's predictions
    unpredicted: int = 0  # hidden readings that nothing could reach, and that no score includes

    @property
    def mse(self) -> float:
        return self.scores(self.predicted)["mse"]

    @property
    def mae(self) -> float:
        return self.scores(self.predicted)["mae"]

    @property
    def coverage(self) -> float:
        """The share of the hidden readings inside their 95% interval."""
        above, width = self.readings - self.lower, self.upper - self.lower
        if self.period:
            above, width = above % self.period, np.where(width < 0, width + self.period, width)
        return float(np.mean((above >= 0) & (above <= width))) if np.isfinite(width).any() else np.nan

    @property
    def baselines(self) -> dict[str, dict[str, float]]:
        return {name: self.scores(predicted) for name, predicted in self.simple.items()}

    def scores(self, predicted: Floats) -> dict[str, float]:
        misses = predicted - self.readings
        if self.period:
            misses = (misses + self.period / 2) % self.period - self.period / 2
        return {"mse": float(np.mean(misses**2)), "mae": float(np.mean(abs(misses)))}

    def only(self, which: Mask) -> "Validation":
        """The same for some of the hidden readings, such as `found.only(found.columns == 2)`."""
        arrays: dict[str, Any] = {name: a[which] for name, a in vars(self).items() if isinstance(a, np.ndarray)}
        return replace(self, **arrays, simple={name: predicted[which] for name, predicted in self.simple.items()})


@library_call
def validate(geometry: Any, values: Any, **options: Any) -> Validation:
    """Cross-validate `denoise` with these options. `blocks=True` hides regions, or outages in a series.

    `folds` sets the number of folds, and has all of them run. Hidden readings take no part in any fit.
    """
    plan = take_options(ValidationOptions, options)
    return cross_validate(*denoising_arguments(geometry, values, options)[1], plan)


def cross_validate(
    builder: Builder, values: Values, asked: EstimatorOptions, side: SideInputs, plan: ValidationOptions
) -> Validation:
    asked, builder = _predicting(asked, builder, side), replace(builder, cached=_remembering())
    require_memory(float(BYTES_PER_VALUE * values.rows * values.count), "validate", "select fewer columns")
    graph = builder.graph().graph.content
    rows, table = values.positions[graph.order], values.read(slice(0, values.count))
    by_vertex = table[rows]
    if (observed := ~np.isnan(by_vertex)).sum() < FEWEST_READINGS:
        raise InputError(f"{values.source} has {observed.sum()} reading(s), which is too few to hide some")
    signals = Signals(
        values.count, lambda block: Observations.of(by_vertex[:, block], NoiseModel()), times=values.times
    )
    times = None
    if values.count > 1 and are_times(signals):
        times = np.arange(float(values.count)) if values.times is None else values.times

    count = min(plan.folds or FOLDS, int(observed.sum()))
    scheme = "random" if not plan.blocks else "regions" if times is None or asked.separate else "outages"
    split = {"random": folds.scattered, "regions": folds.regions, "outages": folds.outages}[scheme]
    fold_of = split(graph, observed, count, np.random.default_rng([builder.seed, 16]))
    sizes = np.bincount(fold_of[observed])
    needed = np.flatnonzero(sizes)
    if not plan.folds and scheme != "regions":  # regions differ too much from each other to skip any
        needed = needed[: np.searchsorted(sizes[needed].cumsum(), ENOUGH) + 1]

    parts, period = [], asked.period
    for fold in parallel.tracked(needed, len(needed), "Folds"):
        hidden = observed & (fold_of == fold)
        shown = table.copy()
        shown[rows] = np.where(hidden, np.nan, by_vertex)
        depth = None if values.depth is None else values.depth - np.nansum(table, axis=1) + np.nansum(shown, axis=1)
        found = _denoised(builder, replace(values, sparse=None, depth=depth), shown, asked, side)
        period = period or _period(found)
        bounds = (np.full(table.shape, np.nan) if a is None else a for a in (found.estimate, found.lower, found.upper))
        exposure = np.ones(graph.size) if side.exposure is None else side.exposure[graph.order]
        if side.exposure is None and found.rate is not None:  # the model found a depth, so the baselines get one too
            exposure = naive.depths(shown[rows]) if depth is None else depth[rows]
        simple = _baselines(shown[rows], hidden, graph, times, exposure[:, None], period)
        vertices, columns = np.nonzero(hidden)
        parts.append(
            [rows[vertices], columns, by_vertex[hidden], *(a[rows[vertices], columns] for a in bounds)]
            + [predicted[hidden] for predicted in simple.values()]
        )
    at_rows, columns, readings, predicted, lower, upper, *others = map(np.concatenate, zip(*parts, strict=True))
    if not (reached := np.isfinite(predicted)).any():
        raise InputError(
            "no hidden reading could be predicted, since none has another reading in its column or component"
        )
    simple = dict(zip(simple, others, strict=True))
    whole = Validation(scheme, count, len(needed), period, at_rows, columns, readings, predicted, lower, upper, simple)
    return replace(whole.only(reached), unpredicted=int(np.sum(~reached)))


def _predicting(asked: EstimatorOptions, builder: Builder, side: SideInputs) -> EstimatorOptions:
    """The options of a run that predicts hidden readings, with intervals if its method has them."""
    for name in sorted(
        {"at", "at_covariates", "grid", "errors", "keep_coefficients"} & {*side.given(), *asked.given()}
    ):
        raise InputError(f"{flag(name)} has no effect on validate; leave it out")
    method = with_defaults(asked, builder, side.given()).method
    if method not in (Method.AUTO, Method.HAAR):
        raise InputError(f"--method {method} cannot fill gaps, and so cannot predict hidden readings; use auto or haar")
    return replace(asked, errors=method == Method.AUTO)


def _denoised(builder: Builder, values: Values, table: Floats, asked: EstimatorOptions, side: SideInputs) -> Denoised:
    """The result for `table` in place of the values."""
    job = prepare_job(builder, replace(values, read=lambda block: table[:, block]), asked, side)
    return Denoised.joined([block for _, block in job.results(range(values.count))])


def _period(found: Denoised) -> float | None:
    """The period, if the values were found to be angles."""
    if found.period is None or np.isnan(found.period).all():
        return None
    if (found.period != found.period[0]).any():
        raise InputError(
            "only some of the columns are angles, whose errors are measured differently; validate them apart"
        )
    return float(found.period[0])


def _baselines(
    shown: Floats, hidden: Mask, graph: Graph, times: Floats | None, exposure: Floats, period: float | None
) -> dict[str, Floats]:
    """The mean is each column's, or in a series each station's. With an exposure, they all predict rates."""
    rates = shown / np.where(exposure > 0, exposure, np.nan)
    mean = naive.by_mean(rates, exposure, 0 if times is None else 1, period)
    simple = {"mean": mean, "nearest": naive.by_nearest(rates, hidden, graph, mean)}
    if times is not None:
        simple["time"] = naive.by_time(rates, times, mean, period)
    return {name: exposure * predicted for name, predicted in simple.items()}


def _remembering() -> Callable[[str, str, Callable[[], Stage], Stage | None], Stage]:
    """A cache in memory, so that all folds share one graph and one frame."""
    stages: dict[str, Stage] = {}

    def cached(part: str, key: str, build: Callable[[], Stage], onto: Stage | None) -> Stage:
        if key not in stages:
            stages[key] = build()
        return stages[key]

    return cached
