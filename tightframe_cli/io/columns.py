"""Values and labels from a user's file or a result, as columns that are read block by block."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Literal
from unicodedata import normalize

import numpy as np

from tightframe_cli.arrays import Floats, Mask, Texts
from tightframe_cli.errors import InputError
from tightframe_cli.geometry import Rows
from tightframe_cli.io.classes import classes_of, decode, encode, is_text
from tightframe_cli.io.hdf5 import own_format
from tightframe_cli.io.ids import possible_key
from tightframe_cli.io.items import Table
from tightframe_cli.io.model import Columns, Source
from tightframe_cli.io.names import plain
from tightframe_cli.io.options import InputOptions
from tightframe_cli.io.readers.formats import forget_text, open_item
from tightframe_cli.io.readings import choose
from tightframe_cli.io.selectors import some
from tightframe_cli.io.sheets import Request, Sheet
from tightframe_cli.io.store.own_result import FORMAT, open_result

logger = logging.getLogger(__name__)

Role = Literal["values", "labels", "truth", "estimate"]
LABELS_AT_ONCE = 16
SENTINELS = (-999.0, -9999.0, -99999.0, -999.9, -9999.9)


@contextmanager
def open_columns(
    source: Source, role: Role, options: InputOptions, rows: Rows | None, as_labels: bool = False
) -> Iterator[Columns]:
    """The columns of a file. `rows`, the geometry's, settle what the file leaves open, such as which axis is which."""
    request = Request(source, role, options, rows, classes=as_labels or role == "labels")
    if is_result(source):
        with _result_columns(request) as columns:
            yield columns
        return
    with open_item(source, role, options) as root:
        sheet = _oriented(choose(root, request, lambda sheet: _fits(_oriented(sheet))))
        del root
        forget_text()
        sheet.tell()
        sheet.check_id(required=rows is not None and plain(rows.id_name) != plain(options.id or ""), expected=True)
        marks = sheet.labelled
        columns = Columns(sheet.rows, sheet.count, sheet.cells, sheet.names, sheet.matrix.flat, origin=str(source))
        columns = replace(columns, labelled=None if marks is None else lambda part: marks[:, part])
        yield _as_labels(columns) if sheet.request.classes else replace(columns, read=_Checked(sheet))


@dataclass(frozen=True)
class Glimpse:
    """What a look at the values or labels tells the reader of the geometry."""

    rows: Rows
    lengths: frozenset[int]  # the numbers of rows that they can be read to have
    may_turn: bool = False
    key: Rows | None = None  # their rows, if the geometry shows that their first column holds ids


def peek(source: Source, options: InputOptions) -> Glimpse | None:
    """None if they cannot be read, which is reported when they are opened."""
    lengths = set()

    def note(sheet: Sheet) -> bool:
        lengths.add(sheet.rows.count)
        return False

    roles: tuple[Role, ...] = ("values", "labels")
    for role in roles:
        with suppress(InputError):
            if is_result(source):
                with open_result(source) as (header, _):
                    return Glimpse(header.rows, frozenset([header.rows.count]))
            with open_item(source, role, options) as root:
                sheet = choose(root, Request(source, role, options, classes=role == "labels"), note)
                table = sheet.found.item
                key = possible_key(table) if isinstance(table, Table) and sheet.rows.ids is None else None
            may_turn = sheet.is_bare or (options.transpose and not sheet.matrix.flat)
            lengths |= {sheet.rows.count, *[sheet.count] * may_turn}
            return Glimpse(sheet.rows, frozenset(lengths), may_turn, key)
    return None


def is_result(source: Source) -> bool:
    return source.selector in (None, "estimate", "/estimate") and own_format(source) == FORMAT


def _fits(sheet: Sheet) -> bool:
    rows, other = sheet.rows, sheet.request.other
    if other is None:
        return True
    if rows.ids is None or other.ids is None:
        return rows.count == other.count
    known = set(other.ids)
    return rows.id_name not in known and (rows.ids[0] in known or rows.count == other.count)


def _oriented(sheet: Sheet) -> Sheet:
    """Turned if that alone fits the geometry or, with `--transpose`, unless that alone does not."""
    other, transpose = sheet.request.other, sheet.request.options.transpose
    if sheet.matrix.flat or not (transpose or sheet.is_bare):
        return sheet
    as_it_is, turned = (other is not None and other.count == count for count in (sheet.rows.count, sheet.count))
    if other is None and sheet.request.purpose == "estimate":
        return sheet
    return sheet.transpose() if (turned if as_it_is != turned else transpose) else sheet


class _Checked:
    """Reads values, refuses infinite ones, and warns once of a number that usually stands for none."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self.warned = sheet.request.options.missing is not None

    def __call__(self, columns: slice) -> Floats:
        block = self.sheet.cells(columns)
        if (infinite := np.isinf(block)).any():
            row, column = np.argwhere(infinite)[0]
            place = self.sheet.place(row, columns.indices(self.sheet.count)[0] + column)
            raise InputError(f"{place}: the value is infinite; mend it, or give --missing {block[row, column]}")
        if not self.warned and block.size and (least := float(np.fmin.reduce(block, axis=None))) in SENTINELS:
            source, self.warned = self.sheet.request.source, True
            logger.warning("%s has the value %g; if that means no value, give --missing %g", source, least, least)
        return block


def _as_labels(columns: Columns) -> Columns:
    """Codes in place of the cells, among the classes of all columns."""
    parts = (slice(start, start + LABELS_AT_ONCE) for start in range(0, columns.count, LABELS_AT_ONCE))
    written = classes_of(np.concatenate([classes_of(columns.read(part)) for part in parts]))
    if not is_text(written):
        if np.isinf(written).any():
            raise InputError(f"{columns.origin} has an infinite label; mend it, or give --missing inf")
        return replace(columns, read=lambda part: encode(columns.read(part), written), classes=written)
    composed = np.array([normalize("NFC", name) for name in written], dtype=object)  # macOS keeps accents apart
    classes = classes_of(composed)
    _warn_of_twins(classes, columns.origin)
    codes = np.append(encode(composed, classes), -1).astype(np.intp)
    return replace(columns, read=lambda part: codes[encode(columns.read(part), written)], classes=classes)


def _warn_of_twins(classes: Texts, origin: str) -> None:
    """`Forest` and `forest.` are likely one class, but `Aa` and `AA` are two genotypes, so none are merged."""
    firsts: dict[str, str] = {}
    pairs = ((firsts.setdefault(plain(normalize("NFKC", name)).rstrip("."), name), name) for name in classes)
    if twins := [f"{first!r} and {name!r}" for first, name in pairs if first != name]:
        logger.warning("%s: %s count as different classes; if they are one, spell them alike", origin, some(twins, 3))


@contextmanager
def _result_columns(request: Request) -> Iterator[Columns]:
    """A result's estimate or, as VALUES, the input that it kept. One of `classify` always gives labels."""
    with open_result(request.source) as (header, read):
        kept = ("values",) if request.purpose == "values" and not request.source.selector else ()

        def cells(part: slice) -> Floats:
            block = read(part, kept)
            cells = decode(block.estimate, header.classes) if block.values is None else block.values
            return cells if is_text(cells) else cells.astype(np.float64, copy=False)

        def labelled(part: slice) -> Mask:
            return np.asarray(read(part, ("labelled",)).labelled, dtype=bool)

        columns = Columns(header.rows, header.count, cells, header.names, header.flat, origin=str(request.source))
        if header.classes is None:
            yield _as_labels(columns) if request.classes else columns
        elif request.classes or request.purpose == "estimate":
            yield replace(columns, read=lambda part: read(part, ()).estimate, classes=header.classes, labelled=labelled)
        elif is_text(header.classes):
            raise InputError(f"{request.source} holds classes, not numbers")
        else:
            yield columns
