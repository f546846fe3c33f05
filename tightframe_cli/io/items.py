"""What a user's file holds, whatever its format: groups of matrices and tables, not read yet."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, TypeAlias

import h5py
import numpy as np
from numpy.typing import NDArray

from tightframe_cli.arrays import Indices, Texts
from tightframe_cli.errors import InputError
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.io.hdf5 import decoded
from tightframe_cli.io.stores import REMEDY, Compressed, Dense, Store, block_reader

Cells: TypeAlias = NDArray[Any]  # numbers, with NaN for missing, or Python strings, with "" for missing
Purpose: TypeAlias = Literal["geometry", "edges", "tree", "values", "labels", "truth", "estimate", "classes"]

MAX_DEPTH = 6
PICKLED = "is stored as a Python pickle, which is never loaded; save it as numbers or fixed-width text, or as CSV"


@dataclass(frozen=True)
class Column:
    name: str
    length: int
    read: Callable[[], Cells]
    verbatim: Callable[[], Cells] | None = None  # where `read` loses the spelling, as of the ids `007` and `NA`
    problem: str | None = None  # why it cannot be read

    @classmethod
    def unreadable(cls, name: str, length: int, problem: str) -> "Column":
        def refuse() -> Cells:
            raise InputError(f"the column {name} {problem}")

        return cls(name, length, refuse, problem=problem)

    def as_written(self) -> Cells:
        return (self.verbatim or self.read)()


ColumnReader: TypeAlias = Callable[[str, str, int], Column]  # a group's member as a column, from key, name and length


@dataclass(frozen=True)
class Table:
    columns: Sequence[Column]
    index: Column | None = None  # the row names, if the format marks some
    named: bool = True  # if not, the columns are called 1, 2, ...
    decimal: str | None = None  # the decimal mark, if the file shows it
    alternatives: Sequence[Callable[[], "Table"]] = ()  # other ways to read the same text
    doubt: str | None = None  # what to say if no way fits the other input
    warning: str | None = None  # what to say if this way is taken
    sides: Callable[[], Indices] | None = None  # of a mesh's faces, as (sides, 2) row numbers

    @property
    def length(self) -> int:
        return next((column.length for column in (self.index, *self.columns) if column), 0)


@dataclass(frozen=True)
class Matrix:
    store: Store
    flat: bool = False
    convert: Callable[[NDArray[Any]], Cells] = decoded  # from what is stored: codes, fill values, bytes
    annotations: Table | None = None  # of the rows
    names: Callable[[], Texts] | None = None
    unmarked: bool = False  # the format does not say which axis is the first

    def column(self, name: str) -> Column:
        """A vector as a column."""
        return Column(name, self.store.shape[0], lambda: self.table().columns[0].read())

    def table(self) -> Table:
        """Column by column."""
        rows, count = self.store.shape
        require_memory(64 * rows + 500 * count, f"a matrix of shape {self.store.shape}", REMEDY)
        read = block_reader(self.store)

        def cells(number: int) -> Cells:
            return self.convert(read(slice(number, number + 1)))[:, 0]

        names = self.names() if self.names else [str(number + 1) for number in range(count)]
        columns = [Column(name, rows, partial(cells, number)) for number, name in enumerate(names)]
        return Table(columns, named=self.names is not None)


@dataclass(frozen=True)
class Unreadable:
    problem: str  # completes "FILE::name ..."
    missed: bool = False  # it may be the very data that the user means


@dataclass(frozen=True)
class Group:
    members: Mapping[str, Callable[[], "Item"]]
    defaults: Mapping[Purpose, str] = field(default_factory=dict)  # the format's own selector for a purpose

    def walk(self, prefix: str = "") -> Iterator[tuple[str, "Matrix | Table | Unreadable"]]:
        for name, member in self.members.items():
            if not isinstance(item := member(), Group):
                yield prefix + name, item
            elif prefix.count("/") < MAX_DEPTH:
                yield from item.walk(f"{prefix}{name}/")

    def vectors(self, wanted: Callable[[str], bool]) -> Table:
        """Some of the members that are vectors, as a table."""
        items = {name: member() for name, member in self.members.items() if wanted(name)}
        return Table([item.column(name) for name, item in items.items() if isinstance(item, Matrix) and item.flat])


Item: TypeAlias = Matrix | Table | Group | Unreadable


def array_item(array: Any, transposed: bool = False, **details: Any) -> Item:
    """An array, in memory or in a file, as a matrix or, if it has named fields, as a table."""
    shape, dtype = array.shape, array.dtype
    if not shape or 0 in shape:
        return Unreadable("is a single value" if shape == () else "is empty")
    if len(shape) > 2:
        return Unreadable(f"has the shape {shape}; reshape it to (rows, columns)", missed=True)
    if dtype.names and len(shape) == 1 and dtype.names != ("r", "i"):
        return fields_table(array)
    if dtype.kind not in "biufSUO":
        return Unreadable(f"holds {dtype}, not real numbers or text", missed=dtype.kind == "c")
    return Matrix(Dense(array, transposed), flat=len(shape) == 1, **details)


def sparse_item(matrix: Any) -> Item:
    """A SciPy sparse matrix."""
    if matrix.ndim != 2 or 0 in matrix.shape or matrix.dtype.kind not in "biuf":
        return Unreadable("is empty, or is not a matrix of real numbers")
    return Matrix(Compressed.of(matrix))


def matlab_item(array: Any, transposed: bool = False) -> Item:
    """MATLAB has no vectors, only matrices of one row or one column."""
    if len(array.shape) == 2 and 1 in array.shape and array.dtype.kind in "biufSUO" and 0 not in array.shape:
        if array.shape == (1, 1):
            return Unreadable("is a single value")
        return Matrix(Dense(array, transposed=array.shape[0] == 1), flat=True)
    return array_item(array, transposed)


def fields_table(array: Any) -> Table:
    """A vector with named fields."""
    return Table([_field(array, name) for name in array.dtype.names])


def _field(array: Any, name: str) -> Column:
    dtype = array.dtype[name]
    if dtype.kind not in "biufSU" and not h5py.check_string_dtype(dtype):
        return Column.unreadable(name, array.shape[0], "holds neither numbers nor text")

    def read() -> Cells:
        require_memory((64 + dtype.itemsize) * array.shape[0], f"the column {name}", REMEDY)
        return from_r(dtype, np.asarray(array[name]))

    return Column(name, array.shape[0], read)


def from_r(dtype: np.dtype[Any], stored: NDArray[Any]) -> Cells:
    """Cells as R writes them to HDF5: factors and logicals are enumerations, and the least int32 is NA."""
    if dtype.metadata and (levels := dtype.metadata.get("enum")):
        if set(levels) <= {"FALSE", "TRUE", "NA"}:
            return np.where(stored == levels.get("NA", -1), np.nan, stored == levels.get("TRUE", 1))
        cells = np.full(stored.shape, "", dtype=object)
        for level, code in levels.items():
            cells[stored == code] = level
        return cells
    if dtype.kind == "i" and dtype.itemsize == 4 and (missing := stored == -(2**31)).any():
        return np.where(missing, np.nan, stored)
    return decoded(stored)
