"""Panels in the shape of a scene, and the scene in one of them with a colour for each point."""

from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from scipy.ndimage import maximum_filter

from tightframe_cli.arrays import Floats
from tightframe_cli.plots.canvas import Canvas
from tightframe_cli.plots.scene import Scene

PANEL = 3.2  # inches
MOST_MARKERS = 60_000
MOST_VECTORS = 3000  # more markers or edges than these are a bitmap in SVG and PDF too


def add_panels(figure: Canvas, scene: Scene, count: int, margin: float = 0) -> list[Axes]:
    """Rows of up to four panels, each with room for a colour bar, and with `margin` inches for a legend.

    If the figure was made with the user's size, the panels take the arrangement in which they are largest.
    """
    width, height = (4, 3) if scene.is_line else np.ptp(scene.places, axis=0)
    shape = float(np.clip(scene.aspect * height / width if width else 1, 0.3, 1.6))
    if figure.is_sized:
        across, up = figure.get_size_inches()
        sides = [min((across - margin) / n - 0.9, (up / ceil(count / n) - 0.5) / shape) for n in range(1, count + 1)]
        columns = 1 + int(np.argmax(sides))
    else:
        columns = 1 if shape < 0.45 and count <= 3 else 3 if count in (5, 6, 9) else min(count, 4)
    rows = ceil(count / columns)
    side = PANEL * (1.5 if columns == 1 else 1) / max(1, shape) ** 0.5
    figure.suggest_size((side + 0.8) * columns + 0.5 + margin, (side * shape + 0.4) * rows + 0.7)
    if scene.note:
        figure.supxlabel(scene.note, fontsize=8, color="0.4")
    grid = [figure.add_subplot(rows, columns, number + 1) for number in range(count)]
    for number, axes in enumerate(grid):
        is_left, is_lowest = number % columns == 0, number + columns >= count
        if not scene.labels:
            axes.set_axis_off()
            continue
        axes.set_xlabel(scene.labels[0] * is_lowest)
        axes.set_ylabel("" if scene.is_line else scene.labels[1] * is_left)
        axes.tick_params(labelbottom=is_lowest, labelleft=is_left or scene.is_line)
        digits = len(f"{abs(scene.places[:, 0]).max():.0f}")
        axes.locator_params(axis="x", nbins=3 if digits > 4 else 5, steps=[1, 2, 5, 10])
        axes.locator_params(axis="y", nbins=5, steps=[1, 2, 5, 10])
    return grid


def draw_scene(axes: Axes, scene: Scene, values: Floats, colours: Floats, priority: Floats | None = None) -> None:
    """Near points cover far ones; where there is no depth, those of higher `priority` cover the others."""
    if scene.shapes:
        scene.shapes.draw(axes, colours)
    else:
        ranks = priority if scene.depth is None else scene.depth
        order = np.arange(len(values)) if ranks is None else np.argsort(ranks, kind="stable")
        if scene.is_line:
            order = order[~np.isnan(values[order])]
        draw = _draw_pixels if len(order) > MOST_MARKERS else _draw_markers
        draw(axes, scene, scene.positions(values)[order], colours[order])
    if scene.edges is not None:
        lines = list(scene.places[scene.edges])
        axes.add_collection(
            LineCollection(lines, colors="0.75", linewidths=0.4, zorder=1, rasterized=len(lines) > MOST_VECTORS)
        )
    axes.set_aspect("auto" if scene.is_line else scene.aspect)


def _marker_area(axes: Axes, scene: Scene) -> float:
    """In square points, such that the markers together cover about half of the panel."""
    assert axes.figure
    room = axes.bbox.width * axes.bbox.height / (PANEL * axes.figure.dpi) ** 2
    area = np.clip((5e3 if scene.is_line else 2.2e4) * room / len(scene.places), 1, 50)
    return float(area * (1 if scene.edges is None else 0.6))


def _draw_markers(axes: Axes, scene: Scene, places: Floats, colours: Floats) -> None:
    count, area = len(places), _marker_area(axes, scene)
    areas = area if scene.depth is None else area * np.linspace(0.5, 1.3, count)  # a hint of perspective
    rim = 0.2 if count <= 1000 else 0
    x, y = places.T
    axes.scatter(x, y, areas, colours, edgecolors="0.3", linewidths=rim, rasterized=count > MOST_VECTORS, zorder=2)


def _draw_pixels(axes: Axes, scene: Scene, places: Floats, colours: Floats) -> None:
    """Each pixel shows the last point that covers it. Markers would take half a minute for a million points."""
    assert axes.figure
    pixels = PANEL * axes.figure.dpi
    low, span = places.min(axis=0), np.ptp(places, axis=0)
    span = np.where(span > 0, span, span.max() or 1)
    sides = span * (1, scene.aspect)
    shape = np.maximum(pixels * sides / sides.max(), pixels / 2).astype(int)
    column, row = ((places - low) / span * (shape - 1)).round().astype(int).T
    front = np.full(shape[::-1], -1)
    np.maximum.at(front, (row, column), np.arange(len(places)))
    front = maximum_filter(front, size=int(np.ceil(1.8 * pixels / np.sqrt(len(places)))))
    image = colours[front]
    image[front < 0] = 0
    extent = low[0], low[0] + span[0], low[1], low[1] + span[1]
    axes.imshow(image, origin="lower", extent=extent, interpolation="nearest", zorder=2)
