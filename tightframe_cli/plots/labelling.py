"""The picture of a classification: each point's class, the given labels, and the confidence."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D

from tightframe_cli.arrays import Floats, Indices, Mask
from tightframe_cli.plots.canvas import Canvas, add_legend, printable
from tightframe_cli.plots.colours import VALUES, Scale, palette
from tightframe_cli.plots.panels import add_panels, draw_scene
from tightframe_cli.plots.scene import Scene
from tightframe_cli.plots.signals import Layer, draw_layer

NO_CLASS = "0.85"
MOST_IN_LEGEND = 40
MOST_MARKED = 2000
MARKS = {  # for each mask of a result, its marker and its key in the legend
    "labelled": ("o", "label given"),
    "suspect": ("X", "label in doubt"),
    "suggested": ("*", "label this next"),
}


def draw_classes(
    figure: Canvas,
    scene: Scene,
    name: str,
    codes: Indices,
    classes: Sequence[str],
    marks: Mapping[str, Mask],
    confidence: Floats | None = None,
) -> None:
    """`codes` are positions in `classes`, or -1 for a point without one. `marks` are keyed as `MARKS` is."""
    hues = np.vstack([palette(len(classes))(np.arange(len(classes))), to_rgba(NO_CLASS)])
    values, colours = np.where(codes < 0, np.nan, codes), hues[codes]
    axes, *others = add_panels(figure, scene, 1 if confidence is None else 2, margin=1.2)
    draw_scene(axes, scene, values, colours, (codes >= 0) * 1.0)
    axes.set_title(printable(name) or "Class")
    keys = [(_key(hue), text) for hue, text in zip(hues, classes[:MOST_IN_LEGEND], strict=False)]
    if len(classes) > MOST_IN_LEGEND:
        keys.append((_key("none"), f"and {len(classes) - MOST_IN_LEGEND:,} more"))
    if (codes < 0).any():
        keys.append((_key(NO_CLASS), "no class"))
    for field, (marker, text) in MARKS.items():
        if field in marks and 0 < (count := np.count_nonzero(mask := marks[field])) <= MOST_MARKED:
            x, y = scene.positions(values)[mask].T
            area = min(45, 4000 / count) * (1 if marker == "o" else 2)
            rim = min(0.9, (area / 50) ** 0.5)
            axes.scatter(x, y, area, colours[mask], marker=marker, edgecolors="black", linewidths=rim, zorder=3)
            keys.append((_key("white", "black", marker), text))
    add_legend(figure, keys, loc="outside left center", ncols=1 + len(keys) // 22, handletextpad=0.2)
    if confidence is not None:
        scale = Scale(VALUES, 0, 1, "chance that the class is right")
        draw_layer(
            others[0], replace(scene, depth=None), Layer("Confidence", confidence, scale, -confidence), confidence
        )


def _key(face: Any, rim: str = "none", marker: str = "o") -> Line2D:
    return Line2D([], [], linestyle="", marker=marker, mfc=face, mec=rim, ms=7 if marker == "o" else 9)
