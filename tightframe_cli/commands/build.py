"""The commands that end in a graph or frame file."""

import sys

from tightframe_cli.api.build import frame_stage, graph_stage
from tightframe_cli.commands.inputs import open_geometry
from tightframe_cli.errors import InputError
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.io.options import GeometryOptions
from tightframe_cli.io.store.stages import write_stage


def build_graph_file(geometry: str, options: GeometryOptions, output: str) -> None:
    _refuse_terminal(output)
    with open_geometry(output, options, geometry) as (builder, _):
        stage = graph_stage(builder, "build-graph")
    write_stage(output, stage)


def build_frame_file(geometry: str, options: GeometryOptions, output: str) -> None:
    _refuse_terminal(output)
    with open_geometry(output, options, geometry) as (builder, _):
        if matrices := options.frame.store_matrices:
            require_memory(
                32.0 * builder.rows.count**2, "--store-matrices", "leave it out: no method needs the matrices"
            )
        stage = frame_stage(builder, "build-frame")
    write_stage(output, stage, matrices)


def _refuse_terminal(output: str) -> None:
    if output == "-" and sys.stdout.isatty():
        raise InputError("the output is HDF5, which a terminal cannot show; give -o FILE, or pipe it on")
