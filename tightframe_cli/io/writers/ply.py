"""A result as a copy of the PLY file that held the values."""

import io
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from plyfile import PlyData, PlyElement, PlyListProperty

from tightframe_cli.errors import InputError
from tightframe_cli.io.classes import decode, is_text
from tightframe_cli.io.damage import reading
from tightframe_cli.io.items import fields_table
from tightframe_cli.io.model import ResultBlock, ResultHeader, Source
from tightframe_cli.io.readers.ply import read_ply
from tightframe_cli.io.writers.copies import rows_in_copy


def write_ply(path: Path, header: ResultHeader, blocks: Iterable[ResultBlock], template: Source) -> None:
    """Each estimate takes the place of the property that it came from; everything else stays."""
    if header.classes is not None and is_text(header.classes):
        raise InputError("PLY cannot hold classes that are text; write CSV or HDF5 instead")
    with reading(template.name):
        ply = read_ply(template)
        vertex = ply["vertex"]
        order = rows_in_copy(fields_table(vertex.data), header.rows, template)
    properties = {name: vertex[name] for name in vertex.data.dtype.names}
    names, marks = (
        iter(["_".join(name.split()) for name in part]) for part in (header.column_names(), header.labelled_names())
    )
    for block in blocks:
        for column in decode(block.estimate[order], header.classes).T:
            name = next(names)
            properties[name] = _like(properties.get(name), column, header.classes is not None)
        for mark in [] if block.labelled is None else block.labelled[order].T:
            properties[next(marks)] = mark.astype(np.uint8)

    data = np.empty(vertex.count, [(name, column.dtype) for name, column in properties.items()])
    for name, column in properties.items():
        data[name] = column
    lists = [part for part in vertex.properties if isinstance(part, PlyListProperty)]
    types = {"len_types": {p.name: p.len_dtype for p in lists}, "val_types": {p.name: p.val_dtype for p in lists}}
    elements = [
        PlyElement.describe(data, "vertex", comments=vertex.comments, **types) if e is vertex else e for e in ply
    ]
    comments = [*ply.comments, f"tightframe {json.dumps(dict(header.options), sort_keys=True, default=str)}"]
    copy = PlyData(elements, ply.text, ply.byte_order, comments, ply.obj_info)
    with path.open("wb") as file:
        file.write(f"{copy.header}\n".encode("ascii"))
        for element in elements:
            _write_element(element, copy, file)


def _like(original: NDArray[Any] | None, column: NDArray[Any], is_class: bool) -> NDArray[Any]:
    """Colours and classes stay whole numbers, since viewers expect them so; other whole numbers become doubles."""
    if original is None or original.dtype.kind == "O":
        return column
    if original.dtype.kind == "f":
        return column.astype(original.dtype)
    if original.dtype.itemsize > 1 and not is_class:
        return column
    limits = np.iinfo(original.dtype)
    rounded = np.clip(np.rint(column), limits.min, limits.max)
    return np.where(np.isnan(column), original, rounded).astype(original.dtype)


def _write_element(element: PlyElement, ply: PlyData, file: BinaryIO) -> None:
    """plyfile writes faces one at a time. Those that it mapped from a binary file are written back in one piece."""
    if isinstance(element.data, np.memmap):
        file.write(element.data.view(np.uint8).data)
        return
    alone = PlyData([element], ply.text, ply.byte_order)
    buffer = io.BytesIO()
    alone.write(buffer)
    file.write(buffer.getbuffer()[len(alone.header) + 1 :])
