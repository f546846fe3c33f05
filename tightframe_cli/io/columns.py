"""Values and labels from a user's file or a result, as columns that are read block by block."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from unicodedata import normalize

import numpy as np
from scipy.sparse import csc_array

from tightframe_cli.arrays import Floats
from tightframe_cli.errors import InputError
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.geometry import Rows
from tightframe_cli.io import stores
from tightframe_cli.io.assembly import assemble
from tightframe_cli.io.cells import fill_codes, numbers, place, without
from tightframe_cli.io.classes import classes_of, decode, encode, is_text
from tightframe_cli.io.damage import reading
from tightframe_cli.io.hdf5 import own_format
from tightframe_cli.io.model import EXTRAS, Columns, Source
from tightframe_cli.io.options import InputOptions
from tightframe_cli.io.readers.registry import open_contents
from tightframe_cli.io.selectors import find, some
from tightframe_cli.io.spelling import is_date
from tightframe_cli.io.store.own_result import FORMAT, open_result, stored_fields
from tightframe_cli.io.table import Cells, Column, Purpose, Request, Table
from tightframe_cli.io.times import read_times
from tightframe_cli.names import plain

log = logging.getLogger(__name__)


@contextmanager
def open_columns(
    source: Source, role: Purpose, options: InputOptions, rows: Rows | None, as_labels: bool = False
) -> Iterator[Columns]:
    """The columns of a file. `rows`, the geometry's, settle what the file leaves open, such as which axis is which."""
    request = Request(source, role, options, rows, classes=as_labels or role in ("labels", "tree"))
    with (_of_result if is_result(source) else _of_table)(request) as columns:
        if options.id and rows and role != "tree":
            _check_id(options.id, rows, columns)
        yield columns


def is_result(source: Source) -> bool:
    return source.selector in (None, "estimate", "/estimate") and own_format(source) == FORMAT


def _check_id(option: str, rows: Rows, columns: Columns) -> None:
    if plain(option) not in (plain(side.id_name) for side in (rows, columns.rows) if side.ids is not None):
        raise InputError(f"{columns.origin} has no column {option!r} for --id; `tightframe info` lists what it has")
    if rows.ids is None or columns.rows.ids is None:
        raise InputError(
            f"--id {option} cannot join the inputs, since {'the other' if rows.ids is None else columns.origin} has no "
            "ids; give it that column (a graph or frame file must be built with it), or leave out --id to take the "
            "rows in order"
        )


@contextmanager
def _of_table(request: Request) -> Iterator[Columns]:
    source, options = request.source, request.options
    with open_contents(request) as contents:
        with reading(source.name):
            found = find(contents, request)
            table = _oriented(assemble(found, request), request)
            if found.table.matrix and not source.selector and found.path not in ("", request.purpose):
                log.info("%s: %s (%s)", request.purpose.capitalize(), found.path, source.name)
            if request.purpose == "values" and found.path == "points":
                log.warning("%s: the values are named as coordinates; GEOMETRY comes before VALUES", source.name)
            table, sparse = _in_memory(table, request)
        del found
        source.memo.clear()
        fields = {name: reader(part, replace(request, classes=False)) for name, part in table.fields.items()}
        request = replace(request, classes=request.classes or ("labelled" in fields and request.purpose != "values"))
        marks, read = fields.pop("labelled", None), reader(table, request)
        columns = Columns(table.rows, table.count, read, table.names, table.flat, origin=str(source), fields=fields)
        columns = replace(columns, times=_times(table, request), unit=table.unit, layout=table.layout)
        if request.classes:
            yield replace(_as_labels(columns), labelled=(lambda part: marks(part) == 1) if marks else None)
            return
        coded: dict[int, Counter[float]] = {}

        def checked(part: slice) -> Floats:
            block, first = read(part), part.indices(table.count)[0]
            if (infinite := np.isinf(block)).any():
                row, column = np.argwhere(infinite)[0]
                where = cell_place(table, row, first + column, request)
                raise InputError(f"{where}: the value is infinite; mend it, or give --missing {block[row, column]}")
            if request.purpose != "estimate" and not isinstance(table.matrix, stores.Compressed):
                for column in np.unique((codes := fill_codes(block, options.keep)).nonzero()[1]):
                    coded[first + int(column)] = Counter(block[codes[:, column], column].tolist())
                    block[codes[:, column], column] = np.nan
            return block

        yield replace(columns, read=checked, sparse=sparse, depth=table.depth)
        for code, count in sum(coded.values(), Counter[float]()).items():
            text = f"{code:.8g}"
            log.warning(
                "%s: %s value(s) of %s count as missing; if they are data, give --keep %s", source, count, text, text
            )


def reader(table: Table, request: Request) -> Callable[[slice], Cells]:
    """Reads a block of a matrix's columns as float64 or, if classes are wanted and they are words, as text."""
    assert table.matrix
    read, source = stores.block_reader(table.matrix), request.source

    def cells(part: slice) -> Cells:
        require_memory(20 * table.length * len(range(table.count)[part]), f"reading {source}", stores.REMEDY)
        with reading(source.name), np.errstate(invalid="ignore", over="ignore"):
            if is_text(block := read(part)) and not request.classes:
                block = np.column_stack([numbers(cells, table, None, request) for cells in block.T])
            return without(block if is_text(block) else block.astype(np.float64, copy=False), request.options.missing)

    return cells


def cell_place(table: Table, row: int, column: int, request: Request) -> str:
    return place(table.rows.ids, row, None if table.flat and table.names is None else table.titles()[column], request)


def _oriented(table: Table, request: Request) -> Table:
    """A bare matrix is turned if only that fits the other input. --transpose turns any, unless only that misfits."""
    other, transpose = request.other, request.options.transpose and request.purpose != "tree"
    require_memory(16 * (table.length + table.count), f"{request.source}, of {table.length:,} rows,", stores.REMEDY)
    if request.options.time and request.purpose in ("values", "labels") and not table.layout:
        raise InputError(
            f"{request.source} has no column {request.options.time!r} for --time, or no stations beside it"
        )
    if transpose and other and other.from_edges and request.purpose in ("values", "labels") and table.flat:
        raise InputError(f"--transpose has no effect on an edge list and {request.source}; leave it out")
    if table.flat or table.layout or not (transpose or table.is_bare) or (not other and request.purpose == "estimate"):
        return table
    fits, fits_turned = (other is not None and other.count == count for count in (table.length, table.count))
    if fits_turned if fits != fits_turned and not (transpose and other and other.from_edges) else transpose:
        log.info("Turned: %s has a column for each point", request.source)
        return table.turned()
    return table


def _in_memory(table: Table, request: Request) -> tuple[Table, csc_array | None]:
    """A sparse matrix that is no larger than a panel is loaded, for the methods that can use it whole."""
    matrix = table.matrix
    if not isinstance(matrix, stores.Compressed) or request.purpose != "values" or request.options.missing:
        return table, None
    if 8 * len(matrix.data) > stores.PANEL_BYTES[1]:
        return table, None
    whole = matrix.whole().tocsc()
    return replace(table, matrix=stores.Compressed.of(whole)), whole if np.isfinite(whole.data).all() else None


def _times(table: Table, request: Request) -> Floats | None:
    """The times of the columns, also where their names are dates in order."""
    if table.times is None and table.names is not None and table.count > 1 and all(map(is_date, table.names)):
        with suppress(InputError):
            positions, times, _ = read_times([Column.of("", table.names)], request.source.name, regular=False)
            return times if (np.diff(positions) > 0).all() else None
    return table.times


def _as_labels(columns: Columns) -> Columns:
    """Codes in place of the cells, among the classes of all columns."""
    blocks = (columns.read(slice(start, start + 16)) for start in range(0, columns.count, 16))
    written = classes_of(np.concatenate(list(map(classes_of, blocks))))
    if not is_text(written):
        if np.isinf(written).any():
            raise InputError(f"{columns.origin} has an infinite label; mend it, or give --missing inf")
        return replace(columns, read=lambda part: encode(columns.read(part), written), classes=written)
    composed = np.array([normalize("NFC", name) for name in written], dtype=object)  # macOS keeps accents apart
    classes = classes_of(composed)
    firsts: dict[str, str] = {}
    # `Forest` and `forest.` are likely one class, but `Aa` and `AA` are two genotypes, so none are merged.
    pairs = ((firsts.setdefault(plain(normalize("NFKC", name)).rstrip("."), name), name) for name in classes)
    if twins := some((f"{first!r} and {name!r}" for first, name in pairs if first != name), 3):
        log.warning("%s: %s count as different classes; if they are one, spell them alike", columns.origin, twins)
    codes = np.append(encode(composed, classes), -1).astype(np.intp)
    return replace(columns, read=lambda part: codes[encode(columns.read(part), written)], classes=classes)


@contextmanager
def _of_result(request: Request) -> Iterator[Columns]:
    """A result's estimate or, as VALUES, the input that it kept. One of `classify` always gives labels."""
    source = request.source
    with open_result(source) as (header, read):
        stored = stored_fields(source)
        main = "values" if request.purpose == "values" and not source.selector and "values" in stored else "estimate"

        def field(name: str, part: slice) -> Cells:
            return np.asarray(getattr(read(part, [name]), name))

        def cells(part: slice) -> Cells:
            cells = decode(field(main, part), header.classes)
            return cells if is_text(cells) else cells.astype(np.float64, copy=False)

        shown = stored - {"outliers"} if header.places else stored  # the outliers are among the readings
        fields = {name: partial(field, name) for name in (*EXTRAS, "filled") if name in shown}
        columns = Columns(header.rows, header.count, cells, header.names, header.flat, origin=str(source))
        columns = replace(columns, times=header.times, unit=header.unit, layout=header.layout, fields=fields)
        if header.classes is None:
            yield _as_labels(columns) if request.classes else columns
        elif request.classes or request.purpose == "estimate":
            labelled = partial(field, "labelled")
            yield replace(columns, read=partial(field, "estimate"), classes=header.classes, labelled=labelled)
        elif is_text(header.classes):
            raise InputError(f"{source} holds classes, not numbers")
        else:
            yield columns
