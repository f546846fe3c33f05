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
from tightframe_cli.io.readers import cf
from tightframe_cli.io.readers.grids import cell_ids, check_size, observed_rows
from tightframe_cli.io.selectors import patterns_of
from tightframe_cli.io.stores import REMEDY
from tightframe_cli.io.table import Cells, Contents, Purpose, Request, Table, Unreadable, array_table


@dataclass(frozen=True)
class Field:
    """A variable as a matrix that stays in its file."""

    variable: cf.Variable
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
        cells = self.variable.read(self.key(key[1] if isinstance(key, tuple) else key)).transpose(self.axes)
        cells = cells.reshape((-1,) if self.steps is None else (-1, cells.shape[-1]))[self.rows]
        return cells.astype(np.result_type(cells, np.float32))


def read_netcdf(request: Request, stack: ExitStack) -> Contents:
    dataset = stack.enter_context(netCDF4.Dataset(path := request.source.path.resolve()))
    variables = dict(_walk(dataset))
    if dataset.data_model == "NETCDF3_64BIT_DATA":  # netCDF4 reads the end of a truncated classic file as zeros
        if sum(each.stored.size * each.stored.dtype.itemsize for each in variables.values()) > path.stat().st_size:
            raise ValueError("it is shorter than its variables")
    elif dataset.data_model.startswith("NETCDF3"):
        from scipy.io import netcdf_file

        netcdf_file(path).close()  # which fails on one
    parts = {key: cache(partial(_table, each, [*variables.values()], request)) for key, each in variables.items()}
    return Contents(parts, _defaults(variables, is_result="tightframe" in dataset.ncattrs()))


def _walk(group: Any, prefix: str = "") -> Iterator[tuple[str, cf.Variable]]:
    yield from ((prefix + name, cf.Variable(stored)) for name, stored in group.variables.items())
    for name, inner in group.groups.items():
        yield from _walk(inner, f"{prefix}{name}/")


def _defaults(variables: dict[str, cf.Variable], is_result: bool) -> dict[Purpose, str]:
    """The only variable that has numbers at the places, the only longitude or x, and what tightframe wrote."""
    marked = [each for each in variables.values() if each.role]
    data = [k for k, v in variables.items() if not (v.role or v.is_own or v.is_text or v["cf_role"]) and v.axes(marked)]
    results = [key for key in data if key.endswith(("_denoised", "_predicted"))]
    inputs = {key.rpartition("_")[0] for key in results}
    if is_result and not results:  # no copy
        results = [key for key in data if not any(key.startswith(f"{other}_") for other in data)]
    lon, x = ([key for key, each in variables.items() if each.role == role] for role in ("lon", "x"))
    found: dict[Purpose, list[str]] = {"geometry": results[:1] or lon or x, "values": data, "truth": data}
    found["estimate"] = results if len(results) < 2 else [",".join(key for key in data if key not in inputs)]
    return {purpose: keys[0] for purpose, keys in found.items() if len(keys) == 1}


def _table(variable: cf.Variable, variables: list[cf.Variable], request: Request) -> Table:
    source, (axes, places, is_series) = request.source, _placement(variable, variables)
    check_size(variable.stored.size, source)
    if getattr(variable.stored.dtype, "names", None):
        return array_table(np.asarray(variable.stored[:]))
    require_memory(250 * (count := math.prod(map(len, places))), f"reading {source}", REMEDY)
    labels: dict[str, Any] = {"names": np.array([variable.name], object), "unit": variable["units"] or None}
    array: Any
    rows: Indices
    if variable in axes:
        array, rows = _spread(variable, places), np.arange(count)
    else:
        array, along = _field(variable, places)
        if along is not None:
            steps, labels["names"], labels["times"] = cf.steps_of(along, variables)
            array = replace(array, steps=steps)
        rows = observed_rows(array, request) if is_series and along is not None and len(places) > 1 else array.rows
        array = replace(array, rows=rows)
        axes = [] if request.purpose == "geometry" and along is not None and not is_series else axes  # features
    if len(places) == 1:
        labels["index"] = cf.ids_of(places[0], variables, request.other)
        labels["columns"] = [each.column() for each in variables if each.dimensions == places]
    elif len(places) == len(axes) == 2:
        y, x = (a.read() if a.dimensions == [d] else np.arange(len(d)) for a, d in zip(axes[::-1], places, strict=True))
        labels["index"] = cell_ids(x, y, rows)
    if variable in axes:  # a coordinate that an input selects stands for itself
        claimed = {name for selector in source.claimed for name in patterns_of(selector)}
        axes = [axis for axis in axes if axis.name not in claimed and not source.selector]
    codes = np.ravel(getattr(variable.stored, "flag_values", ())).tolist()
    if (request.classes or request.purpose == "estimate") and codes and variable["flag_meanings"]:
        flags = dict(zip(codes, variable["flag_meanings"].split(), strict=False))
        labels["convert"] = np.vectorize(lambda code: flags.get(code, ""), [object])
    geometry = partial(_geometry, variable, variables, axes, places, rows) if axes else None
    return array_table(array, geometry=geometry, **labels)


def _placement(variable: cf.Variable, variables: list[cf.Variable]) -> tuple[list[cf.Variable], list[Any], bool]:
    """Its coordinates, the dimensions that run over its places (y before x), and whether another one is time."""
    if not (own := variable.dimensions) or 0 in variable.stored.shape:
        raise Unreadable("is empty" if own else "is a single value")
    if any(
        v["sample_dimension"] == own[0].name or (v["instance_dimension"] and v.dimensions == own) for v in variables
    ):
        raise Unreadable("is a ragged array; save it by station and time, or as a long CSV table", missed=True)
    grid = variable.axes(variables, within=False)  # one axis of a grid stands for all its cells
    axes = variable.axes(variables) or grid * (variable in grid)
    places = list(dict.fromkeys(each for axis in reversed(axes) for each in axis.dimensions))
    times = [each for each in own if each not in places and len(own) > 1 and cf.is_time(each, variables)]
    if not places and times:
        places = [each for each in own if each not in times]
    return axes, places or [next((each for each in own if cf.ids_of(each, variables)), own[0])], bool(times)


def _field(variable: cf.Variable, places: list[Any]) -> tuple[Field, Any]:
    """The variable at all its places, and the dimension along which it varies besides, if any."""
    own = variable.dimensions
    order = [own.index(each) for each in places]
    order += sorted(set(range(len(own))) - set(order), key=lambda axis: len(own[axis]))
    if len(others := [own[axis] for axis in order[len(places) :] if len(own[axis]) > 1]) > 1:
        names = " and ".join(each.name for each in others)
        raise Unreadable(f"varies along {names}; select a single step of one, as xarray's isel does", missed=True)
    return Field(variable, order, np.arange(math.prod(map(len, places)))), others[0] if others else None


def _geometry(
    variable: cf.Variable, variables: list[cf.Variable], axes: list[cf.Variable], places: list[Any], rows: Indices
) -> Geometry:
    points = np.column_stack([_spread(axis, places)[rows] for axis in axes]).astype(np.float64)
    lonlat, names = [axis.role for axis in axes] == ["lon", "lat"], tuple(axis.name for axis in axes)
    systems = {v["crs_wkt"] or v["spatial_ref"] for v in variables if variable["grid_mapping"] in ("", v.name)} - {""}
    crs = next((text for text in systems if len(systems) == 1 and lonlat == text.startswith("GEO")), None)
    return Geometry(Rows(len(rows)), points, None, lonlat, names, None if lonlat else axes[0]["units"] or None, crs)


def _spread(axis: cf.Variable, places: list[Any]) -> Cells:
    """A coordinate, which may span only some of the places' dimensions, at every place."""
    cells = axis.read().transpose([axis.dimensions.index(each) for each in places if each in axis.dimensions])
    cells = cells.reshape([len(each) if each in axis.dimensions else 1 for each in places])
    return np.broadcast_to(cells, [len(each) for each in places]).ravel()
