"""Surfaces and maps of the cortex in GIFTI and in FreeSurfer's formats, by nibabel: a row per vertex."""

import math
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np
from nibabel import FileHolder, freesurfer, gifti

from tightframe_cli.errors import InputError
from tightframe_cli.io.hdf5 import decoded
from tightframe_cli.io.readers.links import mesh_geometry
from tightframe_cli.io.sources import first_bytes
from tightframe_cli.io.table import Column, Request, Table, array_table

POINTS, TRIANGLES, NODES = 1008, 1009, 2002  # NIfTI's codes for what an array is


def read_gifti(request: Request, stack: ExitStack) -> Table:
    image = gifti.GiftiImage.from_file_map({"image": FileHolder(str(request.source.path))})
    arrays = {array.intent: array.data for array in image.darrays}
    maps, names = [array for array in image.darrays if array.intent not in (POINTS, TRIANGLES)], []
    if not maps:
        return _surface(arrays[POINTS], arrays.get(TRIANGLES, np.empty((0, 3))))
    if len({len(array.data) for array in maps}) > 1 or NODES in arrays:
        raise InputError(f"{request.source.name} has maps on only some vertices; save each with a value per vertex")
    cells = np.column_stack([array.data for array in maps])
    if len({array.meta.get("Name") for array in maps} - {None, ""}) == cells.shape[1] == len(maps):
        names = [array.meta["Name"] for array in maps]
    if request.classes and (classes := image.labeltable.get_labels_as_dict()):
        cells = np.vectorize(lambda key: classes.get(key, "").replace("???", ""), [object])(cells)
    table = _maps(cells, names=np.array(names, object) if names else None)
    return replace(table, geometry=_surface(arrays[POINTS], arrays[TRIANGLES]).geometry) if POINTS in arrays else table


def read_freesurfer(request: Request, stack: ExitStack) -> Table:
    path, start = request.source.path, first_bytes(request.source.path, 2**10)
    if request.source.name.endswith(".annot"):
        codes, _, classes = freesurfer.read_annot(path)
        return _maps(decoded(np.array([*classes, b""]))[codes, None])
    if start.startswith(b"\xff\xff\xfe"):
        return _surface(*freesurfer.read_geometry(path))
    if start.startswith(b"\xff\xff\xff"):
        if len(cells := freesurfer.read_morph_data(path)) != int.from_bytes(start[3:7]):
            raise ValueError("it has fewer values than it declares")
        return _maps(cells[:, None])
    image = freesurfer.MGHImage.from_bytes(path.read_bytes())
    if math.prod(shape := tuple(map(int, image.shape))) > path.stat().st_size:
        raise ValueError(f"it declares the shape {shape}")
    if 1 not in shape[:3]:
        raise InputError(f"{request.source.name} is a volume; sample it on a surface, as mri_vol2surf does")
    return _maps(np.asarray(image.dataobj).reshape(math.prod(shape[:3]), -1, order="F"))


def _surface(points: Any, triangles: Any) -> Table:
    return Table(len(points), [*map(Column.of, "xyz", points.T)], geometry=lambda: mesh_geometry(points, [triangles]))


def _maps(cells: Any, **labels: Any) -> Table:
    return array_table(cells[:, 0] if cells.shape[1] == 1 else cells, **labels)
