"""One column's readings with a noise level each, and the estimate that the recipe makes of them."""

from dataclasses import dataclass, replace

import numpy as np

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.denoising.adaptive.recipe import run_recipe
from tightframe_cli.denoising.adaptive.steps import Task
from tightframe_cli.denoising.adaptive.toolkit import Toolkit
from tightframe_cli.denoising.centring import component_means
from tightframe_cli.denoising.noise.outliers import Outliers, are_many
from tightframe_cli.denoising.noise.profile import NoiseKind

NEGLIGIBLE = 1e-12  # a σ below this share of the signal's size is float64 rounding
LEVELS = 1e-3, 1e2  # the range of noise levels, over the typical one, that float32 filters can weigh
OUTLIER_LEVEL = 10.0  # an outlier's stand-in counts as so many times as noisy as the reading would have been


@dataclass(frozen=True)
class Column:
    values: Floats  # (n,)
    weights: Floats  # as given: the estimate keeps each component's mean under these
    kind: NoiseKind
    levels: Floats  # σ of each reading
    estimated: bool  # whether the residuals may revise them, by a common factor
    outliers: Outliers
    lone: Outliers  # these and the lesser ones
    peaks: bool  # whether single large values may be signal


@dataclass(frozen=True)
class Estimate:
    clean: Floats  # (n,) with the outliers replaced
    levels: Floats  # as revised
    responses: Floats  # (probes, n) the derivative of `clean` along each probe: its signs times `levels`
    freedom: float
    signs: Floats  # (probes, n)
    doubt: float = 0.0  # the share of the way back to the readings, since their noise could not be told

    @property
    def leverage(self) -> float:
        """The degrees of freedom per reading, with each reading counted by its noise variance."""
        share = self.freedom / len(self.levels)
        if self.levels.min() == self.levels.max():
            return share
        variances = (self.levels / self.levels.max()) ** 2
        leverages = np.mean(self.signs * self.responses, axis=0) / np.maximum(self.levels, 1e-300)
        return share + float(np.mean((variances / variances.mean() - 1) * leverages))


def estimate_all(tools: Toolkit, components: Indices, columns: list[Column]) -> list[Estimate]:
    """Columns whose noise levels are in the same proportions are denoised together."""
    signals = [column.outliers.replaced(column.values) for column in columns]
    centred = [signal - component_means(signal[:, None], components)[:, 0] for signal in signals]
    found = {}
    groups: dict[tuple[bytes, bool, bool], list[int]] = {}
    units, shapes = np.zeros(len(columns)), {}
    for number, column in enumerate(columns):
        size = abs(centred[number]).max()
        if not size or column.levels.max() <= NEGLIGIBLE * size:
            levels = column.levels * (not column.estimated)
            found[number] = Estimate(signals[number], levels, tools.signs * levels, len(levels), tools.signs)
            continue
        units[number], shape = _relative_levels(column, size)
        shapes[key := b"" if shape is None else shape.tobytes()] = shape
        groups.setdefault((key, column.estimated, column.peaks), []).append(number)

    for (key, estimated, peaks), group in groups.items():
        shape, unit = shapes[key], units[group, None]
        standing_in = columns[group[0]].outliers.vertices
        task = Task(tools if shape is None else tools.weighted(shape**-2, standing_in), estimated)
        if peaks:
            excess = np.array([columns[number].values - signals[number] for number in group])
            peaked = np.array([are_many(columns[number].lone, len(components)) for number in group])
            task = replace(task, excess=np.clip(excess, -1e30 * unit, 1e30 * unit) / unit, peaked=peaked)
        fit = run_recipe(task, np.array([centred[number] for number in group]) / unit)
        for row, number in enumerate(group):
            column, factor = columns[number], float(np.sqrt(fit.variance[row]))
            used = units[number] * (1 if shape is None else shape)
            trust = np.minimum(column.levels / used, 1)  # below 1 where a reading is more exact than it was weighed
            change = units[number] * fit.change[row].astype(float)
            change *= np.where(signals[number] == column.values, trust, 1)
            change -= _mean_shift(change, column, components)
            responses = factor * units[number] * fit.responses[row] * trust
            freedom = max(fit.freedom[row], 0)
            found[number] = Estimate(signals[number] + change, factor * column.levels, responses, freedom, tools.signs)
    return [found[number] for number in range(len(columns))]


def _relative_levels(column: Column, size: float) -> tuple[float, Floats | None]:
    """A typical noise level, and each reading's over that; None if all are the same."""
    levels, outliers = column.levels, column.outliers.vertices
    if levels.min() == levels.max() and not len(outliers):
        return min(float(levels[0]), size / NEGLIGIBLE), None
    unit = max(float(np.median(levels)), levels.max() / LEVELS[1])
    shape = np.maximum(levels / unit, LEVELS[0])
    shape[outliers] *= OUTLIER_LEVEL
    return min(unit, size / NEGLIGIBLE), shape


def _mean_shift(change: Floats, column: Column, components: Indices) -> Floats:
    """The least correction, in units of each reading's noise, that undoes a change to the components' means."""
    weights = column.weights / column.weights.max()
    weights[column.outliers.vertices] *= OUTLIER_LEVEL**-2
    give = weights * (column.levels / column.levels.max()) ** 2
    moved, totals = np.bincount(components, weights * change), np.bincount(components, weights * give)
    return np.asarray(give * (moved / np.maximum(totals, 1e-300))[components])
