"""Colour scales, and the colour bar beside a panel."""

from dataclasses import dataclass, replace
from difflib import get_close_matches

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, LinearSegmentedColormap, ListedColormap, LogNorm, Normalize
from matplotlib.ticker import LogLocator, NullFormatter

from tightframe_cli.arrays import Floats
from tightframe_cli.errors import InputError
from tightframe_cli.plots.canvas import printable
from tightframe_cli.plots.style import Colouring

BLUE, ORANGE, RED = "#0072b2", "#e69f00", "#cc3311"  # for curves; they differ for colour-blind readers too
MISSING = "0.66"
TAIL = 0.005  # the share of values beyond each end of a scale, so that a few extreme ones do not take all its colours
ZERO = "0.9"  # a grey that still shows on white paper
VALUES, ERRORS, ANGLES = colormaps["viridis"], colormaps["magma_r"], colormaps["twilight"]
SIGNED = LinearSegmentedColormap.from_list("signed", ["#053061", "#4393c3", ZERO, "#d6604d", "#67001f"])
FROM_ZERO = LinearSegmentedColormap.from_list("from zero", [ZERO, *colormaps["YlOrRd"]([0.4, 0.6, 0.8, 1.0])])


@dataclass(frozen=True, eq=False)
class Scale:
    colours: Colormap
    low: float
    high: float
    label: str = ""
    log: bool = False
    is_fixed: bool = False  # the ends are the user's

    @property
    def norm(self) -> Normalize:
        return (LogNorm if self.log else Normalize)(self.low, self.high)

    def paint(self, values: Floats) -> Floats:
        """(n, 4) RGBA."""
        shares = self.norm(np.ma.masked_invalid(values.clip(self.low, self.high)))
        return np.asarray(self.colours.with_extremes(bad=MISSING)(shares))

    def add_bar(self, axes: Axes, values: Floats) -> None:
        """As tall as the panel, with an arrow at each end that some of the values pass."""
        assert axes.figure
        below, above = bool((values < self.low).any()), bool((values > self.high).any())
        extend = ["neither", "min", "max", "both"][below + 2 * above]
        place = axes.inset_axes((1.04, 0, 0.04, 1))
        bar = axes.figure.colorbar(ScalarMappable(self.norm, self.colours), place, extend=extend, label=self.label)
        bar.outline.set_linewidth(0.4)
        if self.log:  # matplotlib's own labels are mathtext
            place.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if self.high < 300 * self.low else (1,)))
            place.yaxis.set_major_formatter("{x:g}")
            place.yaxis.set_minor_formatter(NullFormatter())


def value_scale(values: Floats, label: str, asked: Colouring, colours: Colormap = VALUES) -> Scale:
    """What the user asked for, and otherwise a scale that spans all but the tails of the values."""
    known = values[values > 0] if asked.log else values[np.isfinite(values)]
    if asked.log and not len(known):
        raise InputError("--log needs values above 0, and there are none; leave it out")
    low, high = asked.limits or ((0, asked.period) if asked.period else _span(known))
    colours = ANGLES if asked.period else colours
    colours = colours if asked.cmap is None else _named(asked.cmap)
    label = printable(label if asked.label is None else asked.label)
    return Scale(colours, low, high, label, asked.log, asked.limits is not None)


def sparse_scale(values: Floats, label: str, asked: Colouring) -> Scale:
    """From a pale 0, unless the user asks otherwise."""
    scale = value_scale(values, label, asked, FROM_ZERO)
    return scale if asked.limits or asked.log or scale.high <= 0 else replace(scale, low=0)


def signed_scale(values: Floats, label: str = "", tail: float = TAIL) -> Scale:
    """Blue below 0 and red above, to the same size on both sides."""
    _, size = _span(abs(values[np.isfinite(values)]), 2 * tail)
    return Scale(SIGNED, -size, size, printable(label))


def is_sparse(values: Floats) -> bool:
    """Whether most values are 0 and the others positive, as are the counts of most genes."""
    return bool(not (values < 0).any() and 0 < (values > 0).sum() < (values == 0).sum())


def palette(count: int) -> ListedColormap:
    """For classes: the pairs of tab20, strong colours first and without its greys; for more, hues far apart."""
    distinct = [number for start in (0, 1) for number in range(start, 20, 2) if number // 2 != 7]
    colours = colormaps["tab20"](distinct[:count]) if count <= 18 else colormaps["turbo"](np.arange(count) * 0.618 % 1)
    return ListedColormap(colours)


def _span(known: Floats, tail: float = TAIL) -> tuple[float, float]:
    """All but the tails. Of values that are mostly 0, the tail is that of the others."""
    if is_sparse(known):
        return 0.0, float(np.quantile(known[known > 0], 1 - tail, method="nearest"))
    for share in (tail, 0) if len(known) else ():
        low, high = np.quantile(known, [share, 1 - share], method="nearest")
        if high - low > 1e-12 * abs(high):
            return float(low), float(high)
    level = float(known[0]) if len(known) else 0.0
    return level - (abs(level) / 2 or 1), level + (abs(level) / 2 or 1)


def _named(name: str) -> Colormap:
    if name not in colormaps:
        near = get_close_matches(name, list(colormaps)) or ["viridis", "magma", "RdBu_r"]
        raise InputError(f"--cmap {name} is not one of matplotlib's colour maps; try {', '.join(near)}")
    return colormaps[name]
