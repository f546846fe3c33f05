"""NumPy's `.npy` and `.npz`, and SciPy's sparse `.npz`."""

import math
from contextlib import ExitStack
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
from tightframe_cli.io.stores import REMEDY
from tightframe_cli.io.table import PICKLED, Contents, Request, Table, Unreadable, array_table

STRIPE_BYTES = 2**24


class _Declared:
    """An array of which only the header has been read."""

    def __init__(self, file: IO[bytes]) -> None:
        read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        self.shape, self.by_columns, self.dtype = read_header(file)
        self.offset = file.tell()
        self.size = math.prod(self.shape) * self.dtype.itemsize

    def table(self, stored: int) -> Table:
        if self.dtype.hasobject:
            raise Unreadable(PICKLED)
        if self.offset + self.size > stored or min(self.shape, default=0) < 0:
            raise ValueError(f"it declares {self.size:,} bytes and holds {stored - self.offset:,}")
        return array_table(self)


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


def read_npy(request: Request, stack: ExitStack) -> Contents:
    return Contents({"": partial(_Mapped(request.source.path).table, request.source.path.stat().st_size)})


def read_npz(request: Request, stack: ExitStack) -> Contents:
    source, archive = request.source, stack.enter_context(ZipFile(request.source.path))
    sizes = {entry.filename: entry.file_size for entry in archive.infolist() if entry.filename.endswith(".npy")}
    if not sizes:
        raise InputError(f"{source.name} is a zip archive; unpack it, and name a file in it")

    def sparse() -> Table:
        if any(_Zipped(archive, name).dtype.hasobject for name in sizes):
            raise Unreadable(PICKLED)
        require_memory(3 * sum(sizes.values()), f"the sparse matrix in {source.name}", REMEDY)
        return array_table(load_npz(source.path))

    if {"format.npy", "shape.npy", "data.npy"} <= sizes.keys():
        return Contents({"": sparse})
    return Contents({name[:-4]: cache(partial(_Zipped(archive, name).table, size)) for name, size in sizes.items()})
