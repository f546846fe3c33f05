"""The picture of a cross-validation: predictions, their error beside that of simple baselines, and their intervals."""

from math import ceil

import numpy as np
from matplotlib.axes import Axes

from tightframe_cli.api.validate import Validation
from tightframe_cli.plots.canvas import Canvas, printable
from tightframe_cli.plots.colours import BLUE, RED

BASELINES = {"mean": "mean", "nearest": "nearest\nreading", "time": "interpolation\nin time"}
SCHEMES = {"random": "at random", "regions": "in regions", "outages": "in outages"}
MOST_POINTS, MOST_INTERVALS = 20_000, 200


def draw_validation(figure: Canvas, found: Validation, label: str) -> None:
    """The third panel is left out for a method that gives no intervals."""
    label, count = printable(label), 2 if np.isnan(found.coverage) else 3
    figure.suggest_size(3.5 * count, 3.6)
    scatter, bars, *others = figure.subplots(1, count)
    _draw_predictions(scatter, found, label)
    baselines = {BASELINES[name]: scores["mse"] for name, scores in found.baselines.items()}
    errors = np.sqrt([found.mse, *baselines.values()])
    drawn = bars.barh(["tightframe", *baselines], errors, color=[BLUE, *["0.7"] * len(baselines)])
    bars.bar_label(drawn, [f"{float(f'{error:.3g}'):g}" for error in errors], padding=2)
    bars.margins(x=0.15)
    bars.invert_yaxis()
    bars.set(title="Root mean squared error", xlabel=label)
    for axes in others:
        _draw_intervals(axes, found, label)


def _draw_predictions(axes: Axes, found: Validation, label: str) -> None:
    count = len(found.readings)
    x, y = (each[:: 1 + count // MOST_POINTS] for each in (found.readings, found.predicted))
    area = float(np.clip(2000 / len(x), 1.5, 16))
    axes.scatter(x, y, area, BLUE, alpha=0.7 if count < 1000 else 0.3, linewidths=0, rasterized=count > 3000)
    ends = min(axes.get_xlim()[0], axes.get_ylim()[0]), max(axes.get_xlim()[1], axes.get_ylim()[1])
    axes.plot(ends, ends, color="0.3", linewidth=0.7)
    axes.set(xlim=ends, ylim=ends, xlabel=f"Hidden: {label}", ylabel=f"Predicted: {label}")
    axes.set_title(f"{count:,} readings, hidden {SCHEMES[found.scheme]}")
    axes.locator_params(nbins=5)


def _draw_intervals(axes: Axes, found: Validation, label: str) -> None:
    """Readings and intervals as differences from the prediction, evenly picked from the narrowest to the widest."""
    offsets = np.array([found.lower, found.readings, found.upper]) - found.predicted
    if found.period:
        offsets = (offsets + found.period / 2) % found.period - found.period / 2
    by_width = np.argsort(offsets[2] - offsets[0], kind="stable")
    lower, readings, upper = offsets[:, by_width[:: ceil(len(by_width) / MOST_INTERVALS)]]
    ranks, inside = np.linspace(0, 100, len(readings)), (lower <= readings) & (readings <= upper)
    axes.fill_between(ranks, lower, upper, color=BLUE, alpha=0.2, linewidth=0, step="mid")
    axes.scatter(ranks, readings, 9, np.where(inside, "0.15", RED).tolist(), linewidths=0)
    axes.set(xlabel="Percentile of the interval's width", ylabel=f"Hidden − predicted: {label}")
    axes.set_title(f"{found.coverage:.1%} lie in their 95% interval")
