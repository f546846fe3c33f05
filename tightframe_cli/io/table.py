"""The labelled table that every reader returns, and the file of such tables."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from tightframe_cli.arrays import Floats, Texts
from tightframe_cli.errors import InputError
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.geometry import Geometry, Rows
from tightframe_cli.io.classes import as_texts
from tightframe_cli.io.hdf5 import decoded
from tightframe_cli.io.model import Layout, Source
from tightframe_cli.io.options import InputOptions
from tightframe_cli.io.stores import REMEDY, Compressed, Dense, block_reader

Cells: TypeAlias = NDArray[Any]  # numbers, with NaN for missing, or Python strings, with "" for missing
Purpose: TypeAlias = Literal[
    "geometry", "edges", "tree", "values", "labels", "truth", "estimate", "classes", "sigma", "exposure", "covariates"
]

PICKLED = "is stored as a Python pickle, which is never loaded; save it as numbers or fixed-width text, or as CSV"


@dataclass(frozen=True)
class Request:
    """An input, and what it is read for."""

    source: Source
    purpose: Purpose
    options: InputOptions
    other: Rows | None = None  # the rows of the input that it will be joined with
    header: Sequence[str] = ()  # the names of that input's columns, which may be ids of this one
    classes: bool = False  # its cells are classes, so text is welcome


class Unreadable(InputError):
    """A part of a file is no table. The message completes "FILE::part ..."."""

    def __init__(self, problem: str, missed: bool = False) -> None:
        super().__init__(problem)
        self.missed = missed  # it may be the very data that the user means, so no other part is taken in its place


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    read: Callable[[], Cells]
    verbatim: Callable[[], Cells] | None = None  # where `read` loses the spelling, as of the ids `007` and `NA`
    problem: str | None = None  # why it cannot be read; it completes "the column NAME ..."
    unit: str | None = None

    @classmethod
    def of(cls, name: str, cells: Any) -> "Column":
        """From a vector of numbers or text."""
        return cls(name, cache(lambda: decoded(np.asarray(cells))))

    def as_written(self) -> Cells:
        return (self.verbatim or self.read)()

    @cached_property
    def texts(self) -> Texts:
        return as_texts(self.as_written())


@dataclass(frozen=True)
class Table:
    """Rows with their labels.

    Where the format says what the data are, they are the `matrix`, and any `columns` describe its rows, as AnnData's
    `obs` does. Otherwise there are only `columns`, and `roles` decides which are ids, coordinates, times and data.
    """

    length: int
    columns: Sequence[Column] = ()
    index: Column | None = None  # the rows' ids, if the format marks some; its name may be empty
    matrix: Dense | Compressed | None = None  # (length, count)
    names: Texts | None = None  # of the matrix's columns
    times: Floats | None = None  # of the matrix's columns, increasing; dates are in days since 1970
    unit: str | None = None  # of the matrix's numbers
    geometry: Callable[[], Geometry] | None = None  # where the format itself places or links the rows
    flat: bool = False  # the matrix is a vector
    unmarked: bool = False  # the format does not say which of the matrix's axes runs over the rows
    named: bool = True  # if not, the columns are called 1, 2, ...
    decimal: str | None = None  # the decimal mark of numbers that are text, if the file shows it
    certain: bool = True  # if not, the length depends on how a first row or empty rows are taken
    notes: tuple[str, ...] = ()  # warnings of what the reader had to decide
    fields: Mapping[str, "Table"] = field(default_factory=dict)  # beside an estimate: its error, its rate, ...
    layout: Layout | None = None
    depth: Floats | None = None  # the rows' totals over a matrix of which these are only some columns

    @cached_property
    def rows(self) -> Rows:
        return Rows(self.length, self.index.texts, self.index.name) if self.index else Rows(self.length)

    @property
    def count(self) -> int:
        return len(self.columns) if self.matrix is None else self.matrix.shape[1]

    @property
    def is_bare(self) -> bool:
        """Whether only the shape tells rows from columns."""
        return not (self.index or self.flat or self.geometry) and self.names is None

    def turned(self) -> "Table":
        assert self.matrix
        index = None if self.names is None else Column.of("id", self.names)
        return Table(self.count, (), index, self.matrix.transpose(), self.rows.ids, flat=self.length == 1)

    def titles(self) -> list[str]:
        if self.matrix is None:
            return [column.name for column in self.columns]
        return list(map(str, range(1, self.count + 1)) if self.names is None else self.names)

    def split(self) -> list[Column]:
        """The matrix as columns or, without a matrix, the columns."""
        if self.matrix is None:
            return list(self.columns)
        require_memory(64 * self.length + 500 * self.count, f"a matrix of shape {self.matrix.shape}", REMEDY)
        read = block_reader(self.matrix)
        return [Column(name, partial(lambda n: read(slice(n, n + 1))[:, 0], n)) for n, name in enumerate(self.titles())]


@dataclass(frozen=True)
class Contents:
    """The tables of a file by their selectors, such as `obsm/X_pca`. Opening one may raise `Unreadable`."""

    parts: Mapping[str, Callable[[], Table]]
    defaults: Mapping[Purpose, str] = field(default_factory=dict)  # the format's own selector for a purpose


def array_table(
    array: Any, transposed: bool = False, convert: Callable[[Any], Cells] = decoded, **labels: Any
) -> Table:
    """A SciPy sparse matrix, or an array in memory or in a file. One with named fields gives columns."""
    shape, dtype = array.shape, array.dtype
    if not shape or 0 in shape:
        raise Unreadable("is a single value" if shape == () else "is empty")
    if len(shape) > 2:
        raise Unreadable(f"has the shape {shape}; reshape it to (rows, columns)", missed=True)
    if dtype.names and len(shape) == 1 and dtype.names != ("r", "i"):
        return Table(shape[0], [_field(array, name) for name in dtype.names], **labels)
    if dtype.kind not in "biufSUO":
        raise Unreadable(f"holds {dtype}, not real numbers or text", missed=dtype.kind == "c")
    matrix = Compressed.of(array) if issparse(array) else Dense(array, convert=convert)
    matrix = matrix.transpose() if transposed else matrix
    return replace(Table(matrix.shape[0], matrix=matrix, flat=len(shape) == 1), **labels)


def _field(array: Any, name: str) -> Column:
    dtype = array.dtype[name]

    def read() -> Cells:
        require_memory((64 + dtype.itemsize) * array.shape[0], f"the column {name}", REMEDY)
        return from_r(dtype, np.asarray(array[name]))

    is_plain = dtype.kind in "biufSU" or (dtype.metadata or {}).get("vlen") in (str, bytes)
    return Column(name, cache(read), problem=None if is_plain else "holds neither numbers nor text")


def from_r(dtype: np.dtype[Any], stored: NDArray[Any]) -> Cells:
    """Cells as R writes them to HDF5: factors and logicals are enumerations, and the least int32 is NA."""
    if dtype.metadata and (levels := dtype.metadata.get("enum")):
        if set(levels) <= {"FALSE", "TRUE", "NA"}:
            return np.where(stored == levels.get("NA", -1), np.nan, stored == levels.get("TRUE", 1))
        return np.array(np.select([stored == code for code in levels.values()], list(levels), ""), dtype=object)
    if dtype.kind == "i" and dtype.itemsize == 4 and (missing := stored == -(2**31)).any():
        return np.where(missing, np.nan, stored)
    return decoded(stored)


def frame_table(frame: Any, **labels: Any) -> Table:
    """A pandas DataFrame. Its index gives the ids, unless it only numbers the rows."""
    columns = [Column(str(name), cache(partial(series_cells, series))) for name, series in frame.items()]
    index = Column(str(frame.index.name or ""), cache(partial(series_cells, frame.index)))
    return replace(Table(len(frame), columns, None if type(frame.index).__name__ == "RangeIndex" else index), **labels)


def series_cells(series: Any) -> Cells:
    """A pandas Series or Index of any type. Dates become ISO text."""
    if series.dtype.kind in "biuf":
        return np.asarray(series.to_numpy(np.float64, na_value=np.nan) if series.hasnans else series.to_numpy())
    codes, distinct = series.factorize()
    if (cells := np.asarray(distinct)).dtype.kind in "biuf":  # categories that are numbers
        return np.asarray((cells if codes.min(initial=0) >= 0 else np.append(cells, np.nan))[codes])
    texts = distinct.astype(str) if series.dtype.kind == "M" else map(str, decoded(cells.astype(object)))
    return np.asarray(np.array([*texts, ""], dtype=object)[codes])
