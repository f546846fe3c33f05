"""`tightframe build-graph`."""

from tightframe_cli.cli.command import command
from tightframe_cli.cli.options import Geometry
from tightframe_cli.io.options import GeometryOptions


@command(without={"frame", "seed", "missing"})
def build_graph(geometry: Geometry, options: GeometryOptions, output: str = "-") -> None:
    """Build the neighbourhood graph and store it.

    Example: tightframe build-graph points.h5 --graph wknn -k 7 -o graph.h5
    """
    from tightframe_cli.commands.build import build_graph_file

    build_graph_file(geometry, options, output)
