"""A result in a copy of a PLY file."""

import io
import re
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from plyfile import PlyData, PlyElement, PlyListProperty

from tightframe_cli.errors import InputError
from tightframe_cli.io.model import Output, ResultBlock, ResultHeader
from tightframe_cli.io.readers.ply import load_ply
from tightframe_cli.io.writers import copies


def write_ply(output: Output, header: ResultHeader, blocks: Iterable[ResultBlock]) -> None:
    """Each estimate takes the place of the property that it came from; everything else stays."""
    if copies.text_classes(header):
        raise InputError("PLY cannot hold classes that are text; write CSV or HDF5 instead")
    with copies.open_original(header, output.template, "ply") as original, ExitStack() as stack:
        if original is None:
            raise copies.no_original("ply", header)
        vertex = (ply := load_ply(original.source, stack))["vertex"]
    properties = {name: vertex[name] for name in vertex.data.dtype.names}
    marks = dict(zip([f"{name}_labelled" for name in header.column_names()], header.labelled_names(), strict=True))
    added = copies.result_columns(header, blocks, original.order)
    if any(comment.startswith("tightframe {") for comment in ply.comments):
        renamed = copies.set_aside(added, {*properties, *(f"{name}_denoised" for name in properties)})
        properties = {renamed.get(name, name): column for name, column in properties.items()}
    for name, column in added.items():
        name = re.sub(r"[^!-~]+", "_", marks.get(name) or re.sub(r"_(denoised|predicted)$", "", name))
        column = column.astype(np.uint8) if column.dtype == bool else column
        properties[name] = _like(properties.get(name), column, header.classes is not None)

    data = np.empty(vertex.count, [(name, column.dtype) for name, column in properties.items()])
    for name, column in properties.items():
        data[name] = column
    lists = [part for part in vertex.properties if isinstance(part, PlyListProperty)]
    types = {"len_types": {p.name: p.len_dtype for p in lists}, "val_types": {p.name: p.val_dtype for p in lists}}
    elements = [
        PlyElement.describe(data, "vertex", comments=vertex.comments, **types) if e is vertex else e for e in ply
    ]
    comments = [*ply.comments, f"tightframe {copies.options_text(header)}"]
    copy = PlyData(elements, ply.text, ply.byte_order, comments, ply.obj_info)
    with output.path.open("wb") as file:
        escaped = f"{copy.header}\n".encode("ascii")  # as `load_ply` left the comments
        file.write(re.sub(rb"\\x([89a-f][0-9a-f])", lambda code: bytes([int(code[1], 16)]), escaped))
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
