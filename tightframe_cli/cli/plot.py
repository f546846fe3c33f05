"""`tightframe plot`, with a subcommand for each picture."""

from typing import Annotated

import typer

from tightframe_cli.cli.command import command
from tightframe_cli.cli.denoise import Values
from tightframe_cli.cli.eval import Result, TrueSigma, Truth
from tightframe_cli.cli.options import Geometry
from tightframe_cli.cli.picture import Angle, Colours, Picture, parse_numbers, parse_period
from tightframe_cli.io.options import GeometryOptions

NO_BUILDING = {"graph", "frame", "cache_dir", "seed"}
ONE_FRAME = {"missing", "store_matrices"}
PAPER = "The frame"

plot = typer.Typer(
    no_args_is_help=True,
    help="Draw values, maps, series, classes and frames, as PNG, SVG or PDF.\n\n"
    "Example: tightframe plot values points.h5 values.h5 clean.h5 -o clean.png",
)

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
Counts = Annotated[bool, typer.Option("--counts", help="Show the counts of a result that has rates too.")]
Mapped = Annotated[
    str | None,
    typer.Argument(metavar="[RESULT]", help="What denoise wrote. One of --at or --grid is its own GEOMETRY."),
]
Sites = Annotated[str | None, typer.Option("--sites", metavar="FILE", help="Points to mark, such as those measured.")]
Stations = Annotated[
    list[str] | None,
    typer.Option("--at", metavar="ID", help="Without ids, the row from 1. Repeat it for more. Default: the first."),
]
Between = Annotated[
    str | None, typer.Option("--between", metavar="FROM,TO", help="Such as 2024-03-01,2024-03-31. Default: all times.")
]


@plot.command()
@command(without=NO_BUILDING)
def values(
    geometry: Geometry,
    values: Values,
    options: GeometryOptions,
    angle: Angle,
    picture: Picture,
    colours: Colours,
    result: Denoised = None,
    column: Column = None,
    counts: Counts = False,
) -> None:
    """Noisy, denoised and residual side by side; without RESULT, the values alone.

    Example: tightframe plot values points.h5 values.h5 clean.h5 -o clean.png
    """
    page = picture.resolved()
    from tightframe_cli.commands.plot.maps import Shown, plot_values

    shown = Shown(column, angle.resolved(), colours.resolved(), counts)
    plot_values([geometry, values, *([result] if result else [])], shown, options, page)


@plot.command("map")
@command(without=NO_BUILDING)
def map_with_error(
    geometry: Geometry,
    options: GeometryOptions,
    angle: Angle,
    picture: Picture,
    colours: Colours,
    result: Mapped = None,
    column: Column = None,
    counts: Counts = False,
    sites: Sites = None,
) -> None:
    """The estimate beside its standard error, at the points, at other places or on a grid.

    Example: tightframe plot map zinc.nc --sites soil.csv -o zinc.pdf
    """
    page = picture.resolved()
    from tightframe_cli.commands.plot.maps import Shown, plot_map

    shown = Shown(column, angle.resolved(), colours.resolved(), counts)
    plot_map([geometry, result or geometry], sites, shown, options, page)


@plot.command()
@command(without={*NO_BUILDING, "cmap", "log"})
def series(
    geometry: Geometry,
    values: Values,
    result: Annotated[str, typer.Argument(metavar="RESULT", help="What denoise made of VALUES.")],
    options: GeometryOptions,
    picture: Picture,
    axis: Colours,
    at: Stations = None,
    between: Between = None,
) -> None:
    """A station's series, with its readings, fills, interval and outliers.

    Example: tightframe plot series stations.csv readings.csv filled.csv --at Brest -o brest.pdf
    """
    page = picture.resolved()
    from tightframe_cli.commands.plot.stations import plot_series

    plot_series([geometry, values, result], at or (), parse_period(between), axis.resolved(), options, page)


@plot.command()
@command(without=NO_BUILDING)
def classes(
    geometry: Geometry, result: Classes, options: GeometryOptions, angle: Angle, picture: Picture, column: Column = None
) -> None:
    """Each point's class, with the given labels ringed, beside the confidence.

    Example: tightframe plot classes points.h5 classes.csv -o classes.png
    """
    page = picture.resolved()
    from tightframe_cli.commands.plot.maps import Shown, plot_classes

    plot_classes([geometry, result], Shown(column, angle.resolved()), options, page)


@plot.command(rich_help_panel=PAPER)
@command(without={*ONE_FRAME, "trees", "tree"})
def filters(geometry: Geometry, options: GeometryOptions, picture: Picture) -> None:
    """The spectral frame's filter bank.

    Example: tightframe plot filters frame.h5 -o filters.svg
    """
    page = picture.resolved()
    from tightframe_cli.commands.plot.atoms import plot_filters

    plot_filters(geometry, options, page)


@plot.command(rich_help_panel=PAPER)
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


@plot.command(rich_help_panel=PAPER)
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


@plot.command(rich_help_panel=PAPER)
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
