"""The options that the plot commands share, and how their text is parsed."""

import math
import re
import sys
from dataclasses import dataclass
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer

from tightframe_cli.errors import InputError
from tightframe_cli.options import Options
from tightframe_cli.plots.style import Colouring, Page, Viewpoint

PER_INCH = {"in": 1, "cm": 2.54, "mm": 25.4}


Column = Annotated[
    str | None, typer.Option("--column", metavar="NAME", help="Or its number from 1. Default: the first.")
]
Bands = Annotated[str | None, typer.Option("--band", metavar="K,K,...", help="From 0, the coarsest. Default: all.")]


class Kind(StrEnum):
    PNG = "png"
    SVG = "svg"
    PDF = "pdf"


def _option(name: str, help: str, metavar: str | None = None, **details: Any) -> Any:
    return typer.Option(name, help=help, metavar=metavar, rich_help_panel="Picture", show_default=False, **details)


Label = Annotated[str | None, _option("--label", "For the values. Default: their name and unit.", "TEXT")]


@dataclass(frozen=True)
class Picture(Options):
    output: str = "-"
    format: Annotated[Kind | None, _option("--format", "Default: by the extension, and png on standard output.")] = None
    title: Annotated[str | None, _option("--title", "A title above the picture.", "TEXT")] = None
    xlabel: Annotated[str | None, _option("--xlabel", "Default: the file's name and unit for it.", "TEXT")] = None
    ylabel: Annotated[str | None, _option("--ylabel", "Default: the file's name and unit for it.", "TEXT")] = None
    size: Annotated[str | None, _option("--size", "Such as 180x60mm, 18x6cm or 7x2.5in. Default: to fit.", "SIZE")] = (
        None
    )
    dpi: Annotated[
        int | None, _option("--dpi", "Default: 160, and 300 for the bitmaps in SVG and PDF.", "DOTS", min=30, max=1200)
    ] = None

    def resolved(self) -> Page:
        """Call this before importing what needs matplotlib."""
        if not find_spec("matplotlib"):
            raise InputError("plot needs matplotlib; install tightframe with its plot extra: pip install '.[plot]'")
        if self.output == "-" and sys.stdout.isatty():
            raise InputError("a picture cannot go to a terminal; give -o FILE.png")
        format = self.format or (Kind.PNG if self.output == "-" else Path(self.output).suffix[1:].lower())
        if format not in list(Kind):
            raise InputError(f"the name {self.output} does not tell the format; end it in .png, .svg or .pdf")
        return Page(self.output, str(format), self._inches(), self.dpi, self.title, self.xlabel, self.ylabel)

    def _inches(self) -> tuple[float, float] | None:
        if self.size is None:
            return None
        if not (found := re.fullmatch(r"(\d+(?:\.\d+)?) ?[x×] ?(\d+(?:\.\d+)?) ?(in|cm|mm)", self.size)):
            raise InputError(f"--size takes a width, a height and in, cm or mm, such as 180x60mm; not {self.size}")
        width, height = (float(found[side]) / PER_INCH[found[3]] for side in (1, 2))
        if not 1 <= min(width, height) <= max(width, height) <= 50:
            raise InputError(f"each side of --size must be from 1 to 50 inches (2.54 to 127 cm), not {self.size}")
        return width, height


@dataclass(frozen=True)
class Colours(Options):
    cmap: Annotated[str | None, _option("--cmap", "One of matplotlib's colour maps. Default: viridis.", "NAME")] = None
    limits: Annotated[str | None, _option("--limits", "The ends of the values' scale.", "LOW,HIGH")] = None
    log: Annotated[bool, _option("--log", "A logarithmic scale for the values.")] = False
    label: Label = None
    period: Annotated[float | None, _option("--period", "The values are angles, such as of 360 degrees.", "P")] = None

    def resolved(self) -> Colouring:
        self._require("period", above=0)
        if self.period and self.log:
            raise InputError("--log does not suit angles; leave it or --period out")
        limits = _pair(self.limits, "--limits takes two numbers, such as 0,25")
        if limits and not limits[0] < limits[1]:
            raise InputError(f"--limits takes the lower number first, not {self.limits}")
        if limits and self.log and limits[0] <= 0:
            raise InputError(f"--limits must be above 0 with --log, not {self.limits}")
        return Colouring(self.cmap, limits, self.log, self.label, self.period)


@dataclass(frozen=True)
class Angle(Options):
    unroll: Annotated[bool, _option("--unroll", "Lay the points out flat by their graph.")] = False
    view: Annotated[
        str | None, _option("--view", "From where a cloud in space is seen, in degrees.", "AZIMUTH,ELEVATION")
    ] = None

    def resolved(self) -> Viewpoint:
        return Viewpoint(self.unroll, _pair(self.view, "--view takes two angles in degrees, such as -60,30"))


def parse_numbers(text: str | None, option: str) -> list[int] | None:
    if text is not None and not re.fullmatch(r"\d{1,9}(, *\d{1,9})*", text):
        raise InputError(f"{option} takes whole numbers with commas between, not {text}")
    return None if text is None else [int(number) for number in text.split(",")]


def parse_period(text: str | None) -> list[str] | None:
    if text is not None and text.count(",") != 1:
        raise InputError(f"--between takes two times with a comma between, not {text}")
    return None if text is None else [time.strip() for time in text.split(",")]


def _pair(text: str | None, expected: str) -> tuple[float, float] | None:
    if text is None:
        return None
    try:
        first, second = map(float, text.split(","))
    except ValueError:
        first = second = math.nan
    if not math.isfinite(first - second):
        raise InputError(f"{expected}, not {text}")
    return first, second
