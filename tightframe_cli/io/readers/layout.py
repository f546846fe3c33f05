"""How a text table is laid out, judged from its first lines: the delimiter, the header, and where the data start."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import pairwise

from tightframe_cli import names
from tightframe_cli.errors import InputError
from tightframe_cli.io.selectors import patterns_of
from tightframe_cli.io.spelling import (
    PADDED,
    SPREADSHEET_ERROR,
    decimal_mark,
    is_date,
    is_missing,
    is_number,
    is_numberlike,
    marks_of,
)
from tightframe_cli.io.table import Request

SPACES = " "
ONE_COLUMN = "\x1f"  # a delimiter that no table has
JUDGED_COLUMNS = 50
COMMENT = re.compile(rf"\s*(?!{SPREADSHEET_ERROR})(#+|%+|//|sep=.$)\s*")  # `sep=;` is a hint to Excel
_WHOLE = re.compile(r"\d+")
_COMMA_PAIR = re.compile(r"[+-]?\d+(?:,(\d+)(?:[eE][+-]?\d+)?)?")

Row = list[str]


class Hints:
    """What the command line and the other input say about a table."""

    def __init__(self, request: Request) -> None:
        options, self.other = request.options, request.other
        self.name, self.purpose, self.missing = request.source.name, request.purpose, options.missing
        self.patterns = patterns_of(",".join(filter(None, (request.source.selector, options.id, options.time))))

    def names_column(self, cell: str) -> bool:
        """Whether a pattern matches the cell, other than `*` and what may be the numbers of columns."""
        named = (names.plain(pattern) for pattern in self.patterns if not re.fullmatch(r"\*|\d{1,3}(-\d+)?", pattern))
        return any(names.plain(cell) == pattern or fnmatchcase(names.plain(cell), pattern) for pattern in named)

    def is_id(self, cell: str) -> bool:
        return self.other is not None and self.other.ids is not None and cell in self.other.ids

    def known(self, row: Row) -> int:
        row = row[:JUDGED_COLUMNS]
        return sum(names.is_familiar(cell) or self.names_column(cell) for cell in row) + len(names.edge_ends(row) or ())


@dataclass(frozen=True)
class TextLayout:
    delimiter: str
    start: int  # the first line of data, from 0
    width: int
    header: tuple[str, ...] | None = None
    decimal: str | None = None
    padded: tuple[int, ...] = ()  # the columns with cells such as 007
    units: tuple[str, ...] = ()
    has_ids: bool = False  # its rows start with the other input's ids, so their number tells nothing


def find_layouts(lines: Sequence[str], hints: Hints, delimiter: str | None) -> list[TextLayout]:
    """The layout and, if the first row may be either names or data, the less likely one too."""
    hashtags = lines[-1].startswith("#") and not lines[-1].startswith("# ") and len(lines) > 1
    comments = {n: line[found.end() :] for n, line in enumerate(lines) if (found := COMMENT.match(line))}
    if hashtags and 2 * len(comments) > len(lines):
        comments = {number: text for number, text in comments.items() if lines[number].startswith("# ")}
    content = {n: line for n, line in enumerate(lines) if n not in comments and line.strip(' \t,;|"')}
    if not content:
        raise InputError(f"{hints.name} has no rows of data")
    delimiter = delimiter or _delimiter(list(content.values()), hints)
    rows = {number: split(line, delimiter) for number, line in content.items()}
    body = list(rows.values())[len(rows) // 2 :]
    cells = [cell for row in body for cell in row[:JUDGED_COLUMNS]]
    decimal = decimal_mark(cells)
    if not decimal and delimiter == ";" and any("," in cell and marks_of(cell) for cell in cells):
        decimal = ","
    tagged = {number: split(lines[number], delimiter) for number in comments if re.match(r"#\w", lines[number])}
    if any(number > min(rows) or hints.is_id(row[0]) or row[0] in cells for number, row in tagged.items()):
        tagged = {number: row for number, row in tagged.items() if len(row) == len(body[-1]) and not hints.known(row)}
        rows = dict(sorted((rows | tagged).items()))  # names that start with #

    layouts = []
    for line, start in _headers(rows, body, hints):
        if not (data := [row for number, row in rows.items() if number >= start]):
            break
        width, units = max(map(len, data)), [row for n, row in rows.items() if line is not None and line < n < start]
        if line is None:  # `numpy.savetxt` writes the header as a comment; a buoy's file has the units below it
            above = [text for number, text in comments.items() if number < start][-2:]
            splits = [split(text, mark) for text in above[::-1] for mark in (delimiter, ",", SPACES)]
            fitting = [row for row in splits if len(row) == width and not all(map(is_number, row))]
            header = max(fitting, key=lambda row: (len(set(row)), hints.known(row)), default=None)
            start = max([number + 1 for number in (*rows, *comments) if number < start], default=0)
        else:
            header = _fit_header(rows[line], data, delimiter, f"{hints.name}, line {line + 1}")
            width = max(width, len(header))
        padded = tuple(sorted({column for row in data for column, cell in enumerate(row) if PADDED.fullmatch(cell)}))
        has_ids = width > 1 and not is_number(data[-1][0]) and hints.is_id(data[-1][0])
        titles, marks = tuple(header) if header else None, tuple(units[0]) if units else ()
        layouts.append(TextLayout(delimiter, start, width, titles, decimal, padded, marks, has_ids))
    if not layouts:
        raise InputError(f"{hints.name} has no rows of data")
    return layouts


def split(line: str, delimiter: str) -> Row:
    if delimiter == SPACES:
        line = line.replace("\t", " ").strip()
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]


def _delimiter(lines: list[str], hints: Hints) -> str:
    """Of the delimiters that split most lines, the one that gives the most numbers."""
    body = [line[:1000] for line in lines[len(lines) // 2 :]]
    splits = {mark: [split(line, mark) for line in body] for mark in ("\t", ";", "|", ",", SPACES)}
    splits = {mark: rows for mark, rows in splits.items() if 2 * sum(len(row) > 1 for row in rows) > len(rows)}
    numbers = {mark: sum(is_number(cell) for row in rows for cell in row) for mark, rows in splits.items()}
    if SPACES in splits and hints.purpose != "edges":
        rows = splits[SPACES]
        is_table = (
            2 * numbers[SPACES] > sum(map(len, rows)) or len({line.split()[0] for line in lines[1:]}) == len(lines) - 1
        )
        if not is_table or (hints.purpose == "labels" and any(len(line.split()) == 1 for line in lines[1:])):
            del splits[SPACES]  # labels such as `T cell`
    if splits.keys() & {"\t", ";", "|"} or (not any(mark in lines[0] for mark in " \t") and "," in splits):
        splits.pop(SPACES, None)
    best = max(splits, key=numbers.__getitem__, default=ONE_COLUMN)
    if best == "," and hints.purpose not in ("edges", "labels", "tree") and _has_decimal_commas(lines, hints):
        return ONE_COLUMN
    return best


def _has_decimal_commas(lines: list[str], hints: Hints) -> bool:
    """Whether lines such as `1,5` are one column of decimals, and not two of whole numbers."""
    pairs = [_COMMA_PAIR.fullmatch(line.strip()) for line in lines]
    start = next((number for number, pair in enumerate(pairs) if pair), len(lines))
    if start == len(lines) or not all(
        pair or is_missing(line) for pair, line in zip(pairs[start:], lines[start:], strict=True)
    ):
        return False
    if start > 0:
        return len(split(lines[start - 1], ",")) == 1
    tails = [pair[1] for pair in pairs if pair]
    if any(tail is None or PADDED.fullmatch(tail) for tail in tails):
        return True
    heads = [int(pair[0].split(",")[0]) for pair in pairs if pair]
    unlike_decimals = len(set(map(len, tails))) > 1 and any(tail.endswith("0") and tail != "0" for tail in tails)
    if hints.patterns or unlike_decimals or heads == list(range(heads[0], heads[0] + len(heads))):
        return False
    raise InputError(
        f"{hints.name}, line 1: {lines[0].strip()!r} may be two columns or one number with a decimal comma; "
        f"select two as {hints.name}::1,2, or add a header line"
    )


def _headers(rows: dict[int, Row], body: list[Row], hints: Hints) -> list[tuple[int | None, int]]:
    """The line of the header, if any, and the first line below it that may hold data; the likelier choice first."""

    def is_word(cell: str, column: int = 0) -> bool:
        """Whether a cell is no number and, in a column of dates, no date."""
        return not (is_number(cell) or is_missing(cell) or cell == hints.missing or (column in dated and is_date(cell)))

    width = Counter(map(len, body)).most_common(1)[0][0]
    columns = [[row[column] for row in body if column < len(row)] for column in range(min(width, JUDGED_COLUMNS))]
    dated = [column for column, cells in enumerate(columns) if 2 * sum(map(is_date, cells)) > len(cells)]
    numeric = [
        n for n, cells in enumerate(columns) if n in dated or sum(map(is_number, cells)) > sum(map(is_word, cells))
    ]
    filled = sum(map(any, columns))

    def is_title(row: Row) -> bool:
        """Text that does not reach across the table."""
        too_short = not any(row[1:]) if filled > 2 or len(row) > 1 else False
        return is_word(row[0]) and filled > 1 and too_short

    def is_data(row: Row) -> bool:
        cells = [row[column] for column in numeric if column < len(row)]
        decimals = len(row) == width and any(is_number(cell) and not _WHOLE.fullmatch(cell) for cell in cells)
        is_point = len(row) == width > 1 and not is_number(row[0]) and hints.is_id(row[0]) and 0 not in numeric
        return not is_title(row) and bool(cells) and (decimals or is_point or not any(map(is_word, cells, numeric)))

    def merit(number: int) -> tuple[int, ...]:
        """Of two like rows above the data, the upper is the header, and the lower its units."""
        row = rows[number]
        fits, is_upper = width - 1 <= len(row) <= width, width > 1 and number + 1 in above
        distinct, numbers = len({*row} - {""}), sum(map(is_numberlike, row))
        return not is_title(row), fits, hints.known(row), distinct, -numbers, is_upper, number

    def recurs(cell: str) -> bool:
        return any(cell in row[:JUDGED_COLUMNS] for row in rows.values() if is_data(row))

    def is_edge(row: Row) -> bool:
        """Whether a row that could be a header names a vertex of the rows below it."""
        if hints.purpose != "edges" or len(row) != width or any(map(names.is_familiar, row)) or names.edge_ends(row):
            return False
        return all(row[:2]) and any(recurs(cell) or is_number(cell) for cell in row[:2])

    def is_units(row: Row) -> bool:
        """Whether a row below the header is no data: it has no number, and nothing like an id or a vertex."""
        others = [
            row[n] for n, cells in enumerate(columns[: len(row)]) if (n in dated or n not in numeric) and all(cells)
        ]
        if is_title(row) or any(map(is_numberlike, row)) or is_date(row[0]) or hints.is_id(row[0]):
            return False
        if is_data(row):  # dashes stand for missing values, or for no unit
            return "-" in row and (not any(others) if others else hints.purpose == "geometry")
        return not any(re.search(r"\d", cell) or (is_word(cell) and recurs(cell)) for cell in others)

    if numeric:
        first = next((number for number, row in rows.items() if is_data(row)), max(rows))
        above = [number for number in rows if number < first]
        if above and _may_be_header(rows[line := max(above, key=merit)], rows[first], width, is_title):
            if is_edge(rows[line]):
                return [(None, line)]
            below = next(number for number in rows if number > line)
            has_units = width > 1 + bool(names.edge_ends(rows[line])) and is_units(rows[below])
            return [(line, (below if has_units else line) + 1)]
        likely = _numbers_are_names(rows[first], [row for number, row in rows.items() if number > first], hints)
    else:
        first = next((number for number, row in rows.items() if len(row) >= filled and not is_title(row)), max(rows))
        if filled == 1:  # a title is told from the header by the empty line below it
            gaps = [later for earlier, later in pairwise(list(rows)[:4]) if later > earlier + 1]
            first = next((number for number in gaps if names.is_familiar(rows[number][0])), first)
        likely = _words_are_names(rows[first], [row for number, row in rows.items() if number > first], hints)
    choices: list[tuple[int | None, int]] = [(first, first + 1), (None, first)]
    return {"yes": choices[:1], "likely": choices, "unlikely": choices[::-1], "no": choices[1:]}[likely]


def _may_be_header(row: Row, data: Row, width: int, is_title: Callable[[Row], bool]) -> bool:
    return not is_title(row) and (width == 1 or len(row) > 1 or data[0] in ("0", "1") or not is_number(data[0]))


def _numbers_are_names(row: Row, below: list[Row], hints: Hints) -> str:
    """Whether a first row of numbers is a header: years, wavelengths, or the 0, 1, 2 that pandas writes."""
    if not below:
        return "no"
    has_index = not row[0] and all(row[1:]) and all(other[0] for other in below)
    if any(map(hints.names_column, row)) or (has_index and (hints.purpose != "edges" or len(row) > 2)):
        return "yes"
    if hints.purpose == "edges":
        return "no"
    lower = [cell for other in below for cell in other[1 - len(row) :][:JUDGED_COLUMNS] if is_number(cell)]
    are_stations = len(set(row)) == len(row) > 2 and all(map(_WHOLE.fullmatch, row[1:])) and hints.purpose != "geometry"
    if are_stations and not is_date(row[0]) and 2 * sum(map(bool, map(_WHOLE.fullmatch, lower))) < len(lower):
        if hints.other and all(map(hints.is_id, row[1:4])):
            return "yes" if 2 * len(row) > hints.other.count or min(map(int, row[1:])) > len(row) else "likely"
        if hints.other is None and is_number(row[0]) and min(map(int, row[1:])) > 999:
            return "likely"
    if names.is_familiar(row[0]) and len(row[0]) > 1 and all(other[0] != row[0] for other in below):
        return "yes"
    whole = [int(cell) for cell in row if _WHOLE.fullmatch(cell)]
    if not whole or len(whole) < len(row) - (not is_number(row[0])) or any(a >= b for a, b in pairwise(whole)):
        return "no"
    if hints.purpose == "geometry" and len(whole) == 1:
        return "no"
    years = all(1800 <= number <= 2200 for number in whole)
    lower = [cell for other in below for cell in other[-len(whole) :][:JUDGED_COLUMNS] if is_number(cell)]
    if years and not any(re.fullmatch(r"(18|19|20|21)\d\d([.,]\d*)?", cell) for cell in lower):
        return "likely"
    if whole == list(range(len(whole))) and len(whole) > 1 and not any(map(_WHOLE.fullmatch, lower)):
        return "likely"
    return "unlikely" if years or whole[0] == 0 or (len(whole) > 2 and not all(map(_WHOLE.fullmatch, lower))) else "no"


def _words_are_names(row: Row, below: list[Row], hints: Hints) -> str:
    """Whether the first row of a table without numbers is a header. Classes and vertices recur; names do not."""
    seen = {cell for other in below for cell in other}
    if any(cell in seen for cell in row if cell) or all(map(is_missing, row)):
        return "no"
    if not row[0] or names.edge_ends(row) or any(hints.names_column(cell) for cell in row):
        return "yes"
    if hints.purpose != "edges":
        return "yes" if any(len(cell) > 1 and names.is_familiar(cell) for cell in row) else "likely"
    stem = row[0][:-1]  # as in gene1, gene2
    paired = len(row) > 1 and len(stem) > 1 and row[1][:-1] == stem and not any(cell.startswith(stem) for cell in seen)
    return "yes" if paired else "no"


def _fit_header(header: Row, data: list[Row], delimiter: str, place: str) -> Row:
    """A name for each column. R leaves the column of row names out of its header."""
    width = max(map(len, data))
    if delimiter == SPACES and len(header) > width:  # units, as in `x (m)`
        header = [name.replace("\0", " ") for name in re.sub(r"\n(?=[(\[])", "\0", "\n".join(header)).split("\n")]
    used = max(len(row) - next((n for n, cell in enumerate(reversed(row)) if cell), 0) for row in data)
    if used == len(header) + 1 and all(len(row) >= used for row in data) and len({r[0] for r in data}) == len(data):
        header = ["", *header]
    if used > len(header) or (delimiter == SPACES and len(header) > width):
        raise ragged(f"{place}: the header has {len(header)} names, but a row below it has {used} cells", delimiter)
    return header + [""] * (width - len(header))


def ragged(problem: str, delimiter: str) -> InputError:
    if delimiter == SPACES:
        return InputError(
            f"{problem}; its columns are set apart only by spaces, as in a fixed-width table, and some cells are empty "
            "or contain a space, so save it as CSV"
        )
    return InputError(f"{problem}; put quotes around cells that contain the delimiter")
