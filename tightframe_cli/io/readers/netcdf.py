"""netCDF by dimension name, after the CF conventions: a row per station or grid cell, and a column per time."""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import netCDF4
import numpy as np

from tightframe_cli.arrays import Indices
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.geometry import Geometry, Rows
from tightframe_cli.io.hdf5 import decoded
from tightframe_cli.io.readers import cf
from tightframe_cli.io.readers.grids import cell_ids, check_size, observed_rows
from tightframe_cli.io.selectors import patterns_of
from tightframe_cli.io.stores import REMEDY
from tightframe_cli.io.table import Cells, Contents, Purpose, Request, Table, Unreadable, array_table


@dataclass(frozen=True)
class Field:
    """A variable as a matrix that stays in its file."""

    variable: Any
    axes: list[int]  # the variable's, with those of the places first
    rows: Indices  # the places that are kept
    steps: Indices | None = None  # the columns' positions along the last of the axes

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.rows),) if self.steps is None else (len(self.rows), len(self.steps))

    @property
    def dtype(self) -> Any:
        return self[:, :1].dtype

    def key(self, columns: slice | Indices) -> tuple[Any, ...]:
        """What selects these columns in the variable."""
        steps: Any = slice(None) if self.steps is None else self.steps[columns]
        if self.steps is not None and (np.diff(steps) == 1).all():
            steps = slice(steps[0], steps[-1] + 1)
        return tuple(steps if axis == self.axes[-1] else slice(None) for axis in range(len(self.axes)))

    def __getitem__(self, key: Any) -> Cells:
        cells = cf.read(self.variable, self.key(key[1] if isinstance(key, tuple) else key)).transpose(self.axes)
        cells = cells.reshape((-1,) if self.steps is None else (-1, cells.shape[-1]))[self.rows]
        return cells.astype(np.result_type(cells, np.float32))


def read_netcdf(request: Request, stack: ExitStack) -> Contents:
    dataset = stack.enter_context(netCDF4.Dataset(request.source.path.resolve()))
    if dataset.data_model in ("NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET"):
        from scipy.io import netcdf_file

        netcdf_file(request.source.path).close()  # fails on a truncated file, whose end netCDF4 would read as zeros
    variables = dict(walk(dataset))
    sizes = (each.size * each.dtype.itemsize for each in variables.values())
    if dataset.data_model == "NETCDF3_64BIT_DATA" and sum(sizes) > request.source.path.stat().st_size:
        raise ValueError("it is shorter than its variables")
    marked = [variable for variable in variables.values() if cf.role_of(variable)]
    data = [key for key, each in variables.items() if each not in marked and _is_data(each, marked)]
    results = [key for key in data if key.endswith(("_denoised", "_predicted"))]
    inputs = {key.rpartition("_")[0] for key in results}
    if not results and "tightframe" in dataset.ncattrs():  # a result that is no copy
        results = [key for key in data if not any(key.startswith(f"{other}_") for other in data)]
    firsts = ([key for key, each in variables.items() if cf.role_of(each) == role] for role in ("lon", "x"))
    defaults: dict[Purpose, list[str]] = {
        "geometry": results[:1] or next(filter(None, firsts), []),
        "values": data,
        "truth": data,
        "estimate": results if len(results) < 2 else [",".join(key for key in data if key not in inputs)],
    }
    parts = {key: cache(partial(_table, each, list(variables.values()), request)) for key, each in variables.items()}
    return Contents(parts, {purpose: keys[0] for purpose, keys in defaults.items() if len(keys) == 1})


def walk(group: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    yield from ((prefix + name, variable) for name, variable in group.variables.items())
    for name, inner in group.groups.items():
        yield from walk(inner, f"{prefix}{name}/")


def _table(variable: Any, variables: list[Any], request: Request) -> Table:
    own = cf.dimensions_of(variable)
    if not own or 0 in variable.shape:
        raise Unreadable("is empty" if own else "is a single value")
    check_size(variable.size, request.source)
    if any(cf.attribute(each, "sample_dimension") == own[0].name or _is_link(each, own[0]) for each in variables):
        raise Unreadable("is a ragged array; save it by station and time, or as a long CSV table", missed=True)
    axes = cf.axes_of(variable, [each for each in variables if set(cf.dimensions_of(each)) <= set(own)])
    if not axes and variable in (
        grid := cf.axes_of(variable, variables)
    ):  # one axis of a grid stands for all its cells
        axes = grid
    places = list(dict.fromkeys(each for axis in reversed(axes) for each in cf.dimensions_of(axis)))
    clocks = {d: c for d in own if d not in places and len(own) > 1 and (c := cf.clock_of(d, variables)) is not False}
    if not places:
        places = [each for each in own if each not in clocks]
        places = places if clocks else [next((each for each in own if cf.ids_of(each, variables)), own[0])]
    require_memory(250 * (count := math.prod(map(len, places))), f"reading {request.source}", REMEDY)
    labels: dict[str, Any] = {
        "names": np.array([variable.name], object),
        "unit": cf.attribute(variable, "units") or None,
    }
    if variable in axes:
        rows = np.arange(count)
        array: Any = _spread(_coordinate(variable), own, places)
    else:
        order = [own.index(each) for each in places]
        order += sorted(set(range(len(own))) - set(order), key=lambda axis: len(own[axis]))
        if len(others := [own[axis] for axis in order[len(places) :] if len(own[axis]) > 1]) > 1:
            names = " and ".join(each.name for each in others)
            raise Unreadable(f"varies along {names}; select a single step of one, as xarray's isel does", missed=True)
        array = Field(variable, order, np.arange(count))
        if others:
            steps, labels["names"], labels["times"] = cf.steps_of(others[0], clocks, variables)
            array = replace(array, steps=steps)
        if clocks and len(places) > 1:
            array = replace(array, rows=observed_rows(array, request))
        rows = array.rows
        if request.purpose == "geometry" and others and not clocks:  # features or weights, not a series
            axes = []
    if len(places) == 1:
        labels["index"] = cf.ids_of(places[0], variables, request.other)
        labels["columns"] = [cf.column_of(each) for each in variables if cf.dimensions_of(each) == places]
    elif len(places) == len(axes) == 2:
        x, y = map(cf.read, axes) if axes[0].ndim == 1 else (np.arange(len(each)) for each in places[::-1])
        labels["index"] = cell_ids(x, y, rows)
    if variable in axes:  # a coordinate that is selected stands for itself
        claimed = {name for selector in request.source.claimed for name in patterns_of(selector)}
        axes = [axis for axis in axes if axis.name not in claimed and not request.source.selector]
    if axes:
        labels["geometry"] = partial(_geometry, variable, variables, axes, places, rows)
    if (request.classes or request.purpose == "estimate") and (
        meanings := cf.attribute(variable, "flag_meanings").split()
    ):
        flags = dict(zip(np.ravel(getattr(variable, "flag_values", ())).tolist(), meanings, strict=False))
        labels["convert"] = np.vectorize(lambda code: flags.get(code, ""), [object]) if flags else decoded
    return array_table(array, **labels)


def _geometry(variable: Any, variables: list[Any], axes: list[Any], places: list[Any], rows: Indices) -> Geometry:
    points = np.column_stack([_spread(_coordinate(axis), cf.dimensions_of(axis), places)[rows] for axis in axes])
    lonlat, mapping = [*map(cf.role_of, axes)] == ["lon", "lat"], cf.attribute(variable, "grid_mapping")
    systems = [each for each in variables if each.name == mapping or not mapping]
    texts = {cf.attribute(each, "crs_wkt") or cf.attribute(each, "spatial_ref") for each in systems} - {""}
    crs = next((text for text in texts if len(texts) == 1 and lonlat == text.startswith("GEO")), None)
    names, unit = tuple(axis.name for axis in axes), None if lonlat else cf.attribute(axes[0], "units") or None
    return Geometry(Rows(len(rows)), points.astype(np.float64), lonlat=lonlat, axes=names, unit=unit, crs=crs)


def _is_data(variable: Any, marked: list[Any]) -> bool:
    """Whether it holds numbers at the places, other than their ids or their cells' bounds."""
    own = set(cf.dimensions_of(variable))
    is_label = (
        variable.name in variable.dimensions or cf.attribute(variable, "cf_role") or variable.dtype in (str, "S1")
    )
    return not is_label and bool(cf.axes_of(variable, [each for each in marked if set(cf.dimensions_of(each)) <= own]))


def _is_link(variable: Any, dimension: Any) -> bool:
    return bool(cf.attribute(variable, "instance_dimension")) and cf.dimensions_of(variable) == [dimension]


def _coordinate(axis: Any) -> Cells:
    is_radians = cf.role_of(axis) in ("lon", "lat") and cf.attribute(axis, "units").lower().startswith("rad")
    return np.degrees(cf.read(axis)) if is_radians else cf.read(axis)


def _spread(cells: Cells, dimensions: list[Any], places: list[Any]) -> Cells:
    """An array over some of the places' dimensions, with an entry for each place."""
    cells = cells.transpose([dimensions.index(each) for each in places if each in dimensions])
    cells = cells.reshape([len(each) if each in dimensions else 1 for each in places])
    return np.broadcast_to(cells, [len(each) for each in places]).ravel()
