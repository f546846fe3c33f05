"""From what a selector found to a sheet: which columns are ids, which are data, and which are left out."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from tightframe_cli.errors import InputError
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.geometry import Rows
from tightframe_cli.io import names
from tightframe_cli.io.classes import as_texts, is_text
from tightframe_cli.io.damage import reading
from tightframe_cli.io.ids import FEW, id_columns, is_counter, is_distinct, is_whole, rows_of
from tightframe_cli.io.items import Column, Item, Matrix, Table
from tightframe_cli.io.model import labelled_names
from tightframe_cli.io.options import GeometryKind
from tightframe_cli.io.readers.formats import format_of
from tightframe_cli.io.selectors import Found, find, named, pick, some
from tightframe_cli.io.sheets import Request, Sheet, column_cells, column_numbers, without
from tightframe_cli.io.spelling import is_wordy
from tightframe_cli.io.stores import REMEDY, Dense

OWN_NAMES = {"values": ["values"], "labels": ["labels", "label", "class"], "truth": ["truth"], "estimate": ["estimate"]}
WITHOUT_NUMBERS = {
    "geometry": "; for an edge list, give --as edges",
    "values": "; GEOMETRY comes before VALUES, and class names are for classify",
}


def choose(root: Item, request: Request, fits: Callable[[Sheet], bool]) -> Sheet:
    """The likeliest reading that fits the other input or, if none does, the likeliest."""
    sheets, failure = [], None
    with reading(request.source.name):
        purpose = "classes" if request.classes and request.purpose == "estimate" else request.purpose
        found = find(root, request.source, purpose)
        if isinstance(found.item, Matrix) and not found.columns:
            return _from_matrix(found, found.item, request)
        table = found.table()
        for candidate in (lambda: table, *table.alternatives):
            try:
                sheets.append(_from_table(found, candidate(), request))
            except InputError as error:
                failure = failure or error
                continue
            if not table.alternatives or fits(sheets[-1]):
                return sheets[-1]
    usable = [sheet for sheet in sheets if sheet.rows.ids is not None or not failure]
    if not usable:
        raise failure or AssertionError
    if table.doubt and request.other and usable[0].rows.ids is None and not request.options.transpose:
        raise InputError(
            f"{request.source.name} does not have the {request.other.count:,} rows expected: {table.doubt}"
        )
    return usable[0]


def _from_matrix(found: Found, matrix: Matrix, request: Request) -> Sheet:
    length, count = matrix.store.shape
    require_memory(16 * (length + count), f"{request.source}, of shape ({length}, {count}),", REMEDY)
    sheet = Sheet(request, found, matrix, Rows(length), matrix.names() if matrix.names else None)
    return _with_ids_beside(sheet)


def _with_ids_beside(sheet: Sheet) -> Sheet:
    """A matrix gets its ids from the format's table of rows, or from a vector in its group."""
    found, option = sheet.found, sheet.request.options.id
    table = found.item.annotations if isinstance(found.item, Matrix) else None
    if table is None and found.parent:
        table = found.parent.vectors(lambda name: names.plain(name) == names.plain(option or "ids"))
    if table is None or sheet.rows.ids is not None:
        return sheet
    columns = [*([table.index] if table.index else []), *table.columns]
    given = named(columns, option) if option else None
    column = given or table.index or (None if option else named(columns, "ids"))
    if column is None or column.length not in sheet.matrix.store.shape:
        return sheet
    if column.length != sheet.rows.count:
        if table.index or not sheet.is_bare:
            return sheet
        sheet = sheet.transpose()
    rows = rows_of(column, table, sheet.request.source)
    return replace(sheet, rows=replace(rows, id_name="id") if column.name == "ids" else rows, has_given_id=bool(given))


def _from_table(found: Found, table: Table, request: Request) -> Sheet:
    source, options = request.source, request.options
    if not table.length:
        raise InputError(f"{source} has no rows of data")
    columns, outright = pick(table, found.columns, source) if found.columns else (list(table.columns), [])
    is_square = options.as_ == GeometryKind.ADJACENCY and request.purpose == "geometry" and len(columns) == table.length
    is_linkage = (
        request.purpose == "tree" and request.other and (table.length + 1, len(columns)) == (request.other.count, 4)
    )
    is_numbers = is_square or (is_linkage and not table.named) or isinstance(found.item, Matrix)
    taken = table.columns if is_numbers else outright
    ids = id_columns(table, taken, options.id, request.other, request.classes)
    rows = rows_of(ids[0], table, source) if ids else Rows(table.length)
    notes = [(logging.WARNING, table.warning)] if table.warning else []

    columns = _minus(columns, _minus(ids, outright))
    labelled = None
    if marks := _marks(table, columns):
        labelled = np.column_stack(
            [column_numbers(mark, table, replace(request, classes=False)) == 1 for mark in marks]
        )
        columns, request = _minus(columns, marks), replace(request, classes=request.purpose != "values")
    if not found.columns and table.named:
        columns = _by_name(columns, request, notes)
    unusable = [column for column in _minus(columns, outright) if _is_unusable(column, request)]
    if not (columns := _minus(columns, unusable)):
        remedy = WITHOUT_NUMBERS.get(request.purpose, "")
        why = next((f" ({column.name} {column.problem})" for column in unusable if column.problem), "")
        raise InputError(f"{source} has no column of {'labels' if request.classes else 'numbers'}{why}{remedy}")
    for column in unusable:
        level = logging.WARNING if column.problem else logging.INFO
        notes.append(
            (level, f"{source.name}: left out the column {some([column.name])}, which {column.problem or 'is text'}")
        )
    if request.purpose == "geometry" and not (found.columns or ids or options.as_):
        _refuse_possible_ids(columns, request)

    require_memory(24 * table.length * len(columns), f"reading {source}", REMEDY)
    cells = [column_cells(column, table, request, rows) for column in columns]
    if any(map(is_text, cells)):
        cells = [as_texts(without(part, options.missing)) for part in cells]
    matrix = Matrix(Dense(np.stack(cells), transposed=True), flat=len(cells) == 1, convert=lambda block: block)
    titles = np.array([column.name for column in columns], dtype=object) if table.named else None
    given = bool(ids and options.id and named(ids[:1], options.id))
    sheet = Sheet(request, found, matrix, rows, titles, labelled, given, tuple(notes))
    return _with_ids_beside(sheet)


def _minus(columns: Sequence[Column], others: Sequence[Column]) -> list[Column]:
    removed = set(map(id, others))
    return [column for column in columns if id(column) not in removed]


def _is_unusable(column: Column, request: Request) -> bool:
    return bool(column.problem) or (not request.classes and is_text(cells := column.read()) and is_wordy(cells))


def _marks(table: Table, columns: list[Column]) -> list[Column]:
    """In a table that `classify` wrote, the columns that say which labels of these columns were given."""
    marks = {column.name: column for column in table.columns if "labelled" in column.name}
    titles = [column.name for column in columns if column.name not in marks]
    for spellings in (labelled_names(titles), [f"labelled_{title}" for title in titles]):
        if all(name in marks for name in spellings):
            return [marks[name] for name in spellings]
    in_anndata = [title.removesuffix("_predicted") + "_labelled" for title in titles if title.endswith("_predicted")]
    return [marks[name] for name in in_anndata] if len(in_anndata) == len(titles) and {*in_anndata} <= {*marks} else []


def _by_name(columns: list[Column], request: Request, notes: list[tuple[int, str]]) -> list[Column]:
    """Without a selector, names tell the coordinates from the rest."""
    titles = [column.name for column in columns]
    if request.purpose == "geometry":
        axes = None if request.options.as_ == GeometryKind.ADJACENCY else names.lon_lat(titles) or names.x_y_z(titles)
        kept = [columns[number] for number in axes] if axes else columns
    elif own := [column for column in columns if names.plain(column.name) in OWN_NAMES.get(request.purpose, ())]:
        kept = own
    else:
        are_places = request.classes or format_of(request.source) == "ply"  # elsewhere x, y and z may be signals
        place = names.lon_lat(titles) or (names.x_y_z(titles) if are_places else None) or []
        kept = _minus(columns, [columns[number] for number in place]) or columns
    if left := [column.name for column in _minus(columns, kept)]:
        used = some((column.name for column in kept), 4)
        notes.append((logging.INFO, f"{request.source.name}: the {request.purpose}: {used} (not {some(left, 4)})"))
    return kept


def _refuse_possible_ids(columns: list[Column], request: Request) -> None:
    """Distinct whole numbers beside coordinates with decimals are as likely ids as a coordinate."""
    wholes = [column for column in columns[:50] if is_whole(cells := column.read()) or is_text(cells)]
    if len(wholes) != 1 or len(columns) == 1 or wholes[0].length <= FEW or names.is_axis(wholes[0].name):
        return
    column, file = wholes[0], request.source.name
    if names.lon_lat([column.name for column in columns]) or not is_distinct(cells := column.read()):
        return
    if (column is columns[0] and (not is_text(cells) or all(map(str.isdecimal, cells)))) or is_counter(cells):
        raise InputError(
            f"{file}: the column {column.name} has distinct whole numbers, so it may hold ids or a coordinate; "
            f"give --id {column.name}, or --as points to use every column"
        )
