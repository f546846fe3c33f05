"""The default method for columns that are times."""

from dataclasses import dataclass

import numpy as np

from tightframe_cli.arrays import Floats, Indices, Mask
from tightframe_cli.denoising.joint.roots import RootScale, is_whole
from tightframe_cli.denoising.joint.tables import Cleaned, TableCleaner
from tightframe_cli.denoising.joint.unread import at_unread
from tightframe_cli.denoising.method import Blocking, Denoised
from tightframe_cli.denoising.noise.profile import NoiseKind
from tightframe_cli.denoising.observations import Observations
from tightframe_cli.denoising.prediction.fills import Z95
from tightframe_cli.options import Noise

MANY_ZEROS = 0.15  # a share of the readings, from which no scale makes the noise even
MANY_REPEATS = 0.4  # a share of the steps in time; holding each reading once gives a half
PAUSE = 16  # empty ticks between a block and each stretch that is recalled


@dataclass(frozen=True, eq=False)
class Series:
    """Each block of times learns its own model, so that the model follows a network that changes over the years."""

    cleaner: TableCleaner
    blocking: Blocking
    ticks: Indices  # of every column, on a regular clock
    true_times: Floats | None  # where uneven steps were taken as even ones
    stretches: tuple[Observations, ...]  # of a long record, to recall the stations that a block has next to nothing of
    root: RootScale | None
    exposure: Floats | None

    def __call__(self, block: Observations) -> Denoised:
        table, weights, rows = self._on_the_clock(block)
        has_readings = np.asarray(~np.isnan(table).all(axis=0))
        stations, unread = np.flatnonzero(has_readings), np.flatnonzero(~has_readings)
        if not len(stations):
            return Denoised(block.values, *np.full((2, len(rows)), np.nan))
        distinct, copy_of = _distinct(table, self.cleaner.layout.points, stations)
        table, noise, sigma = table[:, distinct], None, block.noise.sigma
        if sigma is not None:
            noise = sigma**2 / np.where(np.isnan(table), np.nan, weights[:, distinct])
        found = self.cleaner(self.root(table) if self.root else table, noise, distinct)
        fields = self._in_units(found, table)
        whole = np.empty((len(fields), len(has_readings), len(rows)))
        whole[:, stations] = [field[rows].T[copy_of] for field in fields]
        if len(unread):
            whole[:, unread] = self._at_unread(whole[:, stations], stations, unread)
        if self.true_times is not None:
            times = self.true_times[block.first : block.first + len(rows)]
            whole[[0, 3, 4]] += _to_straight_lines(whole[0], times, np.flatnonzero(block.observed.any(axis=0)))
        outliers = np.zeros(block.values.shape, bool)
        outliers[stations] = found.outliers[rows].T[copy_of]
        is_amount = not (table < 0).any() and (is_whole(table) or not np.isnan(self.cleaner.zero))
        return self._result(block, whole, outliers, is_amount or self.root is not None)

    def _on_the_clock(self, block: Observations) -> tuple[Floats, Floats, Indices]:
        """The values and the weights with a row per tick, followed by any recalled stretches, and the block's rows."""
        parts, counts = [block], block.observed.sum(axis=1)
        for stretch in self.stretches:
            if ((gained := stretch.observed.sum(axis=1)) > counts).any():
                parts, counts = [*parts, stretch], counts + gained
        rows: list[Indices] = []
        for part in parts:
            ticks = self.ticks[part.first : part.first + part.values.shape[1]]
            rows.append(ticks - ticks[0] + (rows[-1][-1] + PAUSE if rows else 0))
        table, weights = np.full((2, rows[-1][-1] + 1, len(counts)), np.nan)
        for part, there in zip(parts, rows, strict=True):
            table[there], weights[there] = part.values.T, part.weights.T
        return table, weights, rows[0]

    def _in_units(self, found: Cleaned, table: Floats) -> list[Floats]:
        """The estimate, the variances of its error and of the noise, and the interval's ends."""
        half_width = Z95 * np.sqrt(found.error + found.noise)
        lower, upper = found.estimate - half_width, found.estimate + half_width
        if self.root is None:
            return [found.estimate, found.error, found.noise, lower, upper]
        readings = np.where(found.outliers, np.nan, table)
        estimate = self.root.mean(found.estimate, readings, found.error * np.isnan(readings))
        slope = estimate + self.root.shift  # the square of the inverse's derivative
        upper = np.maximum(self.root.inverse(upper), estimate)
        return [estimate, slope * found.error, slope * found.noise, self.root.inverse(lower), upper]

    def _at_unread(self, fields: Floats, stations: Indices, unread: Indices) -> Floats:
        """The same five for the vertices without a reading. With an exposure, it is the rates that are interpolated."""
        assert self.cleaner.alone is not None
        units = np.ones((len(stations) + len(unread), 1)) if self.exposure is None else self.exposure[:, None]
        estimate, error = at_unread(self.cleaner.alone, (fields[0] / units[stations]).T, stations, unread)
        estimate, error = estimate.T * units[unread], error.T * units[unread] ** 2
        noise = np.broadcast_to(fields[2].mean(axis=0), error.shape) if self.exposure is None else estimate.clip(0)
        half_width = Z95 * np.sqrt(error + noise)
        return np.array([estimate, error, noise, estimate - half_width, estimate + half_width])

    def _result(self, block: Observations, fields: Floats, outliers: Mask, never_negative: bool) -> Denoised:
        estimate, error, noise, lower, upper = fields
        if never_negative:
            estimate, lower, upper = estimate.clip(0), lower.clip(0), upper.clip(0)
            if not np.isnan(self.cleaner.zero):  # a gauge that is dry reads 0 without noise
                estimate = np.where(block.values == 0, 0, estimate)
        if not block.noise.despike:
            estimate = np.where(outliers, block.values, estimate)
        ordinary = block.observed & ~outliers
        counted = np.where(ordinary.any(axis=0), ordinary, np.isfinite(noise))
        variance, risk = (np.mean(each, axis=0, where=counted) for each in (noise, error))
        spread = np.var(np.where(outliers | ~block.observed, fields[0], block.values), where=np.isfinite(fields[0]))
        reason = _why_risk_fails(block.values, never_negative)
        kind = self._noise_kind(block, noise)
        units = None if self.exposure is None else np.where(self.exposure > 0, self.exposure, np.nan)[:, None]
        bars = {"error": np.sqrt(error), "lower": lower, "upper": upper} if self.cleaner.errors else {}
        if units is not None:
            bars |= {"rate": estimate / units} | ({"rate_error": bars["error"] / units} if bars else {})
        return Denoised(
            estimate,
            np.sqrt(variance),
            np.where(ordinary.any(axis=0) & (not reason), risk, np.nan),
            outliers,
            noise=np.full(len(risk), str(kind), object),
            remarks=np.full(len(risk), reason and f"the estimated error is withheld, since {reason}", object),
            noise_share=np.minimum(variance / (spread or 1), 1),
            **bars,
        )

    def _noise_kind(self, block: Observations, variances: Floats) -> NoiseKind:
        if self.root:
            return NoiseKind.COUNTS if block.noise.kind == Noise.POISSON else NoiseKind.LEVEL
        if variances.max() <= 2 * variances.min():
            return NoiseKind.EVEN
        return NoiseKind.PLACE if block.noise.sigma is None else NoiseKind.GIVEN


def _why_risk_fails(values: Floats, never_negative: bool) -> str:
    if never_negative and np.sum(values == 0) > MANY_ZEROS * np.sum(values >= 0):
        return "so many readings are 0 that the noise is far from Gaussian"
    steps = abs(np.diff(values))
    if np.sum(steps == 0) > MANY_REPEATS * np.sum(steps >= 0) and (steps > 0).any():
        return "many readings repeat the one before, so their noise is not independent"
    return ""


def _distinct(table: Floats, points: Floats, stations: Indices) -> tuple[Indices, Indices]:
    """The stations without copies, which have the same place and readings, and each station's number among those."""
    if len(np.unique(points[stations], axis=0)) == len(stations):
        return stations, np.arange(len(stations))
    numbers: dict[bytes, int] = {}
    keys = (points[station].tobytes() + table[:, station].tobytes() for station in stations)
    copy_of = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
    return stations[np.unique(copy_of, return_index=True)[1]], copy_of


def _to_straight_lines(estimate: Floats, times: Floats, read: Indices) -> Floats:
    """What moves the columns that are not `read` onto the lines in time between those that are."""
    if not len(read):
        return np.zeros_like(estimate)
    return np.asarray([np.interp(times, times[read], series[read]) - series for series in estimate])
