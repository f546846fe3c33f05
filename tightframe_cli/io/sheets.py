"""One matrix whose rows and columns have their ids and names, and its cells as numbers or classes."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tightframe_cli.arrays import Floats, Texts
from tightframe_cli.errors import InputError
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.geometry import Rows
from tightframe_cli.io.classes import is_text
from tightframe_cli.io.damage import reading
from tightframe_cli.io.items import Cells, Column, Matrix, Purpose, Table
from tightframe_cli.io.model import Source
from tightframe_cli.io.options import InputOptions
from tightframe_cli.io.selectors import Found, some
from tightframe_cli.io.spelling import PADDED, NotANumber, is_missing, marks_of, to_numbers
from tightframe_cli.io.stores import REMEDY, block_reader

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    source: Source
    purpose: Purpose
    options: InputOptions
    other: Rows | None = None  # the rows of the other input
    classes: bool = False  # the cells are classes, so text is welcome


@dataclass(frozen=True)
class Sheet:
    request: Request
    found: Found
    matrix: Matrix
    rows: Rows
    names: Texts | None = None
    labelled: Cells | None = None  # of a table that `classify` wrote
    has_given_id: bool = False  # the column that --id names is here
    notes: tuple[tuple[int, str], ...] = ()  # to log, with their levels, if this reading is the one that is used

    @property
    def count(self) -> int:
        return self.matrix.store.shape[1]

    @property
    def is_bare(self) -> bool:
        """Whether only the shape tells rows from columns."""
        return self.rows.ids is None and self.names is None and not self.matrix.flat

    def transpose(self) -> "Sheet":
        matrix = replace(self.matrix, store=self.matrix.store.transpose(), flat=self.rows.count == 1)
        return replace(self, matrix=matrix, rows=Rows(self.count, self.names), names=self.rows.ids)

    def tell(self) -> None:
        for level, note in self.notes:
            logger.log(level, "%s", note)

    def check_id(self, required: bool, expected: bool) -> None:
        """Without the column that `--id` names: refuse if it is `required` here, and warn if it was `expected`."""
        name, option = self.request.source.name, self.request.options.id
        if not option or self.has_given_id:
            return
        if required:
            raise InputError(f"{name} has no column {option!r} for --id; `tightframe info` lists what it has")
        if expected and self.rows.ids is None and self.names is not None:
            logger.warning("%s has no column %r, so its rows are taken in order", name, option)

    def place(self, row: int, column: int) -> str:
        """A cell, for a message."""
        name = "" if self.matrix.flat else f", column {column + 1}"
        return _place(
            self.request.source, self.rows, row, name if self.names is None else f", column {self.names[column]}"
        )

    @cached_property
    def _read(self) -> Callable[[slice], Cells]:
        return block_reader(self.matrix.store)

    def cells(self, columns: slice) -> Cells:
        """A block of columns as float64 or, if classes are wanted and they are words, as text."""
        start, stop, _ = columns.indices(self.count)
        require_memory(20 * self.rows.count * (stop - start), f"reading {self.request.source}", REMEDY)
        with reading(self.request.source.name), np.errstate(invalid="ignore", over="ignore"):
            block = self.matrix.convert(self._read(columns))
            if is_text(block) and not self.request.classes:
                parts = [_numbers(cells, None, self.request, self.rows, "") for cells in block.T]
                block = np.column_stack(parts)
            return without(
                block if is_text(block) else block.astype(np.float64, copy=False), self.request.options.missing
            )


def column_cells(column: Column, table: Table, request: Request, rows: Rows) -> Cells:
    if column.problem:
        raise InputError(f"{request.source.name}: the column {column.name} {column.problem}")
    cells = column.read()
    if not is_text(cells):
        return cells
    if request.classes and not (column.verbatim and _are_numbers(set(cells.tolist()))):
        return cells
    return _numbers(cells, table.decimal, request, rows, f", column {column.name}")


def _are_numbers(labels: set[str]) -> bool:
    """Whether the labels of a text file are numbers, but for some that are missing."""
    present = [label for label in labels if not is_missing(label)]
    return bool(present) and all(marks_of(label) and not PADDED.fullmatch(label) for label in present)


def column_numbers(column: Column, table: Table, request: Request) -> Floats:
    """A column as float64, with NaN for what is missing."""
    cells = column_cells(column, table, request, Rows(column.length))
    return without(cells.astype(np.float64), request.options.missing)


def _numbers(cells: Texts, decimal: str | None, request: Request, rows: Rows, column: str) -> Floats:
    try:
        return to_numbers(without(cells, request.options.missing), decimal)
    except NotANumber as error:
        remedy = "write the numbers with one kind of decimal mark and no thousands separators"
        if str(error) == "is not a number":
            remedy = "mend it, give --missing if it means no value or --id if it is an id, or select other columns"
        place = _place(request.source, rows, error.position, column)
        raise InputError(f"{place}: {some([cells[error.position]])!r} {error}; {remedy}") from None


def _place(source: Source, rows: Rows, row: int, column: str) -> str:
    return f"{source}, row {row + 1}" + ("" if rows.ids is None else f" ({some([rows.ids[row]])})") + column


def without(cells: Cells, missing: str | None) -> Cells:
    """The cells with `--missing` made missing. A file of float32 has only the nearest number to it."""
    if missing is None:
        return cells
    if is_text(cells):
        return np.where(cells == missing, "", cells)
    with suppress(ValueError), np.errstate(over="ignore"):
        number = float(missing.replace(",", "."))
        return np.where((cells == number) | (cells == float(np.float32(number))), np.nan, cells)
    return cells
