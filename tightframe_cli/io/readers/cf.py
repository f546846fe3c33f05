"""What the CF conventions (cfconventions.org) and common usage say that a netCDF variable is."""

import re
from threading import Lock
from typing import Any

import netCDF4
import numpy as np

from tightframe_cli.arrays import Floats, Indices, Texts
from tightframe_cli.geometry import Rows
from tightframe_cli.io.classes import as_texts
from tightframe_cli.io.hdf5 import decoded
from tightframe_cli.io.ids import is_distinct, shares
from tightframe_cli.io.table import Cells, Column, Unreadable

EPOCH = "days since 1970-01-01"
ROLES = {  # a variable's name, standard_name, axis or units says which coordinate it is
    "lon": r"(nav_|x)?lon(g|gitude)?|degrees?_?e(ast)?",
    "lat": r"(nav_|x)?lat(itude)?|degrees?_?n(orth)?",
    "x": r"x|easting|projection_x_coordinate|grid_longitude",
    "y": r"y|northing|projection_y_coordinate|grid_latitude",
    "time": r"time|date|\w+ since .*",
}
LIBRARY = Lock()  # netCDF's C library is not thread-safe


class Variable:
    """netCDF4's variable, with its role among the coordinates. An array of characters is a vector of texts."""

    def __init__(self, stored: Any) -> None:
        stored.set_auto_chartostring(False)
        self.stored, self.name, self.is_text = stored, stored.name, stored.dtype in (str, "S1")
        self.dimensions = list(stored.get_dims()[: -1 if stored.dtype == "S1" else None])
        self.is_own = stored.dimensions == (self.name,)  # it labels the dimension of its name
        marks = [mark.lower() for mark in (self.name, self["standard_name"], self["axis"], self["units"])]
        roles = (role for role, pattern in ROLES.items() if any(re.fullmatch(pattern, mark) for mark in marks))
        self.role = None if self.name.endswith(("bnds", "bounds")) else next(roles, None)

    def __getitem__(self, attribute: str) -> str:
        return str(self.stored.getncattr(attribute)).strip() if attribute in self.stored.ncattrs() else ""

    def read(self, key: Any = slice(None)) -> Cells:
        """As netCDF4 unpacks and masks it, with longitude and latitude in degrees."""
        with LIBRARY:
            cells, is_radians = self.stored[key], self.role in ("lon", "lat") and self["units"].startswith("rad")
        if cells.dtype == "S1":
            cells = decoded(np.char.strip(np.ma.filled(cells, b"").view(f"S{cells.shape[-1]}")[..., 0]))
        if np.ma.is_masked(cells):
            cells = cells.astype(np.result_type(cells, np.float32)).filled(np.nan)
        return np.asarray(np.degrees(cells) if is_radians else cells)

    def column(self) -> Column:
        return Column(self.name, self.read)

    def axes(self, variables: list["Variable"], within: bool = True) -> list["Variable"]:
        """Its longitude and latitude, or else x, y and any z, from `within` its dimensions. Listed ones come first."""
        listed = [self.name, *self["coordinates"].split(), *self.stored.dimensions]
        fitting = [v for v in variables if v.dimensions and (not within or {*v.dimensions} <= {*self.dimensions})]
        ranked = sorted(fitting, key=lambda each: (each.name not in listed, len(each.dimensions)))
        found = {each.role or each.name: each for each in reversed(ranked)}
        for x, y in ((found[a], found[b]) for a, b in (("lon", "lat"), ("x", "y")) if a in found and b in found):
            if x.dimensions == y.dimensions:
                z = found.get("z", self)
                return [x, y, z] if x.role == "x" and z is not self and z.dimensions == x.dimensions else [x, y]
            if len(x.dimensions) == len(y.dimensions) == 1:
                return [x, y]
        return []


def is_time(dimension: Any, variables: list[Variable]) -> bool:
    clocks = (each for each in variables if each.dimensions == [dimension] and (each.is_own or each.name == "time"))
    is_named = re.fullmatch(r"(?i)t|n?times?|date|day|month|year", dimension.name)
    return bool(is_named) or any(each.role == "time" or each["axis"] == "T" for each in clocks)


def steps_of(dimension: Any, variables: list[Variable]) -> tuple[Indices, Texts | None, Floats | None]:
    """The columns along a dimension: their positions in the file, their names and their times."""
    steps, along = np.arange(len(dimension)), [each for each in variables if each.dimensions == [dimension]]
    clocks = [each for each in along if each.is_own] + [each for each in along if each.role == "time"]
    if not (clocks and is_time(dimension, variables)) or clocks[0].is_text:
        ids = clocks[0].column() if clocks else ids_of(dimension, variables)
        return steps, ids.texts if ids else None, None
    times, units, calendar = clocks[0].read(), clocks[0]["units"], clocks[0]["calendar"] or "standard"
    times = times[steps := np.argsort(times)].astype(np.float64)
    if not (np.diff(times) > 0).all():
        raise Unreadable(f"has a {dimension.name} that is missing or repeated; mend it or drop it", missed=True)
    is_dated = re.match(r"(?i)(day|hour|minute|(milli|micro)?second)s? since 0*[1-9]\d*-\d+-\d", units)
    if not is_dated or calendar == "none":  # months and years vary in length
        return steps, as_texts(times), times
    dates: Any = netCDF4.num2date(times, units, calendar)
    names = [date.isoformat() for date in dates]
    names = [name[:-9] for name in names] if all(name.endswith("T00:00:00") for name in names) else names
    return steps, np.array(names, object), np.asarray(netCDF4.date2num(dates, EPOCH, calendar), np.float64)


def ids_of(dimension: Any, variables: list[Variable], other: Rows | None = None) -> Column | None:
    """The variable that has the other input's ids, or else the first that is distinct among those that may be ids."""
    along = [each for each in variables if each.dimensions == [dimension] and not each.role]
    found = [each for each in along if each["cf_role"] or each.name == dimension.name]
    found += [each for each in along if re.fullmatch(r"(?i)(.*_|station|site)?(id|name)s?|station|site", each.name)]
    own, texts = [each.column() for each in found], [each.column() for each in along if each.is_text]
    shared = (column for column in own + texts if other and other.ids is not None and shares(column.texts, other.ids))
    return next(shared, None) or next((column for column in own if is_distinct(column.read())), None)
