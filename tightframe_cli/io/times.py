"""Which columns of a table hold its times, and those times as numbers."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from tightframe_cli import names
from tightframe_cli.arrays import Floats, Indices, Texts
from tightframe_cli.errors import InputError
from tightframe_cli.io.classes import as_texts
from tightframe_cli.io.selectors import named, patterns_of, some
from tightframe_cli.io.spelling import is_date, is_number, sample_of, to_numbers
from tightframe_cli.io.table import Column, Table

MOST_SKIPPED = 10  # a record that would grow more than so many times is not regular
_DAY_AND_MONTH = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)\b,?(.*)")
_COMPACT = re.compile(r"(1[89]|2[01])\d\d(0[1-9]|1[0-2])(\d\d){0,4}")  # as 20240131, or with the hour 2024013106


def time_columns(table: Table, taken: Collection[Column], option: str | None) -> tuple[list[Column], bool]:
    """Those that --time names, and whether it does; else the dates with any time of day; else those named for time."""
    columns = [column for column in (table.index, *table.columns) if column and not (column in taken or column.problem)]
    if option and len(given := [c for name in patterns_of(option) if (c := named(columns, name))]) == len(
        patterns_of(option)
    ):
        return given, True
    titled = [column for column in columns if names.stem(column.name) in (*names.TIMES, *names.CALENDAR)]
    samples = {column: sample_of(column.read()) for column in columns}
    if dated := [column for column, cells in samples.items() if 2 * sum(map(is_date, cells)) > len(cells)]:
        dated = [column for column in dated if column in titled] or dated
        clocks = [column for column in titled if names.stem(column.name) in ("time", "zeit", "hour", "minute")]
        return dated + [
            c for c in clocks if c not in dated and not any(":" in cell for cell in samples[dated[0]])
        ], False
    plain = [column for column in titled if names.stem(column.name) in names.TIMES]
    return plain or titled or [column for column in columns[:-1] if names.plain(column.name) == "t"], False


def read_times(columns: Sequence[Column], file: str, regular: bool) -> tuple[Indices, Floats, Texts]:
    """Each row's position among the distinct times, those as increasing numbers, and their names.

    Dates count days since 1970, in UTC if they have a zone. With `regular`, the times that the record skips are added.
    """
    import pandas as pd

    codes, cells = pd.factorize(_joined(columns, file))
    if "" in cells:
        raise InputError(f"{file}: row {np.argmax(codes == list(cells).index('')) + 1} has no time; give it one")
    are_dates = all(map(_COMPACT.fullmatch, cells)) or not all(map(is_number, cells))
    dates, spelling = _dates(cells, file) if are_dates else (None, None)
    ticks = to_numbers(cells, ".") if dates is None else dates.to_numpy("M8[us]").view(np.int64)
    distinct = np.unique(ticks)
    if regular:
        distinct = _unskipped(distinct) if dates is None else _unskipped_dates(distinct.view("M8[us]")).view(np.int64)
    codes = np.searchsorted(distinct, ticks)[codes]
    if dates is None:
        return codes, distinct, as_texts(distinct)
    dates = pd.DatetimeIndex(distinct.view("M8[us]"))
    return codes, distinct / 86_400e6, np.array(dates.strftime(spelling) if spelling else dates.astype(str), object)


def _joined(columns: Sequence[Column], file: str) -> Texts:
    """One text from year, month and day, or from a date and a time of day."""
    if len(columns) == 1:
        return columns[0].texts
    stems = {names.stem(column.name): column for column in columns}
    is_dated = is_date(columns[0].texts[0]) and sum(is_date(column.texts[0]) for column in columns) == 1
    if not is_dated and stems.keys() != set(names.CALENDAR[: min(len(columns), 5)]):
        raise InputError(f"{file}: any of {some(c.name for c in columns)} may be the time; name one with --time")
    parts = columns if is_dated else [stems[stem] for stem in names.CALENDAR[: len(columns)]]
    joined = parts[0].texts
    for mark, part in zip(" :" if is_dated else "-- :", parts[1:], strict=False):
        joined = joined + mark + np.char.zfill(part.texts.astype(str), 2).astype(object)
    return joined + ":00" if names.stem(parts[-1].name) == "hour" and ":" not in joined[0] else joined


def _dates(cells: Texts, file: str) -> tuple[Any, str | None]:
    """The dates and, if they all start with the year and are spelled alike, that spelling."""
    import pandas as pd

    if _COMPACT.fullmatch(first := min(cells)):
        spelling: str | None = "%Y%m%d%H%M%S"[: len(first) - 2]
    else:
        spelling = pd.tseries.api.guess_datetime_format(first) if first[:4].isdecimal() else None
    if spelling and not (dates := pd.to_datetime(cells, format=spelling, errors="coerce", utc=True)).hasnans:
        return dates.tz_localize(None), spelling.replace("%z", "Z")
    texts = _year_first(cells, file)
    dates = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True)
    if dates.hasnans:
        dates = pd.to_datetime([t if is_date(t) else "" for t in texts], format="mixed", errors="coerce", utc=True)
    if dates.hasnans:
        raise InputError(f"{file}: {cells[dates.isna()][0]!r} is no time; write it as 2024-01-31 or 2024-01-31 06:00")
    return dates.tz_localize(None), None


def _year_first(cells: Texts, file: str) -> list[str]:
    """Dates such as 31/1/2024 as 2024-01-31. With dots the day is first; otherwise a day above 12 must show it."""
    matches = {cell: found.groups() for cell in cells if (found := _DAY_AND_MONTH.fullmatch(cell))}
    day_first, month_first = (all(int(parts[n]) <= 12 for parts in matches.values()) for n in (2, 0))
    texts = {}
    for cell, (one, mark, other, year, clock) in matches.items():
        if (day_first == month_first and mark != "." and int(one) != int(other)) or (mark == "-" and len(year) == 2):
            raise InputError(
                f"{file}: the date {cell} is ambiguous, since nothing shows the order of day, month and year; "
                "write the dates as 2024-01-31"
            )
        day, month = (one, other) if day_first or mark == "." else (other, one)
        year = year if len(year) == 4 else ("20" if year < "69" else "19") + year  # as POSIX reads them
        texts[cell] = f"{year}-{month:0>2}-{day:0>2}{clock}"
    return [texts.get(cell, cell) for cell in cells]


def _unskipped(ticks: Any) -> Any:
    """The whole record, if at least half of its steps are the shortest, and the others are multiples of that."""
    if len(ticks) < 3:
        return ticks
    step = np.diff(ticks).min()
    steps = (ticks - ticks[0]) / step
    whole = np.rint(steps)
    if (
        np.abs(steps - whole).max() > 1e-6
        or np.mean(np.diff(whole) == 1) < 0.5
        or whole[-1] > MOST_SKIPPED * len(ticks)
    ):
        return ticks
    added = ticks[0] + step * np.setdiff1d(np.arange(int(whole[-1])), whole)
    return np.union1d(ticks, added.round(9) if added.dtype.kind == "f" else added)


def _unskipped_dates(dates: Any) -> Any:
    """Months and years differ in length, so a record of one time in each is counted in months."""
    for shift in (0, 1):  # the last day of a month is one before the first of the next
        months = (dates + np.timedelta64(shift, "D")).astype("M8[M]")
        if len(offsets := np.unique(dates - months)) == 1 and offsets[0] < np.timedelta64(28, "D"):
            return _unskipped(months.view(np.int64)).view("M8[M]") + offsets[0]
    return _unskipped(dates.view(np.int64)).view("M8[us]")
