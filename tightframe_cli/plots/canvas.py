"""Matplotlib without a display: the style, a cloud of any size in one panel, and the file."""

import logging
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from scipy.ndimage import maximum_filter

from tightframe_cli.arrays import Floats
from tightframe_cli.plots.scene import Scene

log = logging.getLogger(__name__)

Paint = Callable[[Floats], Any]  # values → RGBA, along a new last axis
PANEL = 3.6  # inches
DPI = 160
MOST_MARKERS = 60_000
STYLE = {
    "text.parse_math": False,  # a column may well be called "$ per $100"
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "",
}
UNDATED: dict[str, dict[str, None]] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


def save(draw: Callable[[Figure], None], path: Path, format: str) -> None:
    """The same drawing gives the same bytes, whatever the user's own matplotlib settings are."""
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings(record=True) as caught:
        figure = Figure(layout="constrained")
        draw(figure)
        figure.savefig(path, format=format, dpi=DPI, metadata=UNDATED[format], bbox_inches="tight", pad_inches=0.12)
    if format != "svg" and any("Glyph" in str(warning.message) for warning in caught):
        log.warning("the font lacks some letters of the names; an SVG picture leaves them to your viewer's fonts")


def panels(figure: Figure, scene: Scene, count: int, margin: float = 0) -> list[Axes]:
    """Rows of up to four panels in the shape of the scene, with `margin` inches for a legend."""
    columns = min(count, 4)
    rows = -(-count // columns)
    width, height = np.ptp(scene.places, axis=0) if scene.places.shape[1] == 2 else (4, 3)
    shape = float(np.clip(scene.aspect * height / width if width else 1, 0.4, 1.4))
    side = PANEL * (1.5 if count == 1 else 1)
    figure.set_size_inches(side * columns + margin, (side * shape + 0.6) * rows)
    if scene.note:
        figure.supxlabel(scene.note, fontsize=8, color="0.4")
    return [figure.add_subplot(rows, columns, number + 1) for number in range(count)]


def draw_cloud(axes: Axes, scene: Scene, values: Floats, paint: Paint, priority: Floats | None = None) -> None:
    """Near points cover far ones; where there is no depth, those of higher `priority` cover the others."""
    n, is_line = len(values), scene.places.shape[1] == 1
    ranks = priority if scene.depth is None else scene.depth
    order = np.arange(n) if ranks is None else np.argsort(ranks, kind="stable")
    if is_line:
        order = order[~np.isnan(values[order])]
    places = places_of(scene, values)[order]
    if len(order) > MOST_MARKERS:
        _draw_pixels(axes, places, values[order], paint, scene.aspect)
    else:
        area = np.clip((5e3 if is_line else 2.4e4) / n, 1.5, 60) * (0.6 if scene.edges is not None else 1)
        area *= 1 if scene.depth is None else np.linspace(0.5, 1.3, n)  # a hint of perspective
        rim = {"edgecolors": "0.25", "linewidths": 0.25 if n <= 1500 else 0}
        axes.scatter(*places.T, s=area, c=paint(values[order]), rasterized=n > 3000, zorder=2, **rim)  # type: ignore[arg-type, misc]
    if scene.edges is not None:
        lines = list(scene.places[scene.edges])
        axes.add_collection(
            LineCollection(lines, colors="0.75", linewidths=0.4, zorder=1, rasterized=len(lines) > 3000)
        )
    axes.set_aspect("auto" if is_line else scene.aspect)
    if scene.has_axes:
        axes.tick_params(labelsize=8)
        axes.locator_params(axis="x", nbins=4)  # map coordinates have long numbers
    else:
        axes.set_axis_off()


def places_of(scene: Scene, values: Floats) -> Floats:
    return np.column_stack([scene.places, values]) if scene.places.shape[1] == 1 else scene.places


def label(text: str) -> str:
    """A user's name, but for characters that no picture can hold."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _draw_pixels(axes: Axes, places: Floats, values: Floats, paint: Paint, aspect: float) -> None:
    """Each pixel shows the last point that covers it. Markers would take half a minute for a million points."""
    low, span = places.min(axis=0), np.ptp(places, axis=0)
    span = np.where(span > 0, span, span.max() or 1)
    sides = span * (1, aspect)
    shape = np.maximum(PANEL * DPI * sides / sides.max(), PANEL * DPI / 2).astype(int)
    column, row = ((places - low) / span * (shape - 1)).round().astype(int).T
    front = np.full(shape[::-1], -1)
    np.maximum.at(front, (row, column), np.arange(len(places)))
    front = maximum_filter(front, size=int(np.ceil(1.8 * PANEL * DPI / np.sqrt(len(places)))))
    image = paint(values[front])
    image[front < 0] = 0
    extent = low[0], low[0] + span[0], low[1], low[1] + span[1]
    axes.imshow(image, origin="lower", extent=extent, interpolation="nearest", zorder=2)
