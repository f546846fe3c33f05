"""NumPy's `.npy` and `.npz`, and SciPy's sparse `.npz`."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import load_npz

from tightframe_cli.errors import InputError
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.io.table import PICKLED, Contents, Request, Table, Unreadable, array_table

STRIPE_BYTES = 2**24


class _Mapped:
    """A `.npy` file. It is mapped anew for each stripe of rows, so that its pages do not pile up in this process."""

    def __init__(self, path: Path) -> None:
        self.map = partial(np.load, path, mmap_mode="r")
        array = self.map()
        self.shape, self.dtype, self.nbytes, self.axis = array.shape, array.dtype, array.nbytes, -np.isfortran(array)

    def __getitem__(self, key: Any) -> NDArray[Any]:
        part: NDArray[Any] = np.empty_like(self.map()[key], subok=False)
        step = max(1, STRIPE_BYTES * self.shape[self.axis] // self.nbytes)
        for stripe in (slice(start, start + step) for start in range(0, part.shape[self.axis], step)):
            part.swapaxes(0, self.axis)[stripe] = self.map()[key].swapaxes(0, self.axis)[stripe]
        return part


def read_npy(request: Request, stack: ExitStack) -> Contents:
    return Contents({"": partial(_table, partial(_Mapped, request.source.path))})


def read_npz(request: Request, stack: ExitStack) -> Contents:
    source, archive = request.source, stack.enter_context(np.load(request.source.path))
    sizes = {
        entry.filename[:-4]: entry.file_size for entry in archive.zip.infolist() if entry.filename.endswith(".npy")
    }
    if not sizes:
        raise InputError(f"{source.name} is a zip archive; unpack it, and name a file in it")
    if {"format", "shape", "data"} <= sizes.keys():
        return Contents({"": partial(_table, partial(load_npz, source.path), 3 * sum(sizes.values()))})
    parts = {name: cache(partial(_table, partial(archive.get, name), size)) for name, size in sizes.items()}
    return Contents(parts)


def _table(load: Callable[[], Any], size: int = 0) -> Table:
    require_memory(size, "an array of a .npz file", "save it as .npy or HDF5, which are read in blocks")
    try:
        return array_table(load())
    except ValueError as error:
        if "object" in str(error).lower():
            raise Unreadable(PICKLED) from None
        if "mmap length" in str(error):
            raise ValueError("it declares more bytes than it holds") from None
        raise
