"""Graph and frame files, for the library."""

import os
from dataclasses import replace

import numpy as np

from tightframe_cli.api.built import BuiltFrame, BuiltGraph
from tightframe_cli.errors import InputError
from tightframe_cli.io.sources import open_source
from tightframe_cli.io.store.stages import is_stage, read_stage, write_stage


def load(path: str | os.PathLike[str]) -> BuiltGraph:
    """The graph or frame in a file that `save`, `build-graph` or `build-frame` wrote."""
    with open_source(os.fspath(path)) as source:
        if not is_stage(source):
            raise InputError(f"{source} is not a graph or frame file")
        stage = read_stage(source)
    return BuiltFrame(stage) if stage.spectral or stage.haar else BuiltGraph(stage)


def save(path: str | os.PathLike[str], built: BuiltGraph) -> None:
    """Store a graph or frame, as a file that every command takes for its geometry."""
    rows = built.stage.rows
    ids = None if rows.ids is None else np.array(list(map(str, rows.ids)), object)
    write_stage(os.fspath(path), replace(built.stage, rows=replace(rows, ids=ids)))
