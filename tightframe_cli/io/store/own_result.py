"""The HDF5 result file, written and read a block of columns at a time."""

import json
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from dataclasses import fields as fields_of
from typing import Any, Protocol

import h5py
import numpy as np
from numpy.typing import NDArray

from tightframe_cli.fingerprints import fingerprint
from tightframe_cli.geometry import Rows
from tightframe_cli.io import hdf5
from tightframe_cli.io.classes import decode, encode
from tightframe_cli.io.damage import reading
from tightframe_cli.io.model import Layout, ResultBlock, ResultHeader, Source

FORMAT = "tightframe-result"
FIELDS = tuple(field.name for field in fields_of(ResultBlock))
PER_COLUMN = ("sigma", "risk", "digests")  # these keep their one axis when the input was (n,)
LISTS = ("names", "classes", "times", "taken")  # the header's arrays, besides the ids


class BlockReader(Protocol):
    def __call__(self, columns: slice, fields: Collection[str] = FIELDS) -> ResultBlock:
        """The estimate of these columns, and whichever of `fields` the file has."""


def write_own_result(output: str, header: ResultHeader, blocks: Iterable[ResultBlock]) -> None:
    """Where a block lacks a field that others have, its columns there are NaN or false."""
    with hdf5.create_own(output, FORMAT) as file:
        hdf5.write_options(file, header.options)
        file.attrs.update({"frame-fingerprint": header.frame_fingerprint, "id-name": header.rows.id_name})
        layout = header.layout and asdict(header.layout)
        file.attrs["table"] = json.dumps([layout, header.unit, header.shown, header.grid], default=int)
        for name, array in {"ids": header.rows.ids, **{name: getattr(header, name) for name in LISTS}}.items():
            if array is not None and (name != "taken" or "shard" in header.options):
                hdf5.write_array(file, name, array)
        if header.places:
            hdf5.write_places(file, header.places)
        small: dict[str, NDArray[Any]] = {}
        start = 0
        for block in blocks:
            for name in FIELDS:
                if (array := getattr(block, name)) is None or (name == "filled" and not array.any()):
                    continue
                if name in PER_COLUMN:
                    if name not in small:
                        small[name] = np.full(header.count, np.nan if array.dtype.kind == "f" else 0, array.dtype)
                    small[name][start : start + len(array)] = array
                else:
                    array = hdf5.storable(decode(array, header.classes)) if name == "estimate" else array
                    _write_columns(file, name, array, start, header)
            start += block.estimate.shape[1]
        for name, array in small.items():
            hdf5.write_array(file, name, array)
        options = {name: value for name, value in header.options.items() if name != "shard"}
        file.attrs["fingerprint"] = fingerprint(header.frame_fingerprint, options, small.get("digests"))


def _write_columns(file: h5py.File, name: str, array: NDArray[Any], start: int, header: ResultHeader) -> None:
    axis = _column_axis(name, array.ndim)
    if header.flat:
        hdf5.write_array(file, name, array.squeeze(axis))
        return
    if name not in file:
        is_text = name == "estimate" and header.classes is not None
        dtype = hdf5.storable(np.asarray(header.classes)).dtype if is_text else array.dtype
        shape = (*array.shape[:axis], header.count, *array.shape[axis + 1 :])
        hdf5.create_array(file, name, shape, dtype, piece=array.shape)
    file[name][(slice(None),) * axis + (slice(start, start + array.shape[axis]),)] = array


def _column_axis(name: str, dimensions: int) -> int:
    return dimensions - (2 if name == "scores" else 1)


@contextmanager
def open_result(source: Source) -> Iterator[tuple[ResultHeader, BlockReader]]:
    """What a result file says of itself, and a function that reads its blocks as they were written."""
    with hdf5.open_own(source, FORMAT) as file:
        with reading(source.name):
            lists: dict[str, Any] = {
                key: hdf5.read_array(file[key]) if key in file else None for key in ("ids", *LISTS)
            }
            layout, unit, shown, grid = json.loads(file.attrs.get("table", "[null, null, [], null]"))
            length, *width = file["estimate"].shape
            rows = Rows(length, lists.pop("ids"), file.attrs["id-name"])
            options, frame = hdf5.read_options(file), file.attrs["frame-fingerprint"]
            places = replace(hdf5.read_places(file["points"]), rows=rows) if "points" in file else None
            header = ResultHeader(rows, width[0] if width else 1, options, frame, flat=not width, unit=unit, **lists)
            layout, grid = layout and Layout(**layout), grid and tuple(grid)
            header = replace(header, layout=layout, shown=tuple(shown), places=places, grid=grid)

        def read_field(name: str, columns: slice) -> NDArray[Any]:
            dataset = file[name]
            if header.flat and name not in PER_COLUMN:
                return np.expand_dims(hdf5.read_array(dataset), _column_axis(name, dataset.ndim + 1))
            return hdf5.decoded(dataset[(slice(None),) * _column_axis(name, dataset.ndim) + (columns,)])

        def read(columns: slice, fields: Collection[str] = FIELDS) -> ResultBlock:
            with reading(source.name):
                arrays = {name: read_field(name, columns) for name in {"estimate", *fields} if name in file}
            if header.classes is not None:
                arrays["estimate"] = encode(arrays["estimate"], header.classes)
            return ResultBlock(**arrays)

        yield header, read


def stored_fields(source: Source) -> set[str]:
    with hdf5.open_to_read(source) as file:
        return set(file)
