"""The picture of `scales`: each band's share of a column's variance, beside what noise accounts for."""

from collections.abc import Sequence
from math import ceil

import numpy as np
from matplotlib.axes import Axes

from tightframe_cli.api.scales import Scales
from tightframe_cli.plots.canvas import Canvas, printable, with_unit
from tightframe_cli.plots.colours import BLUE, RED


def draw_spectra(figure: Canvas, found: Scales, columns: Sequence[int]) -> None:
    """A panel for each of these columns, with wavelengths that grow to the right."""
    across = min(len(columns), 3 if len(columns) <= 9 else 4)
    rows = ceil(len(columns) / across)
    figure.suggest_size(2 + 3.2 * across, 0.9 + 2.4 * rows)
    for number, column in enumerate(columns):
        axes = figure.add_subplot(rows, across, number + 1)
        _draw_spectrum(axes, found, column)
        axes.set_xlabel(with_unit("Wavelength", found.unit) * (number + across >= len(columns)))
        axes.set_ylabel("Share of the variance (%)" * (number % across == 0))
    keys = {text: key for axes in figure.axes for key, text in zip(*axes.get_legend_handles_labels(), strict=True)}
    figure.legend(keys.values(), keys.keys(), loc="outside lower center", ncols=3)


def _draw_spectrum(axes: Axes, found: Scales, column: int) -> None:
    """The bands are evenly spaced, so the axis is about logarithmic."""
    lengths, length = found.lengths[::-1], found.length[column]
    energy, noise = (100 * np.nan_to_num(shares[column, ::-1]) for shares in (found.energy, found.noise))
    bands, below = np.arange(len(lengths)), np.minimum(energy, noise)
    axes.bar(bands, below, color="0.75", label="noise")
    axes.bar(bands, energy - below, bottom=below, color=BLUE, label="beyond noise")
    axes.use_sticky_edges = False
    axes.set_ylim(0, 1.08 * energy.max() or 1)
    step = ceil(len(bands) / 8)
    ticks = [*map(rounded, lengths[:-1]), f"≥{rounded(lengths[-1])}"]
    axes.set_xticks(bands[::-step], ticks[::-step], rotation=45 * bool(lengths[-1] > 9999))
    title = f"{printable(found.names[column])}: " + (
        "p < 1e-99" if found.p[column] < 1e-99 else f"p = {found.p[column]:.2g}"
    )
    if found.p[column] < 0.05 and np.isfinite(length):
        place = float(np.interp(np.log(length), np.log(lengths), bands))
        axes.axvline(place, color=RED, linewidth=1, linestyle="--", label="length of the excess")
        title += f", length {rounded(length)}"
    axes.set_title(title)


def rounded(length: float) -> str:
    """To two digits, without an exponent."""
    return np.format_float_positional(length, 2, fractional=False, trim="-")
