"""Numbers, and their absence, as people spell them in text."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tightframe_cli.arrays import Floats, Texts
from tightframe_cli.io.classes import is_text

MISSING = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "-nan", "NULL", "null", "?")
# These are missing among numbers only: as labels, `None`, `Na` and `-` may be classes.
_NO_NUMBER = {word.casefold() for word in MISSING} | {"none", "missing", "n.a.", "nil", "#nv", ".", "-", "--", "–", "—"}
_TRUTH = {"true": "1", "false": "0"}
_TIDY = str.maketrans({"−": "-", "\xa0": " ", "\u202f": " ", "’": " ", "'": " ", "D": "e", "d": "e"})


def _pattern(mark: str, group: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{group} ]\d{{3}})+"
    return re.compile(rf"[+-]?(?:(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[+-]?\d+)?|inf|infinity)", re.I | re.A)


_NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_DECORATED = re.compile(r"\W{0,3}\d[\d.,' ]*(e[+-]?\d+)?\D{0,6}", re.I)  # as `<0.5`, `$12` and `20 °C`
SPREADSHEET_ERROR = r"#(?:N/A|NV|[A-Z][A-Z/0]+[!?])"
_SPOILT = re.compile(rf"{SPREADSHEET_ERROR}|[<>≤≥] ?\d|(.* )?[+-]?\d+[.,]\d")  # as `#REF!`, `<5` and `about 2.5`
PADDED = re.compile(r"[+-]?0\d+")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(  # as 2024-01-31, 2024-01, 31.1.24, 31 Jan 2024 and Jan 31, 2024, with any time of day
    rf"(?:\d{{4}}([-/.])\d\d?\1\d\d?|\d{{4}}[-/][01]\d|\d\d?([-/.])\d\d?\2\d\d(?:\d\d)?"
    rf"|\d\d?[- ]{_MONTH}[- ]\d\d(?:\d\d)?|(?:[a-z]+, )?{_MONTH}[- ](?:\d\d?,? )?\d{{4}})(?:,?[T ]+\d\d?\b.*)?",
    re.I,
)


class NotANumber(ValueError):
    def __init__(self, position: int, problem: str) -> None:
        super().__init__(problem)
        self.position = position


def is_missing(cell: str) -> bool:
    return cell.strip().casefold() in _NO_NUMBER


def marks_of(cell: str) -> set[str]:
    """The decimal marks with which a cell is a number: none, one, or for `12` and `1,234` both."""
    tidy = cell.strip().translate(_TIDY)
    return {mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(tidy)}


def is_number(cell: str) -> bool:
    return bool(marks_of(cell)) or cell.casefold() in _TRUTH


def is_date(cell: str) -> bool:
    return bool(_DATE.fullmatch(cell))


def is_numberlike(cell: str) -> bool:
    """Whether a cell is a number or stands in the place of one, and so is no name or unit."""
    return is_number(cell) or bool(_SPOILT.match(cell))


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark of the cells that can be read in only one way, if they agree."""
    marks = {mark for found in map(marks_of, cells) if len(found) == 1 for mark in found}
    return marks.pop() if len(marks) == 1 else None


def sample_of(cells: NDArray[Any]) -> list[str]:
    """Some of the cells of a column of text, and none of a column of numbers."""
    return [cell for cell in set(cells[:: len(cells) // 500 + 1]) if not is_missing(cell)] if is_text(cells) else []


def is_wordy(cells: NDArray[Any]) -> bool:
    """Whether a column holds words or dates, rather than numbers of which some are misspelled."""
    sample = sample_of(cells)
    decorated = sum(bool(_DECORATED.fullmatch(cell)) and not is_date(cell) for cell in sample)
    return 2 * decorated < len(sample) and not any(map(is_number, sample))


def to_numbers(cells: Texts, decimal: str | None = None) -> Floats:
    """A column of text as numbers. `decimal` is the file's mark, for a column that does not show its own."""
    distinct = [cell for cell in dict.fromkeys(cells.tolist()) if not is_missing(cell)]
    shown = decimal_mark(distinct)
    numbers = {}
    for cell in distinct:
        tidy = _TRUTH.get(cell.casefold(), cell.strip().translate(_TIDY))
        mark = shown or decimal or "."
        if not _NUMBER[mark].fullmatch(tidy):
            problem = "mixes decimal points and commas" if marks_of(cell) else "is not a number"
            raise NotANumber(cells.tolist().index(cell), problem)
        group = "," if mark == "." else "."
        if not shown and group in tidy and decimal != ".":
            problem = "may have a decimal mark or a thousands separator"
            raise NotANumber(cells.tolist().index(cell), problem)
        numbers[cell] = float(tidy.replace(group, "").replace(" ", "").replace(",", "."))
    return np.array([numbers.get(cell, np.nan) for cell in cells.tolist()], dtype=np.float64)
