"""The HDF5 result file, written and read a block of columns at a time."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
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
from tightframe_cli.io.model import ResultBlock, ResultHeader, Source

FORMAT = "tightframe-result"
FIELDS = tuple(field.name for field in fields_of(ResultBlock))
PER_COLUMN = ("sigma", "risk", "digests")  # these keep their one axis when the input was (n,)


class BlockReader(Protocol):
    def __call__(self, columns: slice, fields: Collection[str] = FIELDS) -> ResultBlock:
        """The estimate of these columns, and whichever of `fields` the file has."""


def write_own_result(output: str, header: ResultHeader, blocks: Iterable[ResultBlock]) -> None:
    with hdf5.create_own(output, FORMAT) as file:
        hdf5.write_options(file, header.options)
        file.attrs.update({"frame-fingerprint": header.frame_fingerprint, "id-name": header.rows.id_name})
        for name, array in {"ids": header.rows.ids, "names": header.names, "classes": header.classes}.items():
            if array is not None:
                hdf5.write_array(file, name, array)
        small: dict[str, list[NDArray[Any]]] = {}
        start = 0
        for block in blocks:
            for name in FIELDS:
                if (array := getattr(block, name)) is None:
                    continue
                if name in PER_COLUMN:
                    small.setdefault(name, []).append(array)
                else:
                    array = hdf5.storable(decode(array, header.classes)) if name == "estimate" else array
                    _write_columns(file, name, array, start, header)
            start += block.estimate.shape[1]
        joined = {name: np.concatenate(parts) for name, parts in small.items()}
        for name, array in joined.items():
            hdf5.write_array(file, name, array)
        options = {name: value for name, value in header.options.items() if name != "shard"}
        file.attrs["fingerprint"] = fingerprint(header.frame_fingerprint, options, joined.get("digests"))


def _write_columns(file: h5py.File, name: str, array: NDArray[Any], start: int, header: ResultHeader) -> None:
    axis = _column_axis(name, array.ndim)
    if header.flat:
        hdf5.write_array(file, name, array.squeeze(axis))
        return
    if name not in file:
        is_text = array.dtype.kind == "S" and header.classes is not None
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
            ids, names, classes = (hdf5.read_array(file[key]) if key in file else None for key in _LISTS)
            length, *width = file["estimate"].shape
            rows = Rows(length, ids, file.attrs["id-name"])
            options, frame = hdf5.read_options(file), file.attrs["frame-fingerprint"]
            header = ResultHeader(rows, width[0] if width else 1, options, frame, names, not width, classes)

        def read_field(name: str, columns: slice) -> NDArray[Any]:
            dataset = file[name]
            if header.flat and name not in PER_COLUMN:
                return np.expand_dims(hdf5.read_array(dataset), _column_axis(name, dataset.ndim + 1))
            return hdf5.decoded(dataset[(slice(None),) * _column_axis(name, dataset.ndim) + (columns,)])

        def read(columns: slice, fields: Collection[str] = FIELDS) -> ResultBlock:
            with reading(source.name):
                arrays = {name: read_field(name, columns) for name in {"estimate", *fields} if name in file}
            if classes is not None:
                arrays["estimate"] = encode(arrays["estimate"], classes)
            return ResultBlock(**arrays)

        yield header, read


_LISTS = ("ids", "names", "classes")
