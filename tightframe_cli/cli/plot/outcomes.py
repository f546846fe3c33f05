"""The plots of values and results: `values`, `map`, `series` and `classes`."""

from typing import Annotated

import typer

from tightframe_cli.cli.command import command
from tightframe_cli.cli.options import Geometry
from tightframe_cli.cli.plot.picture import Angle, Colours, Column, Picture, parse_period
from tightframe_cli.io.options import GeometryOptions

NO_BUILDING = {"graph", "frame", "cache_dir", "seed"}

Values = Annotated[str, typer.Argument(metavar="VALUES", help="The values, as they were given to denoise.")]
Denoised = Annotated[str | None, typer.Argument(metavar="[RESULT]", help="What denoise made of VALUES.")]
Classes = Annotated[str, typer.Argument(metavar="RESULT", help="What classify wrote, or a file of labels.")]
Counts = Annotated[bool, typer.Option("--counts", help="Show the counts of a result that has rates too.")]
Mapped = Annotated[
    str | None,
    typer.Argument(metavar="[RESULT]", help="What denoise wrote. One of --at or --grid is its own GEOMETRY."),
]
Sites = Annotated[str | None, typer.Option("--sites", metavar="FILE", help="Points to mark, such as those measured.")]
Stations = Annotated[
    list[str] | None,
    typer.Option("--at", metavar="ID", help="Or the row from 1, or X,Y. Repeat it for more. Default: the first."),
]
Between = Annotated[
    str | None, typer.Option("--between", metavar="FROM,TO", help="Such as 2024-03-01,2024-03-31. Default: all times.")
]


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
    from tightframe_cli.commands.plot.outcomes import Shown, plot_values

    shown = Shown(column, angle.resolved(), colours.resolved(), counts)
    plot_values([geometry, values, *([result] if result else [])], shown, options, page)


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
    from tightframe_cli.commands.plot.outcomes import Shown, plot_map

    shown = Shown(column, angle.resolved(), colours.resolved(), counts)
    plot_map([geometry, result or geometry], sites, shown, options, page)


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


@command(without=NO_BUILDING)
def classes(
    geometry: Geometry, result: Classes, options: GeometryOptions, angle: Angle, picture: Picture, column: Column = None
) -> None:
    """Each point's class, with the given labels ringed, beside the confidence.

    Example: tightframe plot classes points.h5 classes.csv -o classes.png
    """
    page = picture.resolved()
    from tightframe_cli.commands.plot.outcomes import Shown, plot_classes

    plot_classes([geometry, result], Shown(column, angle.resolved()), options, page)
