"""Matplotlib without a display: the style, users' text, and the file."""

import logging
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

from tightframe_cli.errors import InputError
from tightframe_cli.plots.style import Page

log = logging.getLogger(__name__)

DPI = {"png": 160, "svg": 300, "pdf": 300}  # in SVG and PDF, of the parts that are bitmaps
MOST_PIXELS = 100_000_000
STYLE = {
    "text.parse_math": False,  # a column may well be called "$ per $100"
    "font.size": 9,
    "axes.titlesize": 10,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,  # map coordinates are written in full
    "axes.formatter.limits": (-4, 8),
    "figure.constrained_layout.w_pad": 0.08,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # TrueType, since many journals refuse Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "",
}
UNDATED: dict[str, dict[str, None]] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


class Canvas(Figure):
    """A figure whose size is the user's if given, and otherwise what the drawing suggests."""

    def __init__(self, size: tuple[float, float] | None = None, dpi: int | None = None) -> None:
        super().__init__(size, dpi, layout="compressed")
        self.is_sized = size is not None

    def suggest_size(self, width: float, height: float) -> None:
        if not self.is_sized:
            self.set_size_inches(width, height)


def save(draw: Callable[[Canvas], None], path: Path, page: Page) -> None:
    """The same drawing gives the same bytes, whatever the user's own matplotlib settings are."""
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figure = Canvas(page.size, page.dpi or DPI[page.format])
        draw(figure)
        _write_on(figure, page)
        if figure.bbox.width * figure.bbox.height > MOST_PIXELS:
            raise InputError(f"the picture would have over {MOST_PIXELS:,} pixels; lower --size or --dpi")
        crop = None if page.size else "tight"
        figure.savefig(path, format=page.format, metadata=UNDATED[page.format], bbox_inches=crop, pad_inches=0.1)
    messages = " ".join(str(warning.message) for warning in caught)
    if page.format != "svg" and "Glyph" in messages:
        log.warning("the font lacks some letters of the names; an SVG picture leaves them to your viewer's fonts")
    if page.size and "collapsed" in messages:
        log.warning("the panels and their labels do not fit on the page; give a larger --size")


def _write_on(figure: Figure, page: Page) -> None:
    """The user's title and axis labels replace those of the drawing."""
    if page.title is not None:
        figure.suptitle(printable(page.title))
    for side, text in ("x", page.xlabel), ("y", page.ylabel):
        if text is None:
            continue
        labelled = [axis for axes in figure.axes if (axis := getattr(axes, f"{side}axis")).get_label_text()]
        if not labelled:
            raise InputError(f"--{side}label has no effect on a picture without axes; leave it out")
        for axis in labelled:
            axis.set_label_text(printable(text))


def printable(text: str) -> str:
    """A user's text, but for characters that no picture can hold."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def with_unit(name: str, unit: str | None) -> str:
    """`depth (m)`, unless the name says so already."""
    is_said = not unit or any(form in name for form in (f"({unit})", f"[{unit}]"))
    return printable(name if is_said else f"{name} ({unit})")


def add_legend(owner: Any, keys: Sequence[tuple[Any, str]], **options: Any) -> None:
    """On a figure or a panel. The texts are set afterwards, since matplotlib drops any that starts with `_`."""
    legend = owner.legend([handle for handle, _ in keys], ["-"] * len(keys), **options)
    for text, (_, words) in zip(legend.get_texts(), keys, strict=True):
        text.set_text(printable(words))
