"""PLY point clouds and meshes, by plyfile: a row per vertex, and a column per property."""

import re
import shutil
import tempfile
import warnings
from contextlib import ExitStack
from typing import Any

import numpy as np
from plyfile import PlyData, PlyProperty

from tightframe_cli.errors import InputError
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.geometry import Geometry
from tightframe_cli.io.model import Source
from tightframe_cli.io.readers.links import mesh_geometry
from tightframe_cli.io.sources import first_bytes
from tightframe_cli.io.stores import REMEDY
from tightframe_cli.io.table import Request, Table, array_table

CORNERS = ("vertex_indices", "vertex_index")


def read_ply(request: Request, stack: ExitStack) -> Table:
    ply = load_ply(request.source, stack)
    axes = [axis for axis in "xyz" if axis in ply["vertex"]]

    def geometry() -> Geometry:
        faces: Any = next((ply["face"][name] for name in CORNERS if "face" in ply and name in ply["face"]), np.empty(0))
        kinds = (
            [faces] if faces.ndim == 2 else [np.array([f for f in faces if len(f) == n]) for n in {*map(len, faces)}]
        )
        kinds += [np.column_stack([ply["edge"]["vertex1"], ply["edge"]["vertex2"]])] if "edge" in ply else []
        return mesh_geometry(np.column_stack([ply["vertex"][axis] for axis in axes]), kinds)

    return array_table(ply["vertex"].data, geometry=geometry if axes else None)


def load_ply(source: Source, stack: ExitStack) -> PlyData:
    size, header = source.path.stat().st_size, first_bytes(source.path, 2**16).partition(b"end_header")[0]
    text = header.decode("ascii", "backslashreplace")
    elements = re.findall(r"(?ms)^element\s+\S+\s+(\d+)(.*?)(?=^element|\Z)", text)
    if (count := sum(int(rows) for rows, _ in elements)) > size:
        raise ValueError(f"it declares {count:,} elements in {size:,} bytes")
    require_memory(2 * size + 150 * count, f"reading {source.name}", REMEDY)
    file: Any = stack.enter_context(source.path.open("rb"))
    if not header.isascii():  # plyfile reads only ASCII, so it gets a copy whose comments are escaped
        file.seek(len(header))
        (copy := stack.enter_context(tempfile.TemporaryFile())).write(text.encode())  # noqa: SIM115
        shutil.copyfileobj(file, copy)
        (file := copy).seek(0)
    # plyfile maps faces if it is told that all are triangles, which the size shows. It parses others one by one.
    spare = size - len(header) - sum(int(rows) * _row_size(properties) for rows, properties in elements)
    triangles = {"face": dict.fromkeys(CORNERS, 3)} if spare == len("end_header\n") else {}
    with warnings.catch_warnings(action="ignore"):
        ply = PlyData.read(file, known_list_len=triangles)
    if "vertex" not in ply:
        raise InputError(f"{source.name} has no element named vertex")
    return ply


def _row_size(properties: str) -> int:
    """In bytes, if each list has three entries."""
    found = re.findall(r"(?m)^property\s+(?:list\s+(\w+)\s+)?(\w+)", properties)
    types = [name for length, entry in found for name in ([length, *[entry] * 3] if length else [entry])]
    return sum(np.dtype(PlyProperty("any", name).dtype()).itemsize for name in types)
