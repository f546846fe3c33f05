"""`tightframe build-frame`."""

from tightframe_cli.cli.command import command
from tightframe_cli.cli.options import Geometry
from tightframe_cli.io.options import GeometryOptions


@command(without={"missing"})
def build_frame(geometry: Geometry, options: GeometryOptions, output: str = "-") -> None:
    """Build the frame and store it with its graph, for any number of later runs.

    Example: tightframe build-frame points.h5 --laplacian norm -o frame.h5
    """
    from tightframe_cli.commands.build import build_frame_file

    build_frame_file(geometry, options, output)
