"""OBJ, STL and OFF, by trimesh: a row per distinct vertex, in the order in which the file first has each."""

import io
import logging
import re
from contextlib import ExitStack

import numpy as np
import pandas as pd
import trimesh

from tightframe_cli.errors import InputError
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.io.readers.links import mesh_geometry
from tightframe_cli.io.readers.registry import format_of
from tightframe_cli.io.stores import REMEDY
from tightframe_cli.io.table import Column, Request, Table

log = logging.getLogger(__name__)


def read_mesh(request: Request, stack: ExitStack) -> Table:
    source, format = request.source, format_of(request.source)
    require_memory(20 * source.path.stat().st_size, f"reading {source.name}", REMEDY)
    data = source.path.read_bytes()
    if format == "obj":  # trimesh would split and renumber the vertices by material, texture and normal
        data = re.sub(rb"(?m)^(usemtl|vt|vn)\s.*|/\S*", b"", data).replace(b"\t", b" ")
        if (relative := re.search(rb"(?m)^f .*-", data)) and b"\nv " in data[relative.end() :]:
            raise InputError(f"{source.name} counts its faces' corners backwards, part by part; save it as PLY")
    kind = None if format == "obj" and b"\nf " not in data else "mesh"
    mesh = trimesh.load(io.BytesIO(data), format, force=kind, process=False, maintain_order=True, skip_materials=True)
    merged = pd.DataFrame(mesh.vertices + 0).groupby([0, 1, 2], sort=False, dropna=False).ngroup().to_numpy()
    kept = np.flatnonzero(np.diff(np.maximum.accumulate(merged), prepend=-1))
    points, faces = np.asarray(mesh.vertices)[kept], merged[getattr(mesh, "faces", np.empty((0, 3), int))]
    declared = re.search(rb"OFF\s+\d+\s+(\d+)", data[:4096]) if format == "off" else None
    if not len(kept) or (declared and len(faces) < int(declared[1])):
        raise ValueError("it has no vertices, or fewer faces than it declares")
    if len(kept) < len(merged) and (request.purpose == "geometry" or source.claimed):
        log.info("Merged: %s repeated vertices", f"{len(merged) - len(kept):,}")
    columns = [*map(Column.of, "xyz", points.T)]
    if mesh.visual.kind == "vertex" and len(colours := mesh.visual.vertex_colors):
        columns += map(Column.of, ("red", "green", "blue"), colours[kept].T)
    return Table(len(kept), columns, geometry=lambda: mesh_geometry(points, [faces]))
