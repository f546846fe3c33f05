"""Which column of a table says who its rows are."""

from collections.abc import Sequence

import numpy as np

from tightframe_cli.arrays import Texts
from tightframe_cli.errors import InputError
from tightframe_cli.geometry import Rows
from tightframe_cli.io import names
from tightframe_cli.io.classes import as_texts, is_text
from tightframe_cli.io.items import Cells, Column, Table
from tightframe_cli.io.model import Source
from tightframe_cli.io.selectors import named
from tightframe_cli.io.spelling import is_wordy

TOTALS = ("total", "totals", "grand total", "sum", "summe")
FEW = 4  # so few whole numbers may be distinct, or count up, by chance


def id_columns(
    table: Table, taken: Sequence[Column], option: str | None, other: Rows | None, classes: bool
) -> list[Column]:
    """The columns that identify rows and are no data, the one to join by first.

    `taken` are those that the user selected by name. With `classes`, a column such as `cluster_id` is data.
    """
    index = [table.index] if table.index and not table.index.problem else []
    spoken_for = set(map(id, taken))
    free = [column for column in table.columns if id(column) not in spoken_for and not column.problem]
    if len(table.columns) == 1:
        free = []
    given = named([*index, *table.columns], option) if option else None
    shared = named([*index, *free], other.id_name) if other and other.ids is not None and other.id_name else None

    def by_name(column: Column) -> bool:
        if not names.is_often_id(column.name) or not (is_text(cells := column.read()) or is_whole(cells)):
            return False
        always = names.is_always_id(column.name) and (not classes or names.plain(column.name) == "id")
        return always or is_distinct(cells)

    found = [column for column in free if table.named and by_name(column)]
    if len(found) > 1:
        found.sort(key=lambda column: (not is_distinct(column.read()), is_counter(column.read())))
    found = index + found if index and _is_words(index[0].read()) else found + index
    if free and free[0] is table.columns[0] and not found and _first_is_id(free[0], other):
        found = [free[0]]
    elif index and index == found and free and free[0] is table.columns[0] and _is_words(cells := free[0].read()):
        found = [free[0], *index] if is_counter(index[0].read()) and is_distinct(cells) else found
    return list({id(column): column for column in (given, shared, *found) if column}.values())


def _is_words(cells: Cells) -> bool:
    return is_text(cells) and is_wordy(cells)


def _first_is_id(column: Column, other: Rows | None) -> bool:
    """A first column of any name holds ids if it has distinct words, counts the rows, or has the other input's ids."""
    cells = column.read()
    if names.is_axis(column.name) or not (is_text(cells) or is_whole(cells)) or not is_distinct(cells):
        return False
    if _is_words(cells) or (len(cells) > FEW and is_counter(cells)):
        return True
    if other is None or other.ids is None or (len(cells) <= FEW and not other.from_edges and not is_text(cells)):
        return False
    return 2 * len(set(as_texts(column.as_written())) & set(other.ids)) > min(len(cells), other.count)


def possible_key(table: Table) -> Rows | None:
    """A first column of distinct whole numbers, which holds ids only if the other input has it too."""
    if not (table.named and len(table.columns) > 1 and table.length > FEW) or (column := table.columns[0]).problem:
        return None
    if names.is_axis(column.name) or not (is_whole(cells := column.read()) and is_distinct(cells)):
        return None
    return Rows(table.length, as_texts(column.as_written()), column.name)


def rows_of(column: Column, table: Table, source: Source) -> Rows:
    """The rows that a column of ids names. Their `id_name` is empty if it has no name."""
    ids: Texts = as_texts(column.as_written())
    if (empty := np.flatnonzero(ids == "")).size:
        raise InputError(f"{source.name}: row {empty[0] + 1} has no id in the column {column.name or 1}; give it one")
    if len(ids) > 2 and names.plain(ids[-1]).rstrip(":") in TOTALS:
        raise InputError(f"{source.name}: the last row, {ids[-1]}, sums up the others; remove it")
    return Rows(len(ids), ids, column.name if table.named else "")


def is_whole(cells: Cells) -> bool:
    return cells.dtype.kind in "iu" or (cells.dtype.kind == "f" and bool((cells == np.floor(cells)).all()))


def is_distinct(cells: Cells) -> bool:
    if is_text(cells):
        return len(set(cells.tolist()) - {""}) == len(cells)
    return bool((np.diff(np.sort(cells)) != 0).all())


def is_counter(cells: Cells) -> bool:
    """Whether the cells are 0, 1, 2, ... or 1, 2, 3, ..., as numbers or as text."""
    if len(cells) == 0 or (first := as_texts(cells[:1])[0]) not in ("0", "1"):
        return False
    counter = np.arange(len(cells)) + int(first)
    return bool((cells == (as_texts(counter) if is_text(cells) else counter)).all())
