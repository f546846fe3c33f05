"""The plots that compute what they show: `validation`, `scales` and `bands`."""

from typing import Annotated

import typer

from tightframe_cli.cli.command import command
from tightframe_cli.cli.options import Geometry, Values
from tightframe_cli.cli.plot.picture import Angle, Bands, Colours, Column, Label, Picture, parse_numbers
from tightframe_cli.cli.scales import Exposure, NoiseOption
from tightframe_cli.cli.validate import NOT_FOR_VALIDATION
from tightframe_cli.io.options import GeometryOptions
from tightframe_cli.options import EstimatorOptions, SideFiles, ValidationOptions

ONLY_SPECTRAL = {"frame", "store_matrices", "trees", "tree"}

Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="NAME", help="Repeat it for more. Default: the six with the least p."),
]


@command(without={*NOT_FOR_VALIDATION, "xlabel", "ylabel"})
def validation(
    geometry: Geometry,
    plan: ValidationOptions,
    estimator: EstimatorOptions,
    files: SideFiles,
    options: GeometryOptions,
    picture: Picture,
    values: Values = None,
    column: Column = None,
    label: Label = None,
) -> None:
    """What validate finds: predictions of hidden readings, their error beside baselines, and their intervals.

    Example: tightframe plot validation stations.csv readings.csv --blocks -o validation.pdf
    """
    page = picture.resolved()
    from tightframe_cli.commands.plot.checks import plot_validation

    plot_validation((geometry, values), column, label, options, estimator, files, plan, page)


@command(without=ONLY_SPECTRAL)
def scales(
    geometry: Geometry,
    options: GeometryOptions,
    picture: Picture,
    values: Values = None,
    noise: NoiseOption = None,
    exposure: Exposure = None,
    column: Columns = None,
) -> None:
    """What scales finds: each band's share of the variance, beside that of noise.

    Example: tightframe plot scales points.h5 values.h5 -o spectrum.pdf
    """
    page = picture.resolved()
    from tightframe_cli.commands.plot.checks import plot_scales

    asked, files = EstimatorOptions(noise=noise), SideFiles(exposure=exposure)
    plot_scales((geometry, values), column or (), options, asked, files, page)


@command(without={*ONLY_SPECTRAL, "period"})
def bands(
    geometry: Geometry,
    options: GeometryOptions,
    angle: Angle,
    picture: Picture,
    colours: Colours,
    values: Values = None,
    noise: NoiseOption = None,
    exposure: Exposure = None,
    column: Column = None,
    band: Bands = None,
) -> None:
    """A signal split into its bands, each drawn on the geometry.

    Example: tightframe plot bands points.h5 values.h5 --band 0,2,4 -o bands.png
    """
    page = picture.resolved()
    from tightframe_cli.commands.plot.checks import plot_bands
    from tightframe_cli.commands.plot.outcomes import Shown

    shown = Shown(column, angle.resolved(), colours.resolved())
    asked, files = EstimatorOptions(noise=noise), SideFiles(exposure=exposure)
    plot_bands((geometry, values), parse_numbers(band, "--band"), shown, options, asked, files, page)
