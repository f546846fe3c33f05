"""`tightframe denoise`."""

from typing import Annotated

import typer

from tightframe_cli.cli.command import command
from tightframe_cli.cli.options import Geometry
from tightframe_cli.io.options import GeometryOptions, JobOptions
from tightframe_cli.options import EstimatorOptions

Values = Annotated[
    str, typer.Argument(metavar="VALUES", help="A row per point and a column per signal; NaN or empty is not observed.")
]


@command()
def denoise(
    geometry: Geometry, values: Values, estimator: EstimatorOptions, options: GeometryOptions, job: JobOptions
) -> None:
    """Remove the noise from values on a point cloud or graph, and fill their gaps.

    Example: tightframe denoise points.h5 values.h5 -o clean.h5
    """
    from tightframe_cli.commands.denoise import denoise_files

    denoise_files(geometry, values, options, estimator, job)
