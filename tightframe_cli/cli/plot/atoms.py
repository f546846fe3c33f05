"""The plots of the frame paper: `filters`, `atoms`, `eigenvectors` and `threshold`."""

from typing import Annotated

import typer

from tightframe_cli.cli.command import command
from tightframe_cli.cli.eval import Result, TrueSigma, Truth
from tightframe_cli.cli.options import Geometry
from tightframe_cli.cli.plot.picture import Angle, Bands, Picture, parse_numbers
from tightframe_cli.io.options import GeometryOptions

ONE_FRAME = {"missing", "store_matrices"}

At = Annotated[
    str | None, typer.Option("--at", metavar="ID", help="Without ids, the row from 1. Default: a central one.")
]
Index = Annotated[str | None, typer.Option("--index", metavar="J,J,...", help="From 1. Default: 2,10,30,100.")]


@command(without={*ONE_FRAME, "trees", "tree"})
def filters(geometry: Geometry, options: GeometryOptions, picture: Picture) -> None:
    """The spectral frame's filter bank.

    Example: tightframe plot filters frame.h5 -o filters.svg
    """
    page = picture.resolved()
    from tightframe_cli.commands.plot.atoms import plot_filters

    plot_filters(geometry, options, page)


@command(without=ONE_FRAME)
def atoms(
    geometry: Geometry, options: GeometryOptions, angle: Angle, picture: Picture, at: At = None, band: Bands = None
) -> None:
    """The frame's atoms at one point, band by band.

    Example: tightframe plot atoms frame.h5 --band 0,2,5,7 --unroll -o atoms.png
    """
    page = picture.resolved()
    from tightframe_cli.commands.plot.atoms import plot_atoms

    plot_atoms(geometry, at, parse_numbers(band, "--band"), options, angle.resolved(), page)


@command(without={*ONE_FRAME, "engine", "bands", "base", "order", "trees", "tree"})
def eigenvectors(
    geometry: Geometry, options: GeometryOptions, angle: Angle, picture: Picture, index: Index = None
) -> None:
    """Eigenvectors of the Laplacian.

    Example: tightframe plot eigenvectors frame.h5 --index 10,30,50,100 -o modes.png
    """
    page = picture.resolved()
    from tightframe_cli.commands.plot.atoms import plot_eigenvectors

    plot_eigenvectors(geometry, parse_numbers(index, "--index"), options, angle.resolved(), page)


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
    page = picture.resolved()
    from tightframe_cli.commands.plot.atoms import plot_threshold

    plot_threshold([geometry, result, truth], sigma, options, page)
