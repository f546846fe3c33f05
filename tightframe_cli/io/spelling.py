"""Numbers, and their absence, as people spell them in text."""

import re
from collections.abc import Iterable

import numpy as np

from tightframe_cli.arrays import Floats, Texts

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


def is_numberlike(cell: str) -> bool:
    """Whether a cell is a number or stands in the place of one, and so is no name or unit."""
    return is_number(cell) or bool(_SPOILT.match(cell))


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark of the cells that can be read in only one way, if they agree."""
    marks = {mark for found in map(marks_of, cells) if len(found) == 1 for mark in found}
    return marks.pop() if len(marks) == 1 else None


def is_wordy(cells: Texts) -> bool:
    """Whether a column holds words, rather than numbers of which some are misspelled."""
    sample = [cell for cell in set(cells[:: len(cells) // 2000 + 1]) if not is_missing(cell)]
    return bool(sample) and not any(map(is_number, sample)) and 2 * sum(map(_is_decorated, sample)) < len(sample)


def _is_decorated(cell: str) -> bool:
    return bool(_DECORATED.fullmatch(cell))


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
