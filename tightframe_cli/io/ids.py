"""Which column of a table says who its rows are."""

import re
from collections.abc import Collection, Iterable, Sequence
from unicodedata import normalize

import numpy as np

from tightframe_cli import names
from tightframe_cli.errors import InputError
from tightframe_cli.io.classes import as_texts, is_text, is_whole
from tightframe_cli.io.selectors import named
from tightframe_cli.io.spelling import is_wordy
from tightframe_cli.io.table import Cells, Column, Request, Table

TOTALS = ("total", "totals", "grand total", "sum", "summe")
FEW = 4  # so few whole numbers may be distinct, or count up, by chance


def id_columns(table: Table, taken: Collection[Column], times: Sequence[Column], request: Request) -> list[Column]:
    """The columns that identify rows and are no data, the one to join by first.

    `taken` are known to be data. Where the `times` repeat, the table may be long, so ids may repeat too.
    """
    other, repeats = request.other, bool(times) and not is_distinct(times[0].read())
    index = [table.index] if table.index and not table.index.problem and not (repeats and table.index in times) else []
    free = [c for c in table.columns if not (c in taken or c.problem or (table.count == 1 and not table.geometry))]
    free = [column for column in free if not (repeats and column in times)]
    first = free[0] if free and free[0] is next(c for c in table.columns if not (repeats and c in times)) else None

    def may_be(column: Column) -> bool:
        is_plain = not names.is_axis(column.name) and (is_text(cells := column.read()) or is_whole(cells))
        return is_plain and (repeats or is_key(column))

    def by_name(column: Column) -> bool:
        if names.is_always_id(column.name) and (not request.classes or names.plain(column.name) == "id"):
            return is_text(cells := column.read()) or is_whole(cells)  # among labels, `cluster_id` is data
        if names.is_row_number(column.name):
            return may_be(column) and (column is first or is_counter(column.read()))
        return (names.is_always_id(column.name) or names.stem(column.name) in names.OFTEN_IDS) and may_be(column)

    def rank(column: Column) -> tuple[bool, ...]:
        return repeats and is_counter(column.read()), not is_key(column), is_counter(column.read())

    found = [column for column in free if table.named and by_name(column)]
    found = sorted(found, key=rank) if found[1:] else found
    if first and not found and (not index or is_counter(index[0].read())) and may_be(first):
        found = [first] * (is_wordy(first.read()) or (not index and table.length > FEW and is_counter(first.read())))
    found = index + found if index and is_wordy(index[0].read()) else found + index

    shared = named([*index, *free], other.id_name) if other and other.ids is not None else None
    if other and not shared:  # row numbers match each other by chance, so they show nothing
        lists = [np.array(request.header, object), np.empty(0) if other.ids is None else other.ids]
        lists = [ids for ids in lists if len(ids) > 1 and not ((index or ids is lists[0]) and is_counter(ids))]
        numbered = first if table.length > FEW or other.from_edges else None
        keys = [*found, *(c for c in free if lists and (c is numbered or is_text(c.read())) and may_be(c))]
        keys = [column for column in keys if not (column in index and is_counter(column.read()))]
        shared = next((column for ids in lists for column in keys if shares(column.texts, ids)), None)
    return list(dict.fromkeys(filter(None, (named([*index, *table.columns], request.options.id), shared, *found))))


def loosely(name: str) -> str:
    """An id without what programs change in it: letter case, spaces, leading zeros and a decimal point."""
    return re.sub(r"\s|(?<!\d)0+(?=\d)|\.0$", "", normalize("NFKC", name).casefold())


def shares(cells: Iterable[str], ids: Iterable[str]) -> bool:
    """Whether most of the shorter list is in the longer one, be it spelled a little differently."""
    own, theirs = set(cells), set(ids)
    if 2 * len(own & theirs) > (least := min(len(own), len(theirs))) or len(own) + len(theirs) > 2**16:
        return 2 * len(own & theirs) > least
    return 2 * len(set(map(loosely, own)) & set(map(loosely, theirs))) > least


def check_ids(column: Column | None, file: str) -> None:
    if column is None:
        return
    if (empty := np.flatnonzero(column.texts == "")).size:
        raise InputError(f"{file}: row {empty[0] + 1} has no id in the column {column.name or 1}; give it one")
    if len(column.texts) > 2 and names.plain(column.texts[-1]).rstrip(":") in TOTALS:
        raise InputError(f"{file}: the last row, {column.texts[-1]}, sums up the others; remove it")


def is_key(column: Column) -> bool:
    """Whether each row has a cell of its own. `NA` may be one."""
    return is_distinct(column.as_written() if is_text(column.read()) else column.read())


def is_distinct(cells: Cells) -> bool:
    if len(cells) > 2**14 and not is_distinct(cells[: 2**14]):
        return False
    if is_text(cells):
        return len(set(cells.tolist()) - {""}) == len(cells)
    return bool((np.diff(np.sort(cells)) != 0).all())


def is_counter(cells: Cells) -> bool:
    """Whether the cells are 0, 1, 2, ... or 1, 2, 3, ..., as numbers or as text."""
    if len(cells) == 0 or (first := as_texts(cells[:1])[0]) not in ("0", "1"):
        return False
    counter = np.arange(len(cells)) + int(first)
    return bool((cells == (as_texts(counter) if is_text(cells) else counter)).all())
