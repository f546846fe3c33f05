"""`tightframe denoise`."""

from tightframe_cli.cli.command import command
from tightframe_cli.cli.options import Geometry, Values
from tightframe_cli.io.options import GeometryOptions, JobOptions
from tightframe_cli.options import EstimatorOptions, SideFiles


@command()
def denoise(
    geometry: Geometry,
    estimator: EstimatorOptions,
    files: SideFiles,
    options: GeometryOptions,
    job: JobOptions,
    values: Values = None,
) -> None:
    """Remove the noise from values on a point cloud or graph, and fill their gaps.

    Example: tightframe denoise points.h5 values.h5 -o clean.h5
    """
    from tightframe_cli.commands.denoise import denoise_files

    denoise_files(geometry, values, options, estimator, files, job)
