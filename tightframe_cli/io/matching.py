"""Which row of the values belongs to which row of the geometry."""

import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from unicodedata import normalize

import numpy as np

from tightframe_cli.arrays import Floats, Indices, Texts
from tightframe_cli.errors import InputError
from tightframe_cli.geometry import Rows
from tightframe_cli.io.ids import is_counter, is_distinct
from tightframe_cli.io.model import Columns
from tightframe_cli.io.selectors import some

logger = logging.getLogger(__name__)

NAMED = 5
LOOKED_AT = 50_000  # ids, for the repeats of a table in long format


def match_rows(rows: Rows, columns: Columns) -> tuple[Columns, Indices]:
    """The columns in the order of the output, and the position there of each row of the geometry.

    The output has the geometry's rows. An edge list has no order and leaves out isolated vertices, so with one the
    output has the values' rows, and then any vertices that they lack.
    """
    if rows.from_edges and rows.ids is not None:
        return _match_edges(rows.ids, columns)
    own, in_order = columns.rows, np.arange(rows.count)
    if rows.ids is None or own.ids is None or _is_in_order(rows, own):
        if own.count != rows.count:
            raise InputError(
                f"{columns.origin} has {own.count:,} rows, but the other input has {rows.count:,}; give both a column "
                "of ids (--id), or check for a transposed matrix (--transpose) or an edge list (--as edges)"
            )
        if rows.ids is None and own.ids is not None and _are_shuffled_row_numbers(own.ids):
            logger.warning(
                "%s: the ids look like row numbers out of order, but rows are taken in order", columns.origin
            )
        if own.ids is not None and len(set(first := own.ids[:LOOKED_AT])) < len(first):
            logger.warning("%s repeats ids, and each row counts as a point; give each signal a column", columns.origin)
        has_better_ids = rows.ids is None or (own.ids is not None and _are_row_numbers(rows))
        return replace(columns, rows=own if has_better_ids else rows), in_order

    if _are_row_numbers(own) and rows.id_name and not is_counter(rows.ids) and own.count == rows.count:
        raise InputError(
            f"{columns.origin}: its unnamed first column may be row numbers or the ids in {rows.id_name!r}; "
            f"name it {rows.id_name} to join by it, or delete it"
        )
    places = positions(rows.ids, own.ids, columns.origin)
    unknown = np.delete(own.ids, places[places >= 0])
    if len(unknown):
        raise InputError(
            f"{columns.origin} has {len(unknown):,} id(s) that the other input lacks: {some(unknown, NAMED)} (it has "
            f"{some(rows.ids, 3)}); remove those rows, or name the right column with --id"
        )
    _warn_of_absent(rows.ids[places < 0], columns)
    return _rearranged(columns, rows, places), in_order


def describe_match(rows: Rows, columns: Columns) -> str:
    """How `match_rows` pairs these, for the summary."""
    by_id = rows.ids is not None and columns.rows.ids is not None
    return f"matched by {columns.rows.id_name or rows.id_name or 'row name'}" if by_id else "taken in order"


def positions(wanted: Texts, ids: Texts, origin: str) -> Indices:
    """Where each of the wanted ids is among `ids`, or -1. An accent may be a letter of its own, as on macOS."""
    if len(wanted) == len(ids) and (wanted == ids).all():
        return np.arange(len(ids))
    wanted, ids = (np.array([normalize("NFC", name) for name in part], dtype=object) for part in (wanted, ids))
    place = {name: number for number, name in enumerate(ids.tolist())}
    for names, owner, distinct in ((ids, origin, len(place)), (wanted, "the other input", len(set(wanted)))):
        if distinct < len(names):
            repeated = [name for name, count in Counter(names).items() if count > 1]
            raise InputError(f"{owner} repeats the id(s) {some(repeated, NAMED)}; give each row its own, or use --id")
    return np.array([place.get(name, -1) for name in wanted.tolist()], dtype=np.intp)


def _are_row_numbers(rows: Rows) -> bool:
    """Whether the ids are only the unnamed row numbers that R and pandas write."""
    return rows.ids is not None and not rows.id_name and is_counter(rows.ids)


def _are_shuffled_row_numbers(ids: Texts) -> bool:
    return not is_counter(ids) and is_counter(np.array(sorted(ids, key=lambda name: (len(name), name)), dtype=object))


def _is_in_order(rows: Rows, own: Rows) -> bool:
    """Whether two lists of ids ask for no join: they are the same, or one is row numbers and the other is not."""
    if rows.count != own.count or rows.ids is None or own.ids is None:
        return False
    if (rows.ids == own.ids).all() or (is_counter(rows.ids) and is_counter(own.ids)):
        return True
    return (_are_row_numbers(rows) or _are_row_numbers(own)) and set(rows.ids) != set(own.ids)


def _match_edges(vertices: Texts, columns: Columns) -> tuple[Columns, Indices]:
    own = columns.rows
    if own.ids is None:
        return columns, _row_numbers(vertices, columns)
    places = positions(vertices, own.ids, columns.origin)
    absent = np.flatnonzero(places < 0)
    if len(absent) and _are_row_numbers(own):
        return columns, _row_numbers(vertices, columns)
    if len(absent) == len(vertices):
        raise InputError(
            f"no id in {columns.origin} ({some(own.ids, 3)}) is a vertex of the edge list ({some(vertices, 3)}); "
            "name the right column with --id"
        )
    if len(absent) == 0:
        return columns, places
    _warn_of_absent(vertices[absent], columns)
    places[absent] = own.count + np.arange(len(absent))
    rows = Rows(own.count + len(absent), np.concatenate([own.ids, vertices[absent]]), own.id_name)
    return _rearranged(columns, rows, np.append(np.arange(own.count), np.full(len(absent), -1))), places


def _row_numbers(vertices: Texts, columns: Columns) -> Indices:
    count, remedy = columns.rows.count, "give it a column of the vertices' ids, and name that with --id"
    if odd := [name for name in vertices if not (name.isascii() and name.isdecimal() and len(name) < 19)]:
        raise InputError(
            f"{columns.origin} has no ids to match the vertices that are not row numbers ({some(odd, 3)}); {remedy}"
        )
    numbers = np.array([int(name) for name in vertices])
    least, most = numbers.min(), numbers.max()
    firsts = [first for first in (0, 1) if first <= least and most < count + first]
    if len(firsts) != 1 or not is_distinct(numbers):
        problem = "may count its rows from 0 or from 1" if len(firsts) == 2 else "cannot be its row numbers"
        raise InputError(f"{columns.origin} has {count:,} rows, and the vertices {least} to {most} {problem}; {remedy}")
    return np.asarray(numbers - firsts[0])


def _warn_of_absent(absent: Texts, columns: Columns) -> None:
    if len(absent):
        logger.warning(
            "%s lacks %d id(s), which count as not observed: %s", columns.origin, len(absent), some(absent, NAMED)
        )


def _rearranged(columns: Columns, rows: Rows, places: Indices) -> Columns:
    """Row i of the result is row `places[i]` of the columns, or is not observed if that is -1."""

    def moved(read: Callable[[slice], Floats], fill: float) -> Callable[[slice], Floats]:
        def read_moved(part: slice) -> Floats:
            block = read(part)[places]
            block[places < 0] = fill
            return block

        return read_moved

    read = moved(columns.read, np.nan if columns.classes is None else -1)
    return replace(columns, rows=rows, read=read, labelled=columns.labelled and moved(columns.labelled, False))
