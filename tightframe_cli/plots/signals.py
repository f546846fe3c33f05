"""Pictures of values on a geometry: before and after, a map with its error, and functions around 0."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from matplotlib.axes import Axes

from tightframe_cli.arrays import Floats
from tightframe_cli.plots.canvas import Canvas
from tightframe_cli.plots.colours import ERRORS, Scale, is_sparse, signed_scale, sparse_scale, value_scale
from tightframe_cli.plots.panels import add_panels, draw_scene
from tightframe_cli.plots.scene import Scene
from tightframe_cli.plots.style import Colouring


@dataclass(frozen=True, eq=False)
class Layer:
    """What one panel shows."""

    title: str
    values: Floats
    scale: Scale
    priority: Floats | None = None  # points with more of it cover the others; by default, values cover gaps


def draw_layer(axes: Axes, scene: Scene, layer: Layer, on_bar: Floats | None) -> None:
    """`on_bar` are all the values that its colour bar stands for, or None if it has no bar."""
    values, scale, known = layer.values, layer.scale, ~np.isnan(layer.values)
    priority = known * 1.0 if layer.priority is None else np.where(known, layer.priority, -np.inf)
    draw_scene(axes, scene, values, scale.paint(values), priority)
    axes.set_title(layer.title)
    if scene.is_line and not scale.log:
        axes.set_ylabel(scale.label)
        if scale.is_fixed:
            axes.set_ylim(scale.low, scale.high)
    elif on_bar is not None:
        scale.add_bar(axes, on_bar)


def draw_layers(figure: Canvas, scene: Scene, layers: Sequence[Layer]) -> list[Axes]:
    """A panel for each. Neighbours in a row that share a scale share its colour bar."""
    grid = add_panels(figure, scene, len(layers))
    for number, (axes, layer) in enumerate(zip(grid, layers, strict=True)):
        place = axes.get_subplotspec()
        is_last = number + 1 == len(layers) or place is None or place.is_last_col()
        if number and scene.is_line and layers[number - 1].scale is layer.scale:
            axes.sharey(grid[number - 1])
        shared = np.concatenate([other.values for other in layers if other.scale is layer.scale])
        draw_layer(axes, scene, layer, shared if is_last or layers[number + 1].scale is not layer.scale else None)
    return grid


def draw_values(
    figure: Canvas, scene: Scene, label: str, values: Floats, estimate: Floats | None, asked: Colouring
) -> None:
    """The values and their estimate on one scale, and the residual on its own.

    Values that are mostly 0 would hide under their zeros, and their estimate would fade on their scale. So the
    larger ones are drawn on top, and the estimate gets a scale of its own.
    """
    gaps = np.count_nonzero(np.isnan(values))
    title = ("Values" if estimate is None else "Noisy") + (f" ({gaps:,} missing)" if gaps else "")
    shown = {title: values} if estimate is None else {title: values, "Denoised": estimate}
    shown = {name: _wrapped(part, asked) for name, part in shown.items()}
    if sparse := is_sparse(values) and not asked.period:
        scene = replace(scene, depth=None)
        layers = [Layer(name, part, sparse_scale(part, label, asked), part) for name, part in shown.items()]
    else:
        scale = value_scale(np.concatenate(list(shown.values())), label, asked)
        layers = [Layer(name, part, scale) for name, part in shown.items()]
    if estimate is not None:
        residual = values - estimate
        if asked.period:
            residual = (residual + asked.period / 2) % asked.period - asked.period / 2
        scale = signed_scale(residual, "noisy − denoised")
        layers.append(Layer("Residual", residual, scale, abs(residual) if sparse else None))
    draw_layers(figure, scene, layers)


def draw_map(
    figure: Canvas,
    scene: Scene,
    label: str,
    estimate: Floats,
    error: Floats | None,
    sites: Floats | None,
    asked: Colouring,
) -> None:
    """The estimate beside its standard error, with a dot at each of the `sites` that were measured."""
    layers = [Layer("Estimate", _wrapped(estimate, asked), value_scale(estimate, label, asked))]
    if error is not None:
        layers.append(Layer("Standard error", error, value_scale(error, layers[0].scale.label, Colouring(), ERRORS)))
    for axes in draw_layers(figure, scene, layers):
        if sites is not None:
            x, y = sites.T
            area = float(np.clip(1500 / len(x), 0.3, 10))
            axes.autoscale(False)
            axes.scatter(x, y, area, "black", edgecolors="white", linewidths=area / 25, zorder=3, rasterized=area < 0.5)


def draw_functions(figure: Canvas, scene: Scene, functions: Mapping[str, Floats], marked: int | None = None) -> None:
    """Atoms or eigenvectors, each on its own scale around 0, and a ring at the `marked` row."""
    layers = [Layer(title, each, signed_scale(each, tail=0), abs(each)) for title, each in functions.items()]
    for axes, layer in zip(draw_layers(figure, scene, layers), layers, strict=True):
        if marked is not None:
            x, y = scene.positions(layer.values)[marked]
            axes.scatter(x, y, 130, facecolors="none", edgecolors="black", linewidths=0.9, zorder=3)


def draw_bands(
    figure: Canvas, scene: Scene, label: str, values: Floats, bands: Mapping[str, Floats], asked: Colouring
) -> None:
    """A signal, and its part in each band on a scale of its own around 0."""
    parts = [Layer(title, part, signed_scale(part)) for title, part in bands.items()]
    draw_layers(figure, scene, [Layer("Values", values, value_scale(values, label, asked)), *parts])


def _wrapped(values: Floats, asked: Colouring) -> Floats:
    """Angles within one period from the low end of their scale."""
    start = asked.limits[0] if asked.limits else 0
    return (values - start) % asked.period + start if asked.period else values
