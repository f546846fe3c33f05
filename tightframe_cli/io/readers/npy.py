"""NumPy's `.npy` and `.npz`, and SciPy's sparse `.npz`."""

import math
from functools import cache, cached_property, partial
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray
from scipy.sparse import load_npz

from tightframe_cli.errors import InputError
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.io.items import PICKLED, Group, Item, Unreadable, array_item, sparse_item
from tightframe_cli.io.model import Source
from tightframe_cli.io.stores import REMEDY

STRIPE_BYTES = 2**24


class _Declared:
    """An array of which only the header has been read."""

    def __init__(self, file: IO[bytes]) -> None:
        read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        self.shape, self.by_columns, self.dtype = read_header(file)
        self.offset = file.tell()
        self.size = math.prod(self.shape) * self.dtype.itemsize

    def item(self, stored: int) -> Item:
        if self.dtype.hasobject:
            return Unreadable(PICKLED)
        if self.offset + self.size > stored or min(self.shape, default=0) < 0:
            raise ValueError(f"it declares {self.size:,} bytes and holds {stored - self.offset:,}")
        return array_item(self)


class _Mapped(_Declared):
    """A `.npy` file. It is mapped anew for each stripe of rows, so that its pages do not pile up in this process."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as file:
            super().__init__(file)

    def __getitem__(self, key: Any) -> NDArray[Any]:
        mapped = partial(
            np.memmap, self.path, self.dtype, "r", self.offset, self.shape, "F" if self.by_columns else "C"
        )
        if self.by_columns and not (isinstance(key, tuple) and key[1] == slice(None)):
            return np.array(mapped()[key])
        axis = -1 if self.by_columns else 0
        part = np.empty(mapped()[key].shape, mapped()[key].dtype)
        step = max(1, STRIPE_BYTES * self.shape[axis] // self.size)
        for start in range(0, part.shape[axis], step):
            part.swapaxes(0, axis)[start : start + step] = mapped()[key].swapaxes(0, axis)[start : start + step]
        return part


class _Zipped(_Declared):
    """A member of a `.npz` file, which can only be read whole."""

    def __init__(self, archive: ZipFile, member: str) -> None:
        self.archive, self.member = archive, member
        with archive.open(member) as file:
            super().__init__(file)

    @cached_property
    def array(self) -> NDArray[Any]:
        require_memory(self.size, f"the array {self.member}", "save it as .npy or HDF5, which are read in blocks")
        with self.archive.open(self.member) as file:
            return npy.read_array(file, allow_pickle=False)

    def __getitem__(self, key: Any) -> Any:
        return self.array[key]


def open_npy(source: Source) -> Item:
    return _Mapped(source.path).item(source.path.stat().st_size)


def open_npz(source: Source, archive: ZipFile) -> Item:
    sizes = {entry.filename: entry.file_size for entry in archive.infolist() if entry.filename.endswith(".npy")}
    if not sizes:
        raise InputError(f"{source.name} is a spreadsheet or a zip archive; save or unpack the table as CSV")

    def member(name: str) -> Item:
        return _Zipped(archive, name).item(sizes[name])

    if {"format.npy", "shape.npy", "data.npy"} <= sizes.keys():
        if any(_Zipped(archive, name).dtype.hasobject for name in sizes):
            return Unreadable(PICKLED)
        require_memory(3 * sum(sizes.values()), f"the sparse matrix in {source.name}", REMEDY)
        return sparse_item(load_npz(source.path))
    return Group({name.removesuffix(".npy"): cache(partial(member, name)) for name in sizes})
