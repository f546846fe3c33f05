"""Dense and sparse matrices that stay in their file, read in panels of columns so that memory stays bounded.

A file stored by rows costs one pass for each panel. So a panel is far wider than the blocks that are asked for, and its
size follows the number of rows, never the number of columns.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array

from tightframe_cli.execution.resources import require_memory

PANEL_BYTES = (2**25, 2**29)  # least and most; between them, as much as 64 columns of float64
ENTRIES_AT_ONCE = 2**20
REMEDY = "select a part of it, or use a machine with more"


@dataclass(frozen=True)
class Dense:
    """A vector or matrix with `shape`, `dtype` and slicing, as NumPy and h5py have them."""

    array: Any
    transposed: bool = False
    convert: Callable[[NDArray[Any]], NDArray[Any]] = np.asarray  # from what is stored: codes, fill values, bytes

    @property
    def shape(self) -> tuple[int, int]:
        rows, columns = (*self.array.shape, 1)[:2]
        return (columns, rows) if self.transposed else (rows, columns)

    @property
    def dtype(self) -> Any:
        return self.array.dtype

    def transpose(self) -> "Dense":
        return replace(self, transposed=not self.transposed)

    def panel_width(self, size: int) -> int:
        width = max(1, size // max(1, self.shape[0] * self.dtype.itemsize))
        chunk = int((getattr(self.array, "chunks", None) or (1,))[0 if self.transposed else -1])
        return width - width % chunk or width

    def panel(self, start: int, stop: int) -> NDArray[Any]:
        if len(self.array.shape) == 1:
            vector = np.asarray(self.array[:])
            return vector[None, start:stop] if self.transposed else vector[:, None]
        return np.asarray(self.array[start:stop, :].T if self.transposed else self.array[:, start:stop])


@dataclass(frozen=True)
class Compressed:
    """The three vectors of a CSR or CSC matrix, in memory or in a file."""

    data: Any
    indices: Any
    indptr: Any
    shape: tuple[int, int]
    by_rows: bool

    @classmethod
    def of(cls, matrix: Any) -> "Compressed":
        """From any SciPy sparse matrix, whose indices need not be sound."""
        require_memory(16 * sum(matrix.shape), f"a sparse matrix of shape {matrix.shape}", REMEDY)
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)
        if matrix.format != "csc":
            matrix = csc_array(matrix)
        return cls(matrix.data, matrix.indices, matrix.indptr, matrix.shape, by_rows=False)

    @property
    def dtype(self) -> Any:
        return self.data.dtype

    def transpose(self) -> "Compressed":
        return replace(self, shape=self.shape[::-1], by_rows=not self.by_rows)

    def panel_width(self, size: int) -> int:
        return max(1, size * self.shape[1] // (32 * max(1, len(self.data))))

    def panel(self, start: int, stop: int) -> csc_array:
        parts = [(np.empty(0, self.dtype), np.empty(0, np.int32), np.empty(0, np.int32)), *self.entries(start, stop)]
        data, rows, columns = map(np.concatenate, zip(*parts, strict=True))
        del parts
        return csc_array((data.astype(np.float64), (rows, columns - start)), shape=(self.shape[0], stop - start))

    def whole(self) -> Any:
        """As a SciPy matrix in its stored form, which takes the least memory."""
        data = np.asarray(self.data[:])
        data = (
            data if data.dtype.isnative and data.dtype.itemsize > 2 else data.astype(np.promote_types(data.dtype, "f"))
        )
        matrix = (csr_array if self.by_rows else csc_array)((data, self.indices[:], self.indptr[:]), shape=self.shape)
        matrix.check_format(full_check=True)
        return matrix

    def take(self, wanted: list[int]) -> tuple["Compressed", NDArray[Any]]:
        """Some columns, and the totals of the rows over all columns, in one pass."""
        place, totals = np.full(self.shape[1], -1, np.int32), np.zeros(self.shape[0])
        place[wanted] = range(len(wanted))
        parts = [(np.empty(0, self.dtype), place[:0], place[:0])]
        for data, rows, columns in self.entries(0, self.shape[1]):
            totals += np.bincount(rows, data, len(totals))
            kept = place[columns] >= 0
            parts.append((data[kept], rows[kept], place[columns[kept]]))
        data, *where = map(np.concatenate, zip(*parts, strict=True))
        return Compressed.of(csc_array((data, tuple(where)), shape=(len(totals), len(wanted)))), totals

    def entries(self, start: int, stop: int) -> Iterator[tuple[NDArray[Any], ...]]:
        """The values, rows and columns in these columns, in pieces. Indices are checked, since SciPy trusts them."""
        lines, length = self.shape if self.by_rows else self.shape[::-1]
        pointers = np.asarray(self.indptr[:], dtype=np.int64) if len(self.indptr) == lines + 1 else np.array([-1])
        if pointers[0] != 0 or (np.diff(pointers) < 0).any() or pointers[-1] > min(len(self.data), len(self.indices)):
            raise ValueError("the pointers of a sparse matrix do not fit its shape")
        first, last = (0, pointers[-1]) if self.by_rows else pointers[[start, stop]]
        index_type = np.int32 if max(self.shape) < 2**31 else np.int64
        for offset in range(first, last, ENTRIES_AT_ONCE):
            piece = slice(offset, min(offset + ENTRIES_AT_ONCE, last))
            indices = np.asarray(self.indices[piece])
            if indices.min() < 0 or indices.max() >= length:
                raise ValueError("an index of a sparse matrix is out of range")
            kept = np.flatnonzero((indices >= start) & (indices < stop)) if self.by_rows else np.arange(len(indices))
            counts = np.diff(np.searchsorted(kept, np.clip(pointers - offset, 0, len(indices))))
            line, index = np.repeat(np.arange(lines, dtype=index_type), counts), indices[kept].astype(index_type)
            yield np.asarray(self.data[piece])[kept], *((line, index) if self.by_rows else (index, line))


Store = Dense | Compressed


def block_reader(store: Store) -> Callable[[slice], NDArray[Any]]:
    """A function from consecutive columns to their dense block, which keeps the last panel that it read."""
    rows, count = store.shape
    width = store.panel_width(int(np.clip(512 * rows, *PANEL_BYTES)))
    held: dict[int, Any] = {}

    def piece(first: int, start: int, stop: int) -> NDArray[Any]:
        if first not in held:
            held.clear()
            held[first] = store.panel(first, min(first + width, count))
        part = held[first][:, max(start - first, 0) : stop - first]
        return np.asarray(part.toarray("C")) if isinstance(store, Compressed) else store.convert(part.copy())

    def read(columns: slice) -> NDArray[Any]:
        start, stop, _ = columns.indices(count)
        pieces = [piece(first, start, stop) for first in range(start - start % width, stop, width)]
        return pieces[0] if len(pieces) == 1 else np.hstack([np.empty((rows, 0), store.dtype), *pieces])

    return read
