"""Pictures of values on a geometry: a signal before and after, classes, and atoms or eigenvectors."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from tightframe_cli.arrays import Floats, Indices, Mask
from tightframe_cli.plots.canvas import draw_cloud, label, panels, places_of
from tightframe_cli.plots.scene import Scene

COLOURS = colormaps["RdYlBu_r"].with_extremes(bad="0.55")
SIGNED = colormaps["coolwarm"]
MOST_IN_LEGEND = 40


def draw_values(figure: Figure, scene: Scene, name: str, values: Floats, estimate: Floats | None) -> None:
    """The residual has the same scale, with its 0 in the middle, so that it can be seen beside values near 288."""
    shown = {"Values": values} if estimate is None else {"Noisy": values, "Denoised": estimate}
    low, high = _range(np.concatenate(list(shown.values())))
    middle, scale = (low + high) / 2, ScalarMappable(Normalize(low, high), COLOURS)
    if estimate is not None:
        shown["Residual"] = values - estimate
    grid = panels(figure, scene, len(shown), margin=1.2)
    for axes, (title, signal) in zip(grid, shown.items(), strict=True):
        shift = middle * (title == "Residual")
        draw_cloud(axes, scene, signal, lambda part: COLOURS(scale.norm(part + shift)), ~np.isnan(signal))  # noqa: B023
        gaps = np.count_nonzero(np.isnan(signal))
        axes.set_title(title + (f" ({gaps:,} missing)" if gaps else ""))
        if scene.places.shape[1] == 1:
            axes.set_ylim(middle - shift + 0.6 * (high - low) * np.array([-1, 1]))
    bar = figure.colorbar(scale, ax=grid, label=label(name) or "value", shrink=0.8, pad=0.02)
    if estimate is not None:
        other = bar.ax.secondary_yaxis("left", (lambda y: np.subtract(y, middle), lambda y: np.add(y, middle)))
        other.set_ylabel("residual")


def draw_classes(
    figure: Figure, scene: Scene, name: str, codes: Indices, classes: Sequence[str], labelled: Mask | None
) -> None:
    """Points whose label was given are larger and ringed, and those without a class are grey."""
    palette = _palette(len(classes))
    values = np.where(codes < 0, np.nan, codes)
    [axes] = panels(figure, scene, 1, margin=1.5)
    draw_cloud(axes, scene, values, lambda part: palette((part + 0.5) / len(classes)), codes >= 0)
    axes.set_title(label(name))
    keys: list[tuple[str, Any, str]] = [
        (label(text), palette(code), "none") for code, text in enumerate(classes[:MOST_IN_LEGEND])
    ]
    if len(classes) > MOST_IN_LEGEND:
        keys.append((f"and {len(classes) - MOST_IN_LEGEND:,} more", "none", "none"))
    if (codes < 0).any():
        keys.append(("no class", palette(np.nan), "none"))
    if labelled is not None and 0 < (count := np.count_nonzero(labelled)) <= 2000:
        x, y = places_of(scene, values)[labelled].T
        area = min(80, 8000 / count)
        axes.scatter(x, y, area, palette(codes[labelled]), edgecolors="black", linewidths=(area / 50) ** 0.5, zorder=3)
        keys.append(("label given", "white", "black"))
    handles = [Line2D([], [], linestyle="", marker="o", mfc=face, mec=rim, ms=8) for _, face, rim in keys]
    legend = figure.legend(handles, ["-"] * len(keys), loc="outside right center", ncols=1 + len(keys) // 22)
    for text, key in zip(legend.get_texts(), keys, strict=True):
        text.set_text(key[0])  # only now, or a name that starts with an underscore is dropped


def draw_functions(figure: Figure, scene: Scene, functions: Mapping[str, Floats], marked: int | None = None) -> None:
    """Atoms or eigenvectors, each on its own scale around 0."""
    for axes, (title, function) in zip(panels(figure, scene, len(functions)), functions.items(), strict=True):
        peak = float(abs(function).max())
        draw_cloud(axes, scene, function, lambda part: SIGNED(0.5 + part / (2 * peak or 1)), abs(function))  # noqa: B023
        axes.set_title(f"{title}   ±{peak:.2g}")
        if marked is not None:
            x, y = places_of(scene, function)[marked]
            axes.scatter(x, y, 130, facecolors="none", edgecolors="black", linewidths=0.9, zorder=3)


def _range(values: Floats) -> tuple[float, float]:
    """All but the outliers, which would leave one colour for the rest."""
    known = values[~np.isnan(values)]
    for share in (0.005, 0) if len(known) else ():
        low, high = np.quantile(known, [share, 1 - share])
        if low < high:
            return float(low), float(high)
    level = float(known[0]) if len(known) else 0.0
    return level - max(1, abs(level)), level + max(1, abs(level))


def _palette(count: int) -> ListedColormap:
    """The pairs of tab20, strong colours first and without its greys; for more classes, hues far apart."""
    distinct = [number for start in (0, 1) for number in range(start, 20, 2) if number // 2 != 7]
    colours = colormaps["tab20"](distinct[:count]) if count <= 18 else colormaps["turbo"](np.arange(count) * 0.618 % 1)
    palette = ListedColormap(colours)
    palette.set_bad("0.85")
    return palette
