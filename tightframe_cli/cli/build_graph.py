"""`tightframe build-graph`."""

from tightframe_cli.cli.command import command
from tightframe_cli.cli.options import Geometry
from tightframe_cli.options import BuildOptions


@command(without={"frame", "seed", "missing"})
def build_graph(geometry: Geometry, options: BuildOptions, output: str = "-") -> None:
    """Build the neighbourhood graph and store it.

    Example: tightframe build-graph points.h5 --graph wknn -k 7 -o graph.h5
    """
    from tightframe_cli.pipeline.build import build_graph_file

    build_graph_file(geometry, options, output)
