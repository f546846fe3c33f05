"""The one place that decides which columns of a table are its ids, times, coordinates and data.

Selectors and options come first, then whole names, and last what the columns hold.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from tightframe_cli import names
from tightframe_cli.arrays import Texts
from tightframe_cli.errors import InputError
from tightframe_cli.geometry import Rows
from tightframe_cli.io import series
from tightframe_cli.io.cells import column_cells
from tightframe_cli.io.classes import is_text, is_whole
from tightframe_cli.io.ids import FEW, id_columns, is_counter, is_distinct, is_key, shares
from tightframe_cli.io.model import EXTRAS
from tightframe_cli.io.options import GeometryKind
from tightframe_cli.io.selectors import Found, pick
from tightframe_cli.io.spelling import is_wordy, sample_of
from tightframe_cli.io.table import Column, Request
from tightframe_cli.io.times import time_columns

_WKT = re.compile(r"(MULTI)?(POINT|POLYGON|LINESTRING) ?Z? ?\(")
_BARCODE = re.compile(r"[ACGT]{16}-\d+")  # Visium's old list of positions has no header, and ends in the pixels


class Roles:
    def __init__(self, found: Found, request: Request) -> None:
        table, source, other = found.table, request.source, request.other
        self.found, self.table, self.request = found, table, request
        picked = pick(table, found.columns, source.name) if found.columns else dict.fromkeys(range(table.count), False)
        self.outright = {table.columns[number] for number in picked if picked[number]}
        is_adjacency = request.options.as_ == GeometryKind.ADJACENCY and request.purpose == "geometry"
        is_linkage = request.purpose == "tree" and other and not table.named and table.length + 1 == other.count
        is_matrix = (is_adjacency and len(picked) == table.length) or (is_linkage and len(picked) == 4)
        taken = set(table.columns) if is_matrix else self.outright
        self.times, self.is_timed = time_columns(
            table, taken if is_matrix or len(picked) < 2 else (), request.options.time
        )
        if request.purpose != "geometry" and self.outright.intersection(self.times):
            self.outright = taken = set()  # a selector that names the time names a whole long or wide table
        self.times = [column for column in self.times if column not in taken]
        self.ids = id_columns(table, taken, self.times, request)
        self.rest = self.minus([table.columns[number] for number in picked], self.ids)
        self.is_chosen = bool(found.columns) or is_adjacency
        self.claimed = self.called({name for selector in source.claimed for name in found.picked_by(selector)})
        self.axes = [table.columns[number] for number in names.axes(table.titles())]
        if not table.named and table.count == 6 and _BARCODE.fullmatch(table.columns[0].texts[0]):
            self.axes = list(table.columns[:3:-1])
        self.places = self.called(found.picked_by(source.coordinates)) or self.axes

    def minus(self, columns: Iterable[Column], others: Iterable[Column]) -> list[Column]:
        """A column that the selector names outright always stays."""
        removed = set(others) - self.outright
        return [column for column in columns if column not in removed]

    def called(self, titles: Collection[str]) -> list[Column]:
        return [column for column in self.table.columns if column.name in titles]

    def coordinates(self, estimated: Collection[str]) -> list[Column]:
        """Without a selector, the named axes or else all that no other input claims. None is also `estimated`."""
        columns = self.rest
        if self.axes and not self.is_chosen:
            columns = self.minus(self.axes, set(self.claimed) - set(self.axes[:2]))
        elif not self.is_chosen:
            if any(not column.problem and any(map(_WKT.match, sample_of(column.read()))) for column in columns):
                raise InputError(f"{self.request.source} has shapes written as WKT; save it as GeoPackage or GeoJSON")
            columns = self.minus(columns, self.claimed) or columns
            if not (self.ids or self.request.options.as_):
                self._refuse_possible_ids(columns)
        return self.minus(columns, self.called(estimated)) or columns

    def data(self) -> list[Column]:
        """Without a selector, the columns named for the purpose, or else all that have no other role."""
        purpose = self.request.purpose
        columns = self.minus(self.rest, (column for group in self.extras().values() for column in group.values()))
        if self.is_chosen:
            return columns
        titles = ("labels", "label", "class") if purpose == "labels" else (purpose,)
        own = [
            column for column in columns if purpose == "estimate" and column.name.endswith(("_denoised", "_predicted"))
        ]
        own = own or [column for column in columns if names.plain(column.name) in titles]
        for others in (self.claimed, self.places, self.axes):
            columns = self.minus(columns, others) or columns
        return own or columns

    def extras(self) -> dict[str, dict[Column, Column]]:
        """In a table that tightframe wrote: for each further field, its column beside each column of estimates."""
        by_name = {column.name: column for column in self.table.columns}
        extras: dict[str, dict[Column, Column]] = {}
        is_result = self.request.purpose == "estimate" or any("labelled" in name for name in by_name)
        for name, column in by_name.items() if is_result else ():
            stem = re.sub(r"_(denoised|predicted)$", "", name)
            for field in (*EXTRAS, "labelled"):
                if title := next((t for t in (f"{stem}_{field}", f"{field}_{name}", field) if t in by_name), None):
                    is_usual = (field == "labelled" or title == f"{stem}_{field}") and title != name
                    extras.setdefault(field, {}).update({column: by_name[title]} if is_usual else {})
            if "_score_" in name and name.partition("_score_")[0] in by_name:
                extras.setdefault("scores", {})[column] = column
        return extras

    def is_wide(self) -> bool:
        """Whether the header, and no column, has the ids of the other input. Where both would fit, it is an error."""
        other, header, length = self.request.other, self.header(), self.table.length
        if not (other and self.table.named) or self.request.options.transpose:
            return False
        keys = [key for key in self.ids[:1] if key not in self.times and (key.name or not self.times)]
        is_square = len(header) == length == other.count
        if other.ids is None:
            fits_both = is_square and not keys and bool(self.times) and is_distinct(self.times[0].read())
        elif (
            any(key.name and names.plain(key.name) == names.plain(other.id_name) for key in keys)
            or (len(header) == 1 and not self.times)
            or not shares(header, other.ids)
        ):
            return False
        elif (
            self.times
            or not (any(shares(key.texts, other.ids) for key in keys) or (not keys and is_counter(header)))
            or len(header) == other.count != length
            or (not keys and length != other.count)
        ):
            return True
        else:  # the numbers that pandas gives rows and columns are no ids
            fits_both = is_square and bool(other.id_name) and not (is_counter(header) and header[0] == "0")
        if fits_both:
            raise InputError(
                f"{self.request.source} is square, and either its rows or its columns may be the points; give both "
                "inputs a column of ids of one name, or for a column per point name the times with --time"
            )
        return False

    def stations(self, places: Sequence[Column]) -> Column | None:
        """In a long table, what tells the stations apart: a column of ids, or else their coordinates.

        As a geometry, a table is long if it visits its places twice or more on average, at different times. As values,
        it is long if the geometry has a row for each station and not for each reading.
        """
        request, other, length = self.request, self.request.other, self.table.length
        if not self.times or request.purpose == "tree" or request.options.transpose:
            return None
        key = next((c for c in self.ids[:1] if not is_key(c) and c not in self.times), None)
        numbers = replace(request, classes=False)
        cells = [
            column_cells(column, self.table, numbers)
            for column in places
            if not (key and request.purpose != "geometry")
        ]
        is_numbered = all(column in self.times or is_counter(column.read()) for column in self.ids[:1])
        if self.is_timed:
            return key or (series.place_key(cells) if cells and is_numbered else next(iter(self.ids), None))
        if not (key or (cells and is_numbered)):
            return None
        if request.purpose == "geometry" or not other:
            is_long = series.is_revisited(cells, key, self.times)
        else:
            is_long = other.count != length or bool(key and other.ids is not None and is_distinct(other.ids))
        return (key or series.place_key(cells)) if is_long else None

    def likely_rows(self) -> Rows:
        """What values tell the reader of the geometry: their ids, or what are ids if the geometry has them too."""
        table, key = self.table, next(iter(self.ids), None)
        if key is None and table.named and table.count > 1:
            taken = {*self.outright, *self.times, *self.axes}
            free = [column for column in table.columns if not (column.problem or column in taken)]
            keys = [c for c in free[:1] if table.length > FEW and is_whole(c.read())]
            keys += [column for column in free if is_wordy(column.read())]
            key = next((replace(column, name="") for column in keys if self.times or is_key(column)), None)
        return replace(table, index=key).rows

    def header(self) -> Texts:
        """The names that may be those of stations."""
        return np.array([column.name for column in self.minus(self.rest, self.times)], object)

    def _refuse_possible_ids(self, columns: Sequence[Column]) -> None:
        """Distinct whole numbers beside coordinates with decimals are as likely ids as a coordinate."""
        numbers = [c for c in columns[:50] if not c.problem and all(map(str.isdecimal, sample_of(c.read())))]
        wholes = [column for column in numbers if is_text(column.read()) or is_whole(column.read())]
        if (
            len(wholes) != 1
            or len(columns) == 1
            or self.table.length <= FEW
            or names.is_axis((first := wholes[0]).name)
        ):
            return
        if is_distinct(first.read()) and (first is columns[0] or is_counter(first.read())):
            raise InputError(
                f"{self.request.source.name}: the column {first.name} has distinct whole numbers, so it may hold ids "
                f"or a coordinate; give --id {first.name}, or --as points to use every column"
            )
