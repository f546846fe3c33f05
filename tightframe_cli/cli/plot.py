"""`tightframe plot`, with a subcommand for each picture."""

import re
import sys
from dataclasses import dataclass
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from tightframe_cli.cli.command import command
from tightframe_cli.cli.denoise import Values
from tightframe_cli.cli.eval import Result, TrueSigma, Truth
from tightframe_cli.cli.options import Geometry
from tightframe_cli.errors import InputError
from tightframe_cli.io.options import GeometryOptions
from tightframe_cli.options import Options

NO_BUILDING = {"graph", "frame", "cache_dir", "seed"}
ONE_FRAME = {"missing", "store_matrices"}

plot = typer.Typer(
    no_args_is_help=True,
    help="Draw values, classes and frames, as PNG, SVG or PDF.\n\n"
    "Example: tightframe plot values points.h5 values.h5 clean.h5 -o clean.png",
)


class Kind(StrEnum):
    PNG = "png"
    SVG = "svg"
    PDF = "pdf"


@dataclass(frozen=True)
class Picture(Options):
    output: str = "-"
    format: Annotated[
        Kind | None, typer.Option("--format", help="Default: by the extension, and png on standard output.")
    ] = None

    def resolved(self) -> tuple[str, str]:
        """The file and its format. Call this before importing what needs matplotlib."""
        if not find_spec("matplotlib"):
            raise InputError("plot needs matplotlib; install tightframe with its plot extra: pip install '.[plot]'")
        if self.output == "-" and sys.stdout.isatty():
            raise InputError("a picture cannot go to a terminal; give -o FILE.png")
        format = self.format or (Kind.PNG if self.output == "-" else Path(self.output).suffix[1:].lower())
        if format not in list(Kind):
            raise InputError(f"the name {self.output} does not tell the format; end it in .png, .svg or .pdf")
        return self.output, str(format)


@dataclass(frozen=True)
class Angle(Options):
    unroll: Annotated[bool, typer.Option("--unroll", help="Lay the points out flat by their graph.")] = False
    view: Annotated[
        str | None,
        typer.Option("--view", metavar="AZIMUTH,ELEVATION", help="From where a cloud in space is seen, in degrees."),
    ] = None

    def resolved(self) -> tuple[bool, tuple[float, float] | None]:
        if self.view is None:
            return self.unroll, None
        if not (found := re.fullmatch(r"(-?\d{1,3}(?:\.\d*)?), *(-?\d{1,3}(?:\.\d*)?)", self.view)):
            raise InputError(f"--view takes two angles in degrees, such as -60,30, not {self.view}")
        return self.unroll, (float(found[1]), float(found[2]))


def _numbers(text: str | None, option: str) -> list[int] | None:
    if text is not None and not re.fullmatch(r"\d{1,9}(, *\d{1,9})*", text):
        raise InputError(f"{option} takes whole numbers with commas between, not {text}")
    return None if text is None else [int(number) for number in text.split(",")]


Column = Annotated[
    str | None, typer.Option("--column", metavar="NAME", help="Or its number from 1. Default: the first.")
]
Denoised = Annotated[str | None, typer.Argument(metavar="[RESULT]", help="What denoise made of VALUES.")]
Classes = Annotated[str, typer.Argument(metavar="RESULT", help="What classify wrote, or a file of labels.")]
At = Annotated[
    str | None, typer.Option("--at", metavar="ID", help="Without ids, the row from 1. Default: a central one.")
]
Bands = Annotated[str | None, typer.Option("--band", metavar="K,K,...", help="From 0, the coarsest. Default: all.")]
Index = Annotated[str | None, typer.Option("--index", metavar="J,J,...", help="From 1. Default: 2,10,30,100.")]


@plot.command()
@command(without=NO_BUILDING)
def values(
    geometry: Geometry,
    values: Values,
    options: GeometryOptions,
    angle: Angle,
    picture: Picture,
    result: Denoised = None,
    column: Column = None,
) -> None:
    """Noisy, denoised and residual side by side on one colour scale; without RESULT, the values alone.

    Example: tightframe plot values points.h5 values.h5 clean.h5 -o clean.png
    """
    output = picture.resolved()
    from tightframe_cli.commands.plot import plot_values

    plot_values([geometry, values, *([result] if result else [])], column, options, angle.resolved(), output)


@plot.command()
@command(without=NO_BUILDING)
def classes(
    geometry: Geometry, result: Classes, options: GeometryOptions, angle: Angle, picture: Picture, column: Column = None
) -> None:
    """Each point's class, with the given labels ringed.

    Example: tightframe plot classes points.h5 classes.csv -o classes.png
    """
    output = picture.resolved()
    from tightframe_cli.commands.plot import plot_classes

    plot_classes([geometry, result], column, options, angle.resolved(), output)


@plot.command()
@command(without={*ONE_FRAME, "trees", "tree"})
def filters(geometry: Geometry, options: GeometryOptions, picture: Picture) -> None:
    """The spectral frame's filter bank.

    Example: tightframe plot filters frame.h5 -o filters.svg
    """
    output = picture.resolved()
    from tightframe_cli.commands.plot import plot_filters

    plot_filters(geometry, options, output)


@plot.command()
@command(without=ONE_FRAME)
def atoms(
    geometry: Geometry, options: GeometryOptions, angle: Angle, picture: Picture, at: At = None, band: Bands = None
) -> None:
    """The frame's atoms at one point, band by band.

    Example: tightframe plot atoms frame.h5 --band 0,2,5,7 --unroll -o atoms.png
    """
    output = picture.resolved()
    from tightframe_cli.commands.plot import plot_atoms

    plot_atoms(geometry, at, _numbers(band, "--band"), options, angle.resolved(), output)


@plot.command()
@command(without={*ONE_FRAME, "engine", "bands", "base", "order", "trees", "tree"})
def eigenvectors(
    geometry: Geometry, options: GeometryOptions, angle: Angle, picture: Picture, index: Index = None
) -> None:
    """Eigenvectors of the Laplacian.

    Example: tightframe plot eigenvectors frame.h5 --index 10,30,50,100 -o modes.png
    """
    output = picture.resolved()
    from tightframe_cli.commands.plot import plot_eigenvectors

    plot_eigenvectors(geometry, _numbers(index, "--index"), options, angle.resolved(), output)


@plot.command()
@command(without={"store_matrices"})
def threshold(
    geometry: Geometry,
    result: Result,
    truth: Truth,
    options: GeometryOptions,
    picture: Picture,
    sigma: TrueSigma = None,
) -> None:
    """The error over the threshold, beside the oracle bound and what RESULT achieved.

    Example: tightframe plot threshold frame.h5 clean.h5 truth.h5 -o curve.pdf
    """
    output = picture.resolved()
    from tightframe_cli.commands.plot import plot_threshold

    plot_threshold([geometry, result, truth], sigma, options, output)
