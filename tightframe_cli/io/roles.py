"""The one place that decides which columns of a table are its ids, times, coordinates and data."""

import logging
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from tightframe_cli.errors import InputError
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.geometry import Rows
from tightframe_cli.io import names, series
from tightframe_cli.io.cells import column_cells, indicators
from tightframe_cli.io.classes import as_texts, is_text, is_whole
from tightframe_cli.io.ids import FEW, check_ids, id_columns, is_counter, is_distinct, shares
from tightframe_cli.io.model import EXTRAS
from tightframe_cli.io.options import GeometryKind
from tightframe_cli.io.selectors import Found, named, pick, some
from tightframe_cli.io.spelling import is_wordy, sample_of
from tightframe_cli.io.stores import REMEDY, Compressed, block_reader
from tightframe_cli.io.table import Column, Request, Table, array_table
from tightframe_cli.io.times import time_columns

log = logging.getLogger(__name__)

OWN_NAMES = {"labels": ["labels", "label", "class"]}  # for any other purpose, its own name
WITHOUT_NUMBERS = {
    "geometry": "; for an edge list, give --as edges",
    "values": "; GEOMETRY comes before VALUES, and class names are for classify",
}
_WKT = re.compile(r"(MULTI)?(POINT|POLYGON|LINESTRING) ?Z? ?\(")
_BARCODE = re.compile(r"[ACGT]{16}-\d+")  # Visium's old list of positions has no header, and ends in the pixels


def assign(found: Found, request: Request, values: Collection[str] = ()) -> Table:
    """The data as a matrix with a row per point. `values` names the columns of a geometry that are to be estimated."""
    source = request.source
    if not found.table.length:
        raise InputError(f"{source} has no rows of data")
    for note in found.table.notes:
        if source.memo.setdefault(note, request) is request:
            log.warning("%s: %s", source.name, note)
    if found.table.matrix:
        table = replace(found.table, index=key_of(found, request))
        table = _some_of(table, pick(table, found.columns, source.name), request) if found.columns else table
        if table.index:
            check_ids(table.index, source.name)
        return table
    roles = Roles(found, request)
    return roles.coordinates(values) if request.purpose == "geometry" else roles.data()


def key_of(found: Found, request: Request) -> Column | None:
    """The column of ids."""
    table = found.table
    if table.matrix:
        return named(table.columns, request.options.id) or table.index
    return next(iter(Roles(found, request).ids), None)


def _some_of(table: Table, picked: Iterable[int], request: Request) -> Table:
    """Some columns of a matrix. Some genes come with the depth of all."""
    wanted, titles, depth = list(picked), np.array(table.titles(), object), None
    has_depth = request.purpose == "values" and table.names is not None and table.times is None
    if isinstance(table.matrix, Compressed):
        matrix, depth = table.matrix.take(wanted)
        table = replace(table, matrix=matrix)
    elif table.matrix:
        require_memory(24 * table.length * len(wanted), f"reading {request.source}", REMEDY)
        columns, read = table.split(), block_reader(table.matrix)
        if has_depth and table.matrix.dtype.kind in "iuf":
            depth = sum(np.nansum(read(slice(n, n + 16)), axis=1, dtype=float) for n in range(0, len(columns), 16))
        cells = {number: columns[number].read() for number in sorted(wanted)}
        table = replace(table, matrix=array_table(np.stack([cells[n] for n in wanted]), transposed=True).matrix)
    times = table.times[wanted] if table.times is not None and wanted == sorted(wanted) else None
    fields = {name: _some_of(part, wanted, replace(request, purpose="estimate")) for name, part in table.fields.items()}
    table = replace(table, names=None if table.names is None else titles[wanted], times=times, fields=fields)
    return replace(table, flat=len(wanted) == 1, depth=depth if has_depth else None)


class Roles:
    """The roles of a table's columns. Selectors come first, then whole names, and last what the columns hold."""

    def __init__(self, found: Found, request: Request) -> None:
        table, source, options, other = found.table, request.source, request.options, request.other
        self.found, self.table, self.request, self.file = found, table, request, source.name
        picked = pick(table, found.columns, source.name) if found.columns else dict.fromkeys(range(table.count), False)
        self.outright = {table.columns[number] for number in picked if picked[number]}
        is_adjacency = options.as_ == GeometryKind.ADJACENCY and request.purpose == "geometry"
        is_linkage = request.purpose == "tree" and other and not table.named and table.length + 1 == other.count
        is_matrix = (is_adjacency and len(picked) == table.length) or (is_linkage and len(picked) == 4)
        taken = set(table.columns) if is_matrix else self.outright
        self.times = time_columns(table, taken, options.time)
        self.ids = id_columns(table, taken, self.times, request)
        self.columns = self.minus([table.columns[number] for number in picked], self.ids)
        self.claimed = {name for selector in source.claimed for name in found.picked_by(selector)}
        self.axes = [] if is_adjacency else [table.columns[number] for number in names.axes(table.titles())]
        if not table.named and table.count == 6 and _BARCODE.fullmatch(table.columns[0].texts[0]):
            self.axes = list(table.columns[:3:-1])

    def minus(self, columns: Iterable[Column], others: Iterable[Column]) -> list[Column]:
        """A column that the selector names outright always stays."""
        removed = set(others) - self.outright
        return [column for column in columns if column not in removed]

    def called(self, titles: Collection[str]) -> list[Column]:
        return [column for column in self.table.columns if column.name in titles]

    def stations(self) -> Rows:
        """What these values tell the reader of the geometry: their ids, or what are ids if the geometry has them too."""
        table, key = self.table, self.ids[0] if self.ids else None
        header = np.array([column.name for column in self.minus(self.columns, self.times)], object)
        is_numbered = not key and table.named and all(map(str.isdecimal, header)) and not is_counter(header)
        if is_numbered or (self.times and key in (None, *self.times) and is_distinct(self.times[0].read())):
            return Rows(table.length, header, "")
        if (
            not key
            and table.named
            and table.count > 1
            and table.length > FEW
            and not (first := table.columns[0]).problem
        ):
            key = first if is_whole(first.read()) and is_distinct(first.read()) and first not in self.axes else None
        return replace(table, index=key).rows

    def coordinates(self, values: Collection[str]) -> Table:
        columns, is_chosen = self.columns, self.found.columns or self.request.options.as_ == GeometryKind.ADJACENCY
        if self.axes and not is_chosen:
            columns = self.minus(self.axes, set(self.called(self.claimed)) - set(self.axes[:2]))
        elif not is_chosen:
            if shapes := next(
                (c for c in columns if not c.problem and any(map(_WKT.match, sample_of(c.read())))), None
            ):
                raise InputError(f"{self.file} has shapes as text in {shapes.name}; save it as GeoPackage or GeoJSON")
            columns = self.minus(columns, self.called(self.claimed)) or columns
        columns = self.usable(self.minus(columns, self.called(values)) or columns)
        placed = self.minus(columns, self.times)
        if self.times and placed and not self.request.options.transpose:
            cells = [column_cells(column, self.table, self.request) for column in placed]
            if 2 * len(np.unique(sum(np.pi**n * part for n, part in enumerate(cells)))) <= self.table.length:
                self.ids = [column for column in self.ids if not is_distinct(column.read())] or [
                    series.place_key(cells)
                ]
                return series.per_station(self.matrix(self.told(placed)), self.file)
        if not (is_chosen or self.axes or self.ids or self.request.options.as_):
            self._refuse_possible_ids(columns)
        return self.matrix(self.told(columns))

    def data(self) -> Table:
        request, table, other, columns = self.request, self.table, self.request.other, self.columns
        places = self.called(self.found.picked_by(request.source.coordinates)) or self.axes
        extras = self._extras(columns)
        columns = self.minus(columns, (column for group in extras.values() for column in group.values()))
        if "labelled" in extras and request.purpose != "values":
            request = self.request = replace(request, classes=True)
        if not self.found.columns:
            own = [
                column
                for column in columns
                if names.plain(column.name) in OWN_NAMES.get(request.purpose, [request.purpose])
            ]
            if request.purpose == "estimate":
                own = [column for column in columns if column.name.endswith(("_denoised", "_predicted"))] or own
            for others in (self.called(self.claimed), places, self.axes):
                columns = own or self.minus(columns, others) or columns
            if request.purpose == "values" and {*columns} == {*self.axes}:
                log.warning("%s: the values are named as coordinates; GEOMETRY comes before VALUES", self.file)

        is_wide, is_long = self._is_wide(columns), False
        if not is_wide and self.times and (self.ids or places) and request.purpose != "tree":
            key = self.ids[0] if self.ids and not is_distinct(self.ids[0].read()) else None
            if not key and (request.options.time or not self.ids or is_counter(self.ids[0].read())):
                key = series.place_key([c.read() for c in places]) if places else next(iter(self.ids), None)
                key = None if key and is_distinct(key.read()) and not request.options.time else key
            if is_long := bool(key) and not (other and other.count == table.length and not request.options.time):
                self.ids = [key] if key else []
        if is_wide or is_long:
            calendar = [column for column in columns if names.stem(column.name) in names.CALENDAR]
            columns = self.minus(columns, [*self.times, *calendar, *places * is_long])
            self.ids = self.ids[:is_long]
        columns = self.told(self.usable(columns))

        def shaped(columns: Sequence[Column], request: Request = request) -> Table:
            matrix, order = self.matrix(columns, request), [c.name for c in (table.index, *table.columns) if c]
            if is_wide:
                return series.from_wide(matrix, self.times, order, self.file)
            if not is_long:
                return matrix
            if request.purpose in ("covariates", "exposure"):
                return series.per_station(matrix, self.file)
            if matrix.count > 1:
                raise InputError(
                    f"{self.file} is a long table with several columns of values ({some(matrix.titles())}); "
                    f"select one, as in {self.file}::{columns[0].name}"
                )
            coordinates = self.matrix(places, replace(request, classes=False)) if places else None
            return series.from_long(matrix, self.times, coordinates, order, self.file)

        groups = {name: group for name, group in extras.items() if name != "score" and group.keys() >= set(columns)}
        numbers = replace(request, classes=False)
        fields = {name: shaped([group[column] for column in columns], numbers) for name, group in groups.items()}
        return replace(shaped(columns), fields=fields)

    def usable(self, columns: Sequence[Column]) -> list[Column]:
        """Without those that cannot be read and, where numbers are wanted, those of words."""
        wants_numbers = not self.request.classes and self.request.purpose != "covariates"
        kept = self.minus(columns, (c for c in columns if c.problem or (wants_numbers and is_wordy(c.read()))))
        problems = [f"{column.name} {column.problem}" for column in columns if column.problem]
        if not kept:
            why = "".join(f" ({problem})" for problem in problems[:1]) + WITHOUT_NUMBERS.get(self.request.purpose, "")
            raise InputError(f"{self.request.source} has no column of {'numbers' if wants_numbers else 'labels'}{why}")
        for problem in problems:
            log.warning("%s: left out, since the column %s", self.file, problem)
        return kept

    def told(self, columns: Sequence[Column]) -> Sequence[Column]:
        """Say in the summary which columns were taken, and which no input has a use for."""
        used = {*columns, *self.ids[:1], *self.called(self.claimed)}
        left = [] if self.found.columns else [c.name for c in self.minus(self.table.columns, used)]
        role = "Coordinates" if self.request.purpose == "geometry" else self.request.purpose.capitalize()
        ids = f"; ids: {self.ids[0].name or 'row names'}" if self.ids else ""
        left_out = f"; not {some(left, 6)}" if left else ""
        log.info(
            "%s: %s%s in %s%s%s",
            role,
            "columns " * (not self.table.named),
            some((c.name for c in columns), 6),
            self.file,
            ids,
            left_out,
        )
        return columns

    def matrix(self, columns: Sequence[Column], request: Request | None = None) -> Table:
        table, request = replace(self.table, index=self.ids[0] if self.ids else None), request or self.request
        if table.index:
            check_ids(table.index, self.file)
        if request.purpose == "covariates":
            columns = [part for column in columns for part in indicators(column)]
        require_memory(24 * table.length * len(columns), f"reading {request.source}", REMEDY)
        cells = [column_cells(column, table, request) for column in columns]
        stacked = np.stack(list(map(as_texts, cells)) if any(map(is_text, cells)) else cells)
        suffix = "_denoised" if request.purpose == "estimate" else ""
        titles = np.array([column.name.removesuffix(suffix) for column in columns], object) if table.named else None
        units = {column.unit or names.unit_of(column.name) for column in columns}
        index = table.index if table.named or not table.index else replace(table.index, name="")
        labels = {"index": index, "names": titles, "unit": units.pop() if len(units) == 1 else None}
        return array_table(stacked, transposed=True, convert=np.asarray, flat=len(cells) == 1, **labels)

    def _is_wide(self, columns: Sequence[Column]) -> bool:
        """Whether the header, and no column, has the ids of the other input."""
        other, header = self.request.other, [column.name for column in self.minus(columns, self.times)]
        if not (other and other.ids is not None and self.table.named) or self.request.options.transpose:
            return False
        if any(
            key not in self.times and (key.name or not self.times) and shares(key.texts, other) for key in self.ids[:1]
        ):
            return False
        in_order = not self.times and self.table.length == other.count and is_counter(np.array(header, object))
        return not in_order and len(header) > 1 - bool(self.times) and shares(header, other)

    def _extras(self, columns: Sequence[Column]) -> dict[str, dict[Column, Column]]:
        """In a table that tightframe wrote: for each field, the column that holds it for each column of estimates."""
        by_name, extras = {column.name: column for column in self.table.columns}, {}
        is_result = self.request.purpose == "estimate" or any("labelled" in name for name in by_name)
        for name, column in by_name.items() if is_result else ():
            stem = re.sub(r"_(denoised|predicted)$", "", name)
            spellings = {field: [f"{stem}_{field}", f"{name}_{field}"] for field in EXTRAS}
            spellings["labelled"] = [f"labelled_{name}", f"{stem}_labelled", *["labelled"] * (name != "labelled")]
            for field, titles in spellings.items():
                if title := next((title for title in titles if title in by_name), None):
                    extras.setdefault(field, {})[column] = by_name[title]
            if "_score_" in name and name.partition("_score_")[0] in by_name:
                extras.setdefault("score", {})[column] = column
        return extras

    def _refuse_possible_ids(self, columns: Sequence[Column]) -> None:
        """Distinct whole numbers beside coordinates with decimals are as likely ids as a coordinate."""
        wholes = [column for column in columns[:50] if is_whole(cells := column.read()) or is_text(cells)]
        if len(wholes) != 1 or len(columns) == 1 or self.table.length <= FEW or names.is_axis(wholes[0].name):
            return
        column, cells = wholes[0], wholes[0].read()
        is_first = column is columns[0] and (not is_text(cells) or all(map(str.isdecimal, cells)))
        if is_distinct(cells) and (is_first or is_counter(cells)):
            raise InputError(
                f"{self.file}: the column {column.name} has distinct whole numbers, so it may hold ids or a "
                f"coordinate; give --id {column.name}, or --as points to use every column"
            )
