"""Which row of the values belongs to which row of the geometry."""

import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from unicodedata import normalize

import numpy as np

from tightframe_cli.arrays import Indices, Texts
from tightframe_cli.errors import InputError
from tightframe_cli.geometry import Rows
from tightframe_cli.io.ids import is_counter, is_distinct, loosely
from tightframe_cli.io.model import Columns
from tightframe_cli.io.selectors import some
from tightframe_cli.io.table import Cells

logger = logging.getLogger(__name__)

NAMED = 5
LOOKED_AT = 50_000  # ids, for the repeats of a table in long format


def match_rows(rows: Rows, columns: Columns, all_needed: bool = True) -> tuple[Columns, Indices]:
    """The columns in the order of the output, and the position there of each row of the geometry.

    The output has the geometry's rows. An edge list has no order and leaves out isolated vertices, so with one the
    output has the values' rows, and then any vertices that they lack. Unless `all_needed`, a row without coordinates
    is dropped even if it has a value.
    """
    own, origin, in_order = columns.rows, columns.origin, np.arange(rows.count)
    columns = replace(columns, taken=np.arange(own.count))
    if rows.from_edges and rows.ids is not None:
        return _match_edges(rows.ids, columns)
    if rows.ids is None or own.ids is None or _is_in_order(rows, own):
        if rows.ids is None and columns.layout and columns.layout.value_name:
            raise InputError(f"{origin} is a long table, and the other input has no ids to join its stations by")
        if own.count != rows.count:
            raise InputError(
                f"{origin} has {own.count:,} rows, but the other input has {rows.count:,}; give both a column of ids "
                "(--id), write NA in empty rows, or check for a transposed matrix (--transpose) or an edge list "
                "(--as edges)"
            )
        if rows.ids is None and own.ids is not None and _are_shuffled_row_numbers(own.ids):
            logger.warning("%s: the ids look like row numbers out of order, but rows are taken in order", origin)
        if own.ids is not None and not is_distinct(own.ids[:LOOKED_AT]):
            logger.warning("%s repeats ids, and each row counts as a point; for a long table, give --time", origin)
        has_better_ids = rows.ids is None or (own.ids is not None and _are_row_numbers(rows))
        return replace(columns, rows=own if has_better_ids else rows), in_order

    if _are_row_numbers(own) and rows.id_name and not is_counter(rows.ids) and own.count == rows.count:
        raise InputError(
            f"{origin}: its unnamed first column may be row numbers or the ids in {rows.id_name!r}; "
            f"name it {rows.id_name} to join by it, or delete it"
        )
    places = positions(rows.ids, own.ids, origin)
    unknown = np.delete(np.arange(own.count), places[places >= 0])
    _refuse_near_misses(rows.ids, own.ids, places, origin)
    if strangers := sorted(set(own.ids[unknown]) - set(rows.unplaced)):
        raise InputError(
            f"{origin} has {len(strangers):,} id(s) that the other input lacks: {some(strangers, NAMED)} (it has "
            f"{some(rows.ids, 3)}); remove them, or name the column of ids with --id, or that of times with --time"
        )
    for start in range(0, columns.count if len(unknown) and all_needed else 0, 16):
        block = columns.read(slice(start, start + 16))[unknown]
        if (needed := (~np.isnan(block) if columns.classes is None else block >= 0).any(axis=1)).any():
            raise InputError(
                f"{origin} has values for {some(own.ids[unknown[needed]], NAMED)}, whose coordinate is missing; "
                "give the coordinates, or remove those rows"
            )
    _warn_of_absent(rows.ids[places < 0], columns)
    return rearranged(columns, replace(rows, id_name=own.id_name) if columns.layout else rows, places), in_order


def describe_match(rows: Rows, columns: Columns) -> str:
    """How `match_rows` pairs these, for the summary."""
    own, layout = columns.rows, columns.layout
    if rows.ids is None or own.ids is None or (_is_in_order(rows, own) and (rows.ids != own.ids).any()):
        return "taken in order"
    if layout and not layout.value_name:
        return "matched by the header"
    return f"matched by {own.id_name or rows.id_name or ('coordinates' if layout else 'row name')}"


def _refuse_near_misses(wanted: Texts, ids: Texts, places: Indices, origin: str) -> None:
    """Ids that would match but for their spelling, or if both counted from the same number."""
    absent, spare = wanted[places < 0], np.delete(ids, places[places >= 0])
    spellings = {loosely(name): name for name in spare} if len(absent) else {}
    if twin := next((name for name in absent if spellings and loosely(name) in spellings), None):
        raise InputError(
            f"{origin} has {len(spare):,} id(s) that the other input lacks: {some(spare, 3)}; it writes "
            f"{spellings[loosely(twin)]!r} where the other writes {twin!r}, so spell them alike"
        )
    if len(spare) and list(absent) in (["0"], [str(len(ids))]) and all(map(str.isdecimal, [*wanted, *ids])):
        ours, theirs = (sorted(map(int, part)) for part in (ids, wanted))
        if {ours[0], theirs[0]} == {0, 1} and ours[-1] - ours[0] == len(ids) - 1 == theirs[-1] - theirs[0]:
            raise InputError(
                f"{origin} has the ids {ours[0]} to {ours[-1]}, and the other input {theirs[0]} to {theirs[-1]}; "
                "count both from the same number"
            )


def positions(wanted: Texts, ids: Texts, origin: str) -> Indices:
    """Where each of the wanted ids is among `ids`, or -1. An accent may be a letter of its own, as on macOS."""
    if len(wanted) == len(ids) and (wanted == ids).all():
        return np.arange(len(ids))
    wanted, ids = (np.array([normalize("NFC", name) for name in part], dtype=object) for part in (wanted, ids))
    place = {name: number for number, name in enumerate(ids.tolist())}
    for names, owner, distinct in ((ids, origin, len(place)), (wanted, "the other input", len(set(wanted)))):
        if distinct < len(names):
            repeated = [name for name, count in Counter(names).items() if count > 1]
            remedy = "give each row its own, or name the ids with --id, and a long table's times with --time"
            raise InputError(f"{owner} repeats the id(s) {some(repeated, NAMED)}; {remedy}")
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
    if (rows.ids == own.ids).all():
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
    _refuse_near_misses(vertices, own.ids, places, columns.origin)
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
    return rearranged(columns, rows, np.append(np.arange(own.count), np.full(len(absent), -1))), places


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


def rearranged(columns: Columns, rows: Rows, places: Indices) -> Columns:
    """Row i of the result is row `places[i]` of the columns, or is not observed if that is -1."""

    def moved(read: Callable[[slice], Cells], fill: float) -> Callable[[slice], Cells]:
        def read_moved(part: slice) -> Cells:
            block = read(part)[places]
            block[places < 0] = False if block.dtype == bool else fill
            return block

        return read_moved

    present, sparse, depth = places >= 0, columns.sparse, columns.depth
    return replace(
        columns,
        rows=rows,
        read=moved(columns.read, np.nan if columns.classes is None else -1),
        labelled=columns.labelled and moved(columns.labelled, False),
        fields={name: moved(read, np.nan) for name, read in columns.fields.items()},
        sparse=sparse[places] if sparse is not None and present.all() else None,
        depth=None if depth is None else np.where(present, depth[places], 0),
        taken=None if columns.taken is None else np.where(present, columns.taken[places], -1),
    )
