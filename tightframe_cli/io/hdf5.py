"""What tightframe's own HDF5 files share: a format and version, checksums, and the layout of arrays."""

import json
import math
import re
import struct
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy.sparse import csr_array

from tightframe_cli.arrays import Sparse
from tightframe_cli.errors import InputError
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.geometry import Geometry, Rows
from tightframe_cli.io.atomic import atomic_output
from tightframe_cli.io.damage import damaged, reading
from tightframe_cli.io.model import Source

FORMAT_VERSION = 1
FORMATS = ("tightframe-graph", "tightframe-frame", "tightframe-result")
CHUNK_BYTES = 2**20
SEARCHED_BYTES = 2**22  # for heaps, at each end of a file, where writers put attributes
WIDEST_TEXT = 256  # bytes


def open_to_read(source: Source) -> h5py.File:
    """Without a lock, which network file systems may refuse."""
    with reading(source.name):
        if source.path not in source.memo:
            with source.path.open("rb") as file:
                for start in {0, max(0, source.path.stat().st_size - SEARCHED_BYTES)}:
                    file.seek(start)
                    _check_heaps(file.read(SEARCHED_BYTES))
            source.memo[source.path] = "checked"
        return h5py.File(source.path, "r", locking=False)


def _check_heaps(data: bytes) -> None:
    """Walk the heaps in which HDF5 keeps text, since the library loops for ever on one with a damaged size."""
    for heap in re.finditer(rb"(?s)GCOL\x01\0\0\0(.{8})", data):
        place, end = heap.end(), heap.start() + int.from_bytes(heap[1], "little")
        while place + 16 <= min(end, len(data)):
            number, size = struct.unpack_from("<H6xQ", data, place)  # the free space has the number 0
            if not 0 < (step := 16 + -(-size // 8) * 8 if number else size) <= end - place:
                raise ValueError("a heap of text is broken")
            place += step


@contextmanager
def open_to_write(path: Path, mode: str = "w") -> Iterator[h5py.File]:
    """An HDF5 file whose metadata has checksums. Without a chunk cache, a full disk fails the write that meets it."""
    file = h5py.File(path, mode, libver=("v110", "v110"), locking=False, rdcc_nbytes=0)
    try:
        yield file
        file.flush()
    except BaseException:
        with suppress(OSError, RuntimeError):
            file.close()
        raise
    file.close()


@contextmanager
def create_own(output: str, format: str) -> Iterator[h5py.File]:
    """A new file of this format, which replaces `output` when the block has ended well."""
    with atomic_output(output) as path, open_to_write(path) as file:
        file.attrs["format"] = str(format)
        file.attrs["format-version"] = FORMAT_VERSION
        yield file
        file.attrs["checksum"] = _text_checksum([file, *_nodes(file, output)])


def own_format(source: Source) -> str | None:
    """The `format` of a file that tightframe wrote, and None for any other."""
    with reading(source.name):
        if not h5py.is_hdf5(source.path):
            return None
        with open_to_read(source) as file:
            format = file.attrs.get("format")
            if isinstance(format, str) and format in FORMATS:
                return format
            if {"format-version", "checksum"} <= set(file.attrs):
                raise damaged(source.name, "its format is unreadable")
    return None


@contextmanager
def open_own(source: Source, format: str) -> Iterator[h5py.File]:
    """A file of this format, checked. A read that fails inside the block is reported as damage."""
    if (found := own_format(source)) != format:
        raise InputError(
            f"{source.name} is not a {format} file" + (f" but a {found} file" if found else ", or is damaged")
        )
    with reading(source.name, only="h5py"), open_to_read(source) as file:
        with reading(source.name):
            if (version := int(file.attrs["format-version"])) > FORMAT_VERSION:
                raise InputError(
                    f"{source.name} has the later format version {version}, and this tightframe reads up to "
                    f"{FORMAT_VERSION}; upgrade tightframe"
                )
            if _text_checksum([file, *_nodes(file, source.name)]) != file.attrs["checksum"]:
                raise damaged(source.name, "its attributes fail their checksum")
        yield file


def _nodes(group: h5py.Group, name: str) -> Iterator[h5py.HLObject]:
    """Everything below `group`, none of which may lead to another file."""
    for key in sorted(group):
        node = group[key] if isinstance(group.get(key, getlink=True), h5py.HardLink) else None
        if node is None or (isinstance(node, h5py.Dataset) and (node.is_virtual or node.external)):
            raise InputError(f"{name}: {key} is a link to data elsewhere, which tightframe never writes; make it again")
        yield node
        if isinstance(node, h5py.Group):
            yield from _nodes(node, name)


def _text_checksum(nodes: list[h5py.HLObject]) -> int:
    """HDF5 keeps text attributes in a heap that its own checksums leave out."""
    texts = [(key, value) for node in nodes for key, value in sorted(node.attrs.items()) if isinstance(value, str)]
    return zlib.crc32(json.dumps(texts).encode())


def create_array(
    group: h5py.Group, name: str, shape: tuple[int, ...], dtype: DTypeLike, piece: tuple[int, ...] | None = None
) -> h5py.Dataset:
    """An empty dataset with checksums, chunked to be written in pieces of shape `piece`."""
    if not shape or 0 in shape:
        return group.create_dataset(name, shape, dtype)
    chunks = list(piece or shape)
    for axis, length in enumerate(chunks):
        parts = math.ceil(math.prod(chunks) * np.dtype(dtype).itemsize / CHUNK_BYTES)
        chunks[axis] = math.ceil(length / parts)
        if parts <= length:
            break
    return group.create_dataset(
        name,
        shape,
        dtype,
        chunks=tuple(chunks),
        fillvalue=np.nan if np.dtype(dtype).kind == "f" else None,
        fletcher32=np.dtype(dtype) != object,
        track_times=False,
    )


def storable(array: NDArray[Any]) -> NDArray[Any]:
    """Text as UTF-8 of fixed width, which checksums cover, unless one long text would widen all the others."""
    if array.dtype.kind not in "OU":
        return array
    texts = list(map(str.encode, array.ravel().tolist()))
    if (width := max(map(len, texts), default=0)) > WIDEST_TEXT:
        return array.astype(h5py.string_dtype())
    encoded = np.array(texts, dtype=f"S{width or 1}").reshape(array.shape)
    return np.asarray(encoded.view(h5py.string_dtype("utf-8", encoded.itemsize)))


def write_array(group: h5py.Group, name: str, array: NDArray[Any]) -> None:
    array = storable(np.asarray(array))
    create_array(group, name, array.shape, array.dtype)[...] = array


def read_array(dataset: h5py.Dataset) -> NDArray[Any]:
    """A whole dataset, if it fits in memory; text comes as Python strings."""
    size = math.prod(dataset.shape) * (dataset.dtype.itemsize + 64 * (dataset.dtype.kind in "OS"))
    require_memory(size, f"{dataset.file.filename}::{dataset.name[1:]}", "use a machine with more")
    return decoded(dataset[...])


def text_attribute(node: h5py.HLObject, name: str) -> str:
    value = node.attrs.get(name, "")
    return value.decode(errors="replace") if isinstance(value, bytes) else value if isinstance(value, str) else ""


def decoded(array: NDArray[Any]) -> NDArray[Any]:
    """Any kind of text as Python strings; numbers as they are."""
    if array.dtype.kind not in "OSU":
        return array
    cells = [cell.decode(errors="replace") if isinstance(cell, bytes) else cell for cell in array.ravel().tolist()]
    return np.array(cells, dtype=object).reshape(array.shape)


def write_sparse(group: h5py.Group, name: str, matrix: Sparse) -> None:
    """A CSR matrix, as AnnData stores it."""
    node = group.create_group(name)
    node.attrs.update({"encoding-type": "csr_matrix", "encoding-version": "0.1.0", "shape": matrix.shape})
    for part in ("data", "indices", "indptr"):
        write_array(node, part, getattr(matrix, part))


def read_sparse(group: h5py.Group) -> Sparse:
    with reading(group.file.filename):
        parts = tuple(read_array(group[part]) for part in ("data", "indices", "indptr"))
        matrix = csr_array(parts, shape=tuple(group.attrs["shape"]))
        matrix.check_format(full_check=True)
    return matrix


def write_places(group: h5py.Group, places: Geometry) -> None:
    """The dataset `points`, with what its coordinates mean."""
    write_array(group, "points", np.asarray(places.points))
    meaning = {name: getattr(places, name) for name in ("axes", "unit", "crs", "lonlat", "embedded")}
    group["points"].attrs["meaning"] = json.dumps(meaning)


def read_places(points: h5py.Dataset) -> Geometry:
    meaning = json.loads(points.attrs.get("meaning", "{}"))
    return Geometry(Rows(len(points)), read_array(points), **meaning | {"axes": tuple(meaning.get("axes", ()))})


def write_options(node: h5py.HLObject, options: Mapping[str, Any]) -> None:
    node.attrs["options"] = json.dumps(dict(options), sort_keys=True, default=lambda value: value.tolist())


def read_options(node: h5py.HLObject) -> dict[str, Any]:
    return dict(json.loads(node.attrs["options"]))
