"""PLY point clouds and meshes: a table of the vertices' properties, and the sides of the faces."""

import re
import warnings
from dataclasses import replace
from functools import partial

import numpy as np
from plyfile import PlyData, PlyElementParseError

from tightframe_cli.arrays import Indices
from tightframe_cli.errors import InputError
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.io.items import Item, fields_table
from tightframe_cli.io.model import Source
from tightframe_cli.io.sources import first_bytes
from tightframe_cli.io.stores import REMEDY

CORNERS = ("vertex_indices", "vertex_index")


def read_ply(source: Source) -> PlyData:
    size = source.path.stat().st_size
    header = first_bytes(source.path, 2**16).partition(b"end_header")[0]
    if (count := sum(map(int, re.findall(rb"element\s+\S+\s+(\d+)", header)))) > size:
        raise ValueError(f"it declares {count:,} elements in {size:,} bytes")
    require_memory(2 * size + 150 * count, f"reading {source.name}", REMEDY)
    with warnings.catch_warnings(action="ignore"):
        try:  # plyfile maps faces that are all triangles, and parses any others one by one
            ply = PlyData.read(str(source.path), known_list_len={"face": dict.fromkeys(CORNERS, 3)})
        except PlyElementParseError:
            ply = PlyData.read(str(source.path))
    if "vertex" not in ply:
        raise InputError(f"{source.name} has no element named vertex")
    return ply


def open_ply(source: Source) -> Item:
    ply = read_ply(source)
    is_mesh = any(name in ply and ply[name].count for name in ("face", "edge"))
    return replace(fields_table(ply["vertex"].data), sides=partial(_sides, ply) if is_mesh else None)


def _sides(ply: PlyData) -> Indices:
    sides = []
    if "face" in ply and ply["face"].count:
        faces = next(ply["face"][name] for name in CORNERS if name in ply["face"])
        shapes = [faces] if faces.ndim == 2 else [[f for f in faces if len(f) == size] for size in set(map(len, faces))]
        sides += [np.stack([corners, np.roll(corners, 1, axis=1)], axis=-1).reshape(-1, 2) for corners in shapes]
    if "edge" in ply and ply["edge"].count:
        sides.append(np.column_stack([ply["edge"]["vertex1"], ply["edge"]["vertex2"]]))
    return np.concatenate(sides).astype(np.int64)
