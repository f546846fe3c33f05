"""What the CF conventions (cfconventions.org) and common usage say that a netCDF variable is."""

import re
from functools import cache, partial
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
AXES = {  # a variable's name, standard_name, axis or units says which coordinate it is
    "lon": r"(nav_|x)?lon(g|gitude)?|degrees?_?e(ast)?",
    "lat": r"(nav_|x)?lat(itude)?|degrees?_?n(orth)?",
    "x": r"x|easting|projection_x_coordinate|grid_longitude",
    "y": r"y|northing|projection_y_coordinate|grid_latitude",
    "time": r"t|time|date|\w+ since .*",
}
LIBRARY = Lock()  # netCDF's C library is not thread-safe


def role_of(variable: Any) -> str | None:
    """A key of AXES, if the variable is such a coordinate. Bounds inherit the units, and are none."""
    marks = [variable.name, *(attribute(variable, key) for key in ("standard_name", "axis", "units"))]
    roles = (role for role, pattern in AXES.items() if any(re.fullmatch(pattern, mark.lower()) for mark in marks))
    role = None if re.search(r"(bnds|bounds)$", variable.name) else next(roles, None)
    is_temperature = role == "time" and variable.name.lower() == "t" and variable.name not in variable.dimensions
    return None if is_temperature and " since " not in marks[-1] else role


def axes_of(variable: Any, candidates: list[Any]) -> list[Any]:
    """Longitude and latitude, or else x, y and any z. Those that the variable lists as its coordinates come first."""
    listed = [variable.name, *attribute(variable, "coordinates").split(), *variable.dimensions]
    ranked = sorted(candidates, key=lambda each: (each.name not in listed, each.ndim))
    found = {role_of(each) or each.name: each for each in reversed(ranked) if each.ndim}
    pairs = ([found[a], found[b]] for a, b in (("lon", "lat"), ("x", "y")) if a in found and b in found)
    axes = next(([a, b] for a, b in pairs if a.ndim == b.ndim == 1 or a.dimensions == b.dimensions), [])
    z = found.get("z", variable) if axes and role_of(axes[0]) == "x" else variable
    return [*axes, z] if z is not variable and z.dimensions == axes[0].dimensions == axes[1].dimensions else axes


def clock_of(dimension: Any, variables: list[Any]) -> Any:
    """The variable with this dimension's times; None if it is time only by its name, and False if it is not time."""
    along = [each for each in variables if dimensions_of(each) == [dimension] and role_of(each) == "time"]
    own = [each for each in along if each.name == dimension.name]
    if own or re.fullmatch(r"(?i)t|n?times?|date|day|month|year", dimension.name):
        return next(iter(own + along + [each for each in variables if each.name == dimension.name]), None)
    return along[0] if len(along) == 1 and along[0].name == "time" else False


def steps_of(
    dimension: Any, clocks: dict[Any, Any], variables: list[Any]
) -> tuple[Indices, Texts | None, Floats | None]:
    """The columns' positions in the file, their names and their times."""
    steps, clock = np.arange(len(dimension)), clocks.get(dimension)
    if clock is None or (times := read(clock)).dtype == object:
        ids = column_of(clock) if clock is not None else ids_of(dimension, variables)
        return steps, ids.texts if ids else None, None
    times = times[steps := np.argsort(times)].astype(np.float64)
    if not (np.diff(times) > 0).all():
        raise Unreadable(f"has a {dimension.name} that is missing or repeated; mend it or drop it", missed=True)
    units, calendar = attribute(clock, "units"), attribute(clock, "calendar") or "standard"
    is_dated = re.match(r"(?i)(day|hour|minute|(milli|micro)?second)s? since 0*[1-9]\d*-\d+-\d", units)
    if not is_dated or calendar == "none":  # months and years vary in length
        return steps, as_texts(times), times
    dates: Any = netCDF4.num2date(times, units, calendar)
    names = [date.isoformat() for date in dates]
    names = [name[:-9] for name in names] if all(name.endswith("T00:00:00") for name in names) else names
    return steps, np.array(names, object), np.asarray(netCDF4.date2num(dates, EPOCH, calendar), np.float64)


def ids_of(dimension: Any, variables: list[Any], other: Rows | None = None) -> Column | None:
    """The variable that has the other input's ids, or else the first that is distinct among those that may be ids."""
    along = [each for each in variables if dimensions_of(each) == [dimension] and not role_of(each)]
    found = [each for each in along if attribute(each, "cf_role") or each.name == dimension.name]
    found += [each for each in along if re.fullmatch(r"(?i)(.*_|station|site)?(id|name)s?|station|site", each.name)]
    own, texts = [*map(column_of, found)], [column_of(each) for each in along if each.dtype in (str, "S1")]
    shared = (column for column in own + texts if other and shares(column.texts, other))
    return next(shared, None) or next((column for column in own if is_distinct(column.read())), None)


def dimensions_of(variable: Any) -> list[Any]:
    """The last dimension of an array of characters is no axis: it runs along each text."""
    return list(variable.get_dims()[: -1 if variable.dtype == "S1" else None])


def attribute(variable: Any, attribute: str) -> str:
    return str(variable.getncattr(attribute)).strip() if attribute in variable.ncattrs() else ""


def read(variable: Any, key: Any = slice(None)) -> Cells:
    """As netCDF4 unpacks and masks it."""
    with LIBRARY:
        variable.set_auto_chartostring(False)
        cells = variable[key]
    if cells.dtype == "S1":
        cells = decoded(np.char.strip(np.ma.filled(cells, b"").view(f"S{cells.shape[-1]}")[..., 0]))
    if np.ma.is_masked(cells):
        cells = cells.astype(np.result_type(cells, np.float32)).filled(np.nan)
    return np.asarray(cells)


def column_of(variable: Any) -> Column:
    return Column(variable.name, cache(partial(read, variable)))
