"""The picture of stations' series: readings, the estimate with its interval, fills and outliers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from numpy.typing import NDArray

from tightframe_cli.arrays import Floats, Mask
from tightframe_cli.plots.canvas import Canvas, printable
from tightframe_cli.plots.colours import BLUE, ORANGE, RED

MOST_VECTORS = 5000  # a longer series is a bitmap in SVG and PDF too


@dataclass(frozen=True, eq=False)
class Series:
    """One station. Each array has a number per time."""

    name: str
    readings: Floats  # NaN where there is none
    estimate: Floats
    lower: Floats | None = None
    upper: Floats | None = None
    outliers: Floats | None = None  # 1 at an outlier
    period: float | None = None  # of angles

    def on_circle(self, period: float, start: float) -> "Series":
        """As angles from `start` on. An interval keeps its width, so it may reach past either end."""
        readings, estimate = ((each - start) % period + start for each in (self.readings, self.estimate))
        lower = None if self.lower is None else estimate - (self.estimate - self.lower) % period
        upper = None if self.upper is None else estimate + (self.upper - self.estimate) % period
        return replace(self, readings=readings, estimate=estimate, lower=lower, upper=upper, period=period)

    def breaks(self) -> Mask:
        """Where an angle passes from one end of the scale to the other, so that no line is drawn across."""
        return abs(np.diff(self.estimate, prepend=self.estimate[0])) > (self.period or np.inf) / 2


def draw_series(
    figure: Canvas, times: NDArray[Any], stations: Sequence[Series], label: str, limits: tuple[float, float] | None
) -> None:
    """A panel per station, over `times`, which are dates, numbers, or the columns' names."""
    figure.suggest_size(9, 1.2 + 2 * len(stations))
    grid = figure.subplots(len(stations), sharex=True, squeeze=False)[:, 0]
    is_named = times.dtype == object
    for axes, station in zip(grid, stations, strict=True):
        _draw_station(axes, np.arange(len(times)) if is_named else times, station, limits)
        axes.set_ylabel(printable(label))
    if is_named:
        ticks = range(0, len(times), 1 + len(times) * max(4, *map(len, times)) // 80)
        grid[-1].set_xticks(ticks, [printable(times[tick]) for tick in ticks])
    elif times.dtype.kind == "M":
        most = max(4, round(1.1 * figure.get_figwidth()))
        grid[-1].xaxis.set_major_locator(locator := AutoDateLocator(minticks=most // 3, maxticks=most))
        grid[-1].xaxis.set_major_formatter(ConciseDateFormatter(locator))
    grid[-1].set_xlabel("Column" if is_named else "Time")
    keys = {text: key for axes in grid for key, text in zip(*axes.get_legend_handles_labels(), strict=True)}
    across = len(keys) if figure.get_figwidth() > 6 else 2
    for key in figure.legend(keys.values(), keys.keys(), loc="outside lower center", ncols=across).get_lines():
        key.set(markersize=5, linewidth=1)


def _draw_station(axes: Axes, times: NDArray[Any], station: Series, limits: tuple[float, float] | None) -> None:
    readings, estimate = station.readings, station.estimate
    outliers = np.zeros(len(times), bool) if station.outliers is None else station.outliers > 0
    gaps = np.isnan(readings) & ~np.isnan(estimate)
    inches = axes.bbox.width / axes.figure.dpi
    size = float(np.clip(55 * np.sqrt(inches / 7 / len(times)), 1, 4))
    dots: dict[str, Any] = {"linestyle": "", "marker": "o", "markersize": size, "markeredgewidth": 0, "zorder": 3}
    axes.plot(times, np.where(outliers, np.nan, readings), color="0.15", label="reading", **dots)
    axes.plot(
        times, np.where(station.breaks(), np.nan, estimate), color=BLUE, linewidth=min(1.0, size / 3), label="estimate"
    )
    if gaps.any():
        axes.plot(times[gaps], estimate[gaps], color=ORANGE, label="filled", **dots)
    if station.lower is not None and station.upper is not None:
        band = station.lower, station.upper
        axes.fill_between(
            times, *band, ~station.breaks(), color=BLUE, alpha=0.2, linewidth=0, label="95% interval for a reading"
        )
    axes.margins(x=0.01)
    low, high = axes.get_ylim()
    if outliers.any():  # one far beyond the rest is drawn at the edge, so that it does not flatten the series
        reach = (high - low) / 2
        shown = readings[outliers].clip(*limits or (low - reach, high + reach))
        axes.plot(times[outliers], shown, "x", color=RED, markersize=6, label="outlier", clip_on=False, zorder=4)
        beyond = np.flatnonzero(shown != readings[outliers])[:10]
        for time, level, value in zip(times[outliers][beyond], shown[beyond], readings[outliers][beyond], strict=True):
            axes.annotate(f"{value:.4g}", (time, level), (5, 0), textcoords="offset points", color=RED, va="center")
    if limits:
        axes.set_ylim(limits)
    axes.set_title(printable(station.name) + (f" ({gaps.sum():,} of {len(times):,} filled)" if gaps.any() else ""))
    for artist in (*axes.lines, *axes.collections):
        artist.set_rasterized(len(times) > MOST_VECTORS)
