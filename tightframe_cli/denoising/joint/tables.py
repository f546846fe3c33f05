"""Filling and denoising one table of times by stations, patch by patch."""

from dataclasses import dataclass

import numpy as np

from tightframe_cli.arrays import Floats, Indices, Mask
from tightframe_cli.denoising.joint.blending import Runs, best_changes, random_probes
from tightframe_cli.denoising.joint.calibration import DRAWS, calibration
from tightframe_cli.denoising.joint.completion import complete
from tightframe_cli.denoising.joint.fronts import Fronts, level_of_changes
from tightframe_cli.denoising.joint.noise_levels import known_levels, levels_off_zero
from tightframe_cli.denoising.joint.patches import ONE_PATCH, Layout, Patch
from tightframe_cli.denoising.method import Method
from tightframe_cli.execution import parallel

FEW_GAPS = 0.02  # a share of the entries, below which the gaps are left at their conditional mean
NEGLIGIBLE = 1e-9  # a noise level below this share of the signal's spread is rounding
SINGLE_PRECISION = 100.0  # the largest ratio of signal to noise at which float32 Gram matrices resolve the noise
THIN_BELOW = 64  # times
CALIBRATING = 8  # the most patches on which error bars are calibrated
WITH_BIAS = 1.2  # a shrinker's error over its variance, at the least; fitted on made-up tables of low rank
LEVERAGE_POOLED = 100  # the weight, in readings, of the table's mean leverage in that of a station


@dataclass(frozen=True, eq=False)
class Cleaned:
    """Each array is (times, stations)."""

    estimate: Floats
    noise: Floats  # the variance of a reading's noise
    error: Floats  # the estimate's mean squared error
    outliers: Mask


@dataclass(frozen=True, eq=False)
class Filtered:
    """A patch, or several side by side. Stations run along the last axis."""

    filled: Floats
    outliers: Mask
    variance: Floats  # of the fills, about new readings
    levels: Floats  # of the noise
    read: Mask  # the entries that are ordinary readings
    tables: Floats  # the runs, less the stations' means and in units of their levels
    changes: Floats  # what denoising adds to them


@dataclass(frozen=True, eq=False)
class TableCleaner:
    layout: Layout
    alone: Method | None  # the single-column method, which is used where there are several patches
    ceiling: float  # on a noise level that is measured
    zero: float  # the value of readings that have no noise, or NaN
    seed: int
    errors: bool

    def __call__(self, table: Floats, noise: Floats | None, stations: Indices) -> Cleaned:
        """Each of the `stations` has a reading in `table`. `noise` has the readings' variances, if they are known."""
        probes = random_probes(table.shape, np.random.default_rng([self.seed, 2]))
        by_mean = np.argsort(np.nanmean(table, axis=0), kind="stable")  # an order that no edge list's numbers change
        probes = probes[..., np.argsort(by_mean)]
        if noise is None and self.alone and len(stations) > ONE_PATCH and _is_thin(table):
            noise = level_of_changes(self.alone, table, stations, len(self.layout.points)) ** 2 + 0 * table
        levels, doubt = (None, np.zeros((1, len(stations)))) if noise is None else known_levels(noise)
        patches, column_of = self.layout.patches(stations[by_mean]), np.zeros(len(self.layout.points), int)
        column_of[stations] = np.arange(len(stations))
        draws = bool(np.mean(np.isnan(table) | (doubt > 0)) > FEW_GAPS)

        def filtered(patch: Patch) -> Filtered:
            own = column_of[patch.members]
            known = None if levels is None else levels[own]
            found = self._patch(patch, table[:, own], doubt[:, own], known, probes[..., own], draws)
            return Filtered(*(array[..., : patch.core].copy() for array in vars(found).values()))

        parts = parallel.map_all(filtered, patches, "Patches" if len(patches) > 1 else None)
        order = np.argsort(column_of[np.concatenate([patch.members[: patch.core] for patch in patches])])
        whole = Filtered(*(np.concatenate([vars(p)[name] for p in parts], -1)[..., order] for name in vars(parts[0])))
        del parts
        if self.errors:
            tried = [patch.members for patch in patches[:: 1 + len(patches) // CALIBRATING]]
            factor = calibration([(table[:, column_of[each]], self.layout.kernels(each)) for each in tried], self.seed)
            whole.variance[...] *= factor
        runs, changes = Runs(whole.tables, probes * whole.read, whole.read), whole.changes
        if self.alone and len(patches) > 1 and whole.levels.any():
            means, floored = whole.filled.mean(axis=0), np.maximum(whole.levels, 1e-3 * whole.levels.mean())
            changes = Fronts(self.alone, runs, means, floored, stations, len(column_of)).refined(changes)
        return _cleaned(whole, runs, changes, table, noise)

    def _patch(
        self, patch: Patch, table: Floats, doubt: Floats, levels: Floats | None, probes: Floats, draws: bool
    ) -> Filtered:
        rng, kernels = np.random.default_rng([self.seed, 3]), self.layout.kernels(patch.members)
        completion = complete(table, kernels, rng, doubt=doubt)
        read = ~(np.isnan(table) | completion.outliers) & (doubt == 0)
        deviation, at_zero = completion.deviation(rng), read & (table == self.zero)
        more = [completion.deviation(rng) for _ in range(DRAWS - 1 if self.errors else 0)]
        centred = completion.table - completion.table.mean(axis=0)
        if levels is None:
            levels = np.minimum(levels_off_zero(centred + deviation, read, at_zero, kernels[1]), self.ceiling)
        levels = np.broadcast_to(levels, table.shape)

        unit = np.maximum(levels, NEGLIGIBLE * np.sqrt(np.mean(centred**2)) + 1e-150)
        tables = np.zeros((len(probes) + 1 + draws, *table.shape), np.float32)
        changes = np.zeros_like(tables)
        if (levels == unit).any():
            drawn = centred + deviation * draws
            nudged = [drawn + completion.response(probe * (read & ~at_zero) * unit) for probe in probes]
            tables = np.array([*nudged, drawn, *[centred - deviation] * draws]) / unit
            tables = tables.astype(np.float32 if np.mean(tables**2) < SINGLE_PRECISION**2 else float)
            changes = best_changes(Runs(tables, probes * (read & ~at_zero), read & ~at_zero), kernels)
        variance = completion.variance([deviation, *more])
        return Filtered(
            completion.table, completion.outliers, variance, levels * (levels == unit), read & ~at_zero, tables, changes
        )


def _cleaned(whole: Filtered, runs: Runs, changes: Floats, table: Floats, noise: Floats | None) -> Cleaned:
    """The error at a reading is its noise times its leverage, as for every Bayes estimate under Gaussian noise."""
    leverages, counts = np.sum((1 + runs.slopes(changes)) * whole.read, axis=0, dtype=float), whole.read.sum(axis=0)
    measured = leverages.sum() / max(counts.sum(), 1)
    # A mix that removes a little too much has next to no leverage, but the noise still moves it.
    moves = (runs.probes + changes[: len(runs.probes)] - changes[len(runs.probes)]) * whole.read
    variance = np.sum(moves**2, dtype=float) / (np.sum(runs.probes**2, dtype=float) + 1e-9)
    overall = np.clip(max(measured, WITH_BIAS * variance), 1 / len(whole.read), 1)
    pooled = LEVERAGE_POOLED / overall / len(runs.probes)
    leverage = np.clip(overall + (leverages - measured * counts) / (counts + pooled), overall / 4, 1)
    even = whole.levels**2
    error = np.maximum(leverage * even, whole.variance - even)
    noise = np.where(np.isnan(noise), even, noise) if noise is not None else even
    # In a gap the fill and its denoised value estimate the same thing, and err in different ways.
    shares = np.where(np.isnan(table) | whole.outliers, 0.5, 1)
    return Cleaned(whole.filled + whole.levels * shares * runs.plain(changes), noise, error, whole.outliers)


def _is_thin(table: Floats) -> bool:
    """Whether the fills are so large a part of so few times that the singular values say little of the noise."""
    read = ~np.isnan(table)
    return len(table) < THIN_BELOW and read.mean() < 0.95 and bool(np.sum(read[1:] & read[:-1], axis=1).max() > 50)
