"""From cells as they are stored to numbers and classes, and which of them stand for no value."""

import logging
from collections import Counter
from contextlib import suppress

import numpy as np

from tightframe_cli.arrays import Floats, Mask, Texts
from tightframe_cli.errors import InputError
from tightframe_cli.io.classes import classes_of, is_text
from tightframe_cli.io.selectors import some
from tightframe_cli.io.spelling import PADDED, NotANumber, is_missing, is_wordy, marks_of, to_numbers
from tightframe_cli.io.table import Cells, Column, Request, Table

log = logging.getLogger(__name__)

# Conventions of weather services, GDAL, netCDF, Surfer and 16-bit loggers. 99 and 999 are too often data.
_NINES = [10**whole - 0.1**places for whole in range(2, 8) for places in range(8 - whole)]  # 99, 99.9, ..., 9999999
_LARGE = [1e20, 1e30, 1e35, 1e36, 9.96921e36, 1e38, 1.70141e38, 3.4e38, 3.40282e38, 3.4028235e38, 32767, 32768]
FILL_CODES = np.unique(np.array([*_LARGE, *(n for n in _NINES if n > 999.5), *(-n for n in _NINES + _LARGE)], "f4"))


def column_cells(column: Column, table: Table, request: Request) -> Cells:
    """Numbers as float64 or, where classes are wanted and they are not all numbers, text."""
    if column.problem:
        raise InputError(f"{request.source.name}: the column {column.name} {column.problem}")
    cells = column.read()
    if is_text(cells) and request.classes and column.verbatim:
        present = [label for label in set(cells.tolist()) if not is_missing(label)]
        if not present or not all(marks_of(label) and not PADDED.fullmatch(label) for label in present):
            for word, count in Counter(column.texts[cells == ""]).items():
                if word not in ("", request.options.missing):
                    log.info("Unlabelled: %s row(s) with %s; if that is a class, give --keep %s", count, word, word)
            return cells
    return (
        cells
        if is_text(cells) and request.classes and not column.verbatim
        else numbers(cells, table, column.name, request)
    )


def numbers(cells: Cells, table: Table, column: str | None, request: Request) -> Floats:
    if not is_text(cells):
        return cells.astype(np.float64, copy=False)
    try:
        return to_numbers(without(cells, request.options.missing), table.decimal)
    except NotANumber as error:
        remedy = "write the numbers with one kind of decimal mark and no thousands separators"
        if str(error) == "is not a number":
            remedy = "mend it, give --missing if it means no value or --id if it is an id, or select other columns"
        where = place(table.rows.ids, error.position, column, request)
        raise InputError(f"{where}: {some([cells[error.position]])!r} {error}; {remedy}") from None


def indicators(column: Column) -> list[Column]:
    """A column of words as one of 0 and 1 for each word, named NAME=word; any other as it is."""
    if column.problem or not is_wordy(cells := column.read()):
        return [column]
    if 2 * len(levels := classes_of(cells)) > max(len(cells), 100):
        raise InputError(f"the covariate {column.name} has {len(levels):,} different words; select other columns")
    return [Column.of(f"{column.name}={level}", np.where(cells == "", np.nan, cells == level)) for level in levels]


def place(ids: Texts | None, row: int, column: object, request: Request) -> str:
    """A cell, for a message."""
    name = "" if ids is None else f" ({some([ids[row]])})"
    return f"{request.source}, row {row + 1}{name}" + ("" if column is None else f", column {column}")


def without(cells: Cells, missing: str | None) -> Cells:
    """The cells with `--missing` made missing."""
    if missing is None:
        return cells
    return np.where(cells == missing, "", cells) if is_text(cells) else np.where(_equal(cells, missing), np.nan, cells)


def _equal(cells: Floats, spelled: str | None) -> Mask:
    """A file of float32 has only the nearest number to the one that is spelled."""
    with suppress(ValueError), np.errstate(over="ignore"):
        number = float((spelled or "").replace(",", "."))
        return np.asarray((cells == number) | (cells == float(np.float32(number))))
    return np.zeros(cells.shape, bool)


def fill_codes(block: Floats, keep: str | None) -> Mask:
    """Where a block has a usual code for no value, with no other value of the column within half of that code."""
    if not (coded := (block >= 999) | (block <= -99)).any():
        return coded
    with np.errstate(over="ignore"):
        large = block[coded].astype(np.float32)
    coded[coded] = FILL_CODES.take(FILL_CODES.searchsorted(large), mode="clip") == large
    for column in np.unique(coded.nonzero()[1]):
        cells, others = block[:, column], block[~coded[:, column], column]
        for code in np.unique(cells[coded[:, column]]):
            if _equal(code, keep) or (np.abs(others - code) < abs(code) / 2).any():
                coded[cells == code, column] = False
    return coded
