"""From a table whose columns have their roles to one matrix with a row per point."""

import logging
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from tightframe_cli import names
from tightframe_cli.errors import InputError
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.io import series
from tightframe_cli.io.cells import column_cells, indicators
from tightframe_cli.io.classes import as_texts, is_text
from tightframe_cli.io.ids import check_ids
from tightframe_cli.io.roles import Roles
from tightframe_cli.io.selectors import Found, named, pick, some
from tightframe_cli.io.spelling import is_wordy
from tightframe_cli.io.stores import REMEDY, Compressed, block_reader
from tightframe_cli.io.table import Column, Request, Table, array_table

log = logging.getLogger(__name__)

WITHOUT_NUMBERS = {
    "geometry": "; for an edge list, give --as edges",
    "values": "; GEOMETRY comes before VALUES, and class names are for classify",
}


def assemble(found: Found, request: Request, estimated: Collection[str] = ()) -> Table:
    """`estimated` names the columns of a geometry's table that are the values."""
    source = request.source
    if not found.table.length:
        raise InputError(f"{source} has no rows of data")
    for note in found.table.notes:
        if source.memo.setdefault(note, request) is request:
            log.warning("%s: %s", source.name, note)
    if found.table.matrix:
        table = replace(found.table, index=key_of(found, request))
        check_ids(table.index, source.name)
        return _some_of(table, pick(table, found.columns, source.name), request) if found.columns else table
    roles = Roles(found, request)
    return _geometry(roles, estimated) if request.purpose == "geometry" else _data(roles)


def key_of(found: Found, request: Request) -> Column | None:
    """The column of ids."""
    if found.table.matrix:
        return named(found.table.columns, request.options.id) or found.table.index
    return next(iter(Roles(found, request).ids), None)


def _some_of(table: Table, picked: Iterable[int], request: Request) -> Table:
    """Some columns of a matrix. Some genes come with the depth of all."""
    wanted, titles, matrix, depth = list(picked), np.array(table.titles(), object), table.matrix, None
    has_depth = request.purpose == "values" and table.names is not None and table.times is None
    if isinstance(matrix, Compressed):
        matrix, depth = matrix.take(wanted)
    elif matrix:
        require_memory(24 * table.length * len(wanted), f"reading {request.source}", REMEDY)
        read = block_reader(matrix)
        if has_depth and matrix.dtype.kind in "iuf":
            depth = np.sum([np.nansum(read(slice(n, n + 256)), 1, float) for n in range(0, table.count, 256)], axis=0)
        cells = {number: read(slice(number, number + 1)) for number in sorted(wanted)}
        matrix = array_table(np.hstack([cells[number] for number in wanted])).matrix
    times = table.times[wanted] if table.times is not None and wanted == sorted(wanted) else None
    fields = {name: _some_of(part, wanted, replace(request, purpose="estimate")) for name, part in table.fields.items()}
    table = replace(table, names=None if table.names is None else titles[wanted], times=times, fields=fields)
    return replace(table, matrix=matrix, flat=len(wanted) == 1, depth=depth if has_depth else None)


def _geometry(roles: Roles, estimated: Collection[str]) -> Table:
    columns = _usable(roles, roles.coordinates(estimated), roles.request)
    stations = roles.stations(places := roles.minus(columns, roles.times))
    columns, key = (places, stations) if stations else (columns, next(iter(roles.ids), None))
    _tell(roles, columns, key, roles.times if stations else ())
    table = _matrix(roles, key, columns, roles.request)
    return series.per_station(table, roles.request.source.name) if stations else table


def _data(roles: Roles) -> Table:
    request, file, columns, extras = roles.request, roles.request.source.name, roles.data(), roles.extras()
    if request.options.time and not roles.is_timed and request.purpose in ("values", "labels"):
        raise InputError(f"{file} has no column {request.options.time!r} for --time")
    if request.purpose == "values" and not roles.is_chosen and {*columns} == {*roles.axes}:
        log.warning("%s: the values are named as coordinates; GEOMETRY comes before VALUES", file)
    numbers, order = replace(request, classes=False), [c.name for c in (roles.table.index, *roles.table.columns) if c]
    request = replace(
        request, classes=request.classes or (bool(extras.get("labelled")) and request.purpose != "values")
    )
    stations = None if (is_wide := roles.is_wide()) else roles.stations(roles.places)
    if is_wide or stations:
        calendar = [column for column in columns if names.stem(column.name) in names.CALENDAR]
        columns = roles.minus(columns, [*roles.times, *calendar])
    columns, key = (
        _usable(roles, columns, request),
        None if is_wide and roles.times else stations or next(iter(roles.ids), None),
    )
    _tell(roles, columns, key, roles.times if is_wide or stations else ())

    def shaped(columns: Sequence[Column], request: Request) -> Table:
        table = _matrix(roles, key, columns, request)
        if is_wide:
            return series.from_wide(table, roles.times, order, file)
        if not stations:
            return table
        if request.purpose in ("covariates", "exposure"):
            return series.per_station(table, file)
        if table.count > 1:
            raise InputError(
                f"{file} is a long table with several columns of values ({some(table.titles())}); "
                f"select one, as in {file}::{columns[0].name}"
            )
        places = _matrix(roles, key, roles.places, numbers) if roles.places else None
        return series.from_long(table, roles.times, places, order, file)

    groups = {field: group for field, group in extras.items() if field != "scores" and group.keys() >= {*columns}}
    fields = {field: shaped([group[column] for column in columns], numbers) for field, group in groups.items()}
    return replace(shaped(columns, request), fields=fields)


def _usable(roles: Roles, columns: Sequence[Column], request: Request) -> list[Column]:
    """Without those that cannot be read and, where numbers are wanted, those of words."""
    wants_numbers = not request.classes and request.purpose != "covariates"
    kept = roles.minus(columns, (c for c in columns if c.problem or (wants_numbers and is_wordy(c.read()))))
    problems = [f"{column.name} {column.problem}" for column in columns if column.problem]
    if not kept:
        why = "".join(f" ({problem})" for problem in problems[:1]) + WITHOUT_NUMBERS.get(request.purpose, "")
        raise InputError(f"{request.source} has no column of {'numbers' if wants_numbers else 'labels'}{why}")
    for problem in problems:
        log.warning("%s: left out, since the column %s", request.source.name, problem)
    return kept


def _tell(roles: Roles, columns: Sequence[Column], key: Column | None, times: Sequence[Column] = ()) -> None:
    """The summary names the columns that were taken, the ids, and the columns that nothing has a use for."""
    request, extras = roles.request, [column for group in roles.extras().values() for column in group.values()]
    used = {*columns, key, *times, *extras, *roles.claimed}
    left = [] if roles.is_chosen else [column for column in roles.table.columns if column not in used]
    title = "Coordinates" if request.purpose == "geometry" else request.purpose.capitalize()
    parts = {title: columns, "ids": [key] if key else [], "times": times, "not": left}
    listed = (f"{role}: {some((c.name or 'unnamed' for c in part), 6)}" for role, part in parts.items() if part)
    log.info("%s (%s)", "; ".join(listed), request.source.name)


def _matrix(roles: Roles, key: Column | None, columns: Sequence[Column], request: Request) -> Table:
    table = replace(roles.table, index=key)
    check_ids(key, request.source.name)
    if request.purpose == "covariates":
        columns = [part for column in columns for part in indicators(column)]
    require_memory(24 * table.length * len(columns), f"reading {request.source}", REMEDY)
    cells = [column_cells(column, table, request) for column in columns]
    stacked = np.stack(list(map(as_texts, cells)) if any(map(is_text, cells)) else cells)
    suffix = "_denoised" if request.purpose == "estimate" else ""
    titles = np.array([column.name.removesuffix(suffix) for column in columns], object) if table.named else None
    units = {column.unit or names.unit_of(column.name) for column in columns}
    labels = {"index": key if table.named else key and replace(key, name=""), "names": titles, "flat": len(cells) == 1}
    return array_table(stacked, True, np.asarray, unit=units.pop() if len(units) == 1 else None, **labels)
