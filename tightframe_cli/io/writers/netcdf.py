"""A result as new variables in a copy of the values' netCDF file, or as a new file of stations or of a grid."""

import math
import re
import shutil
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import netCDF4
import numpy as np

from tightframe_cli.errors import InputError
from tightframe_cli.io.classes import is_text
from tightframe_cli.io.matching import positions
from tightframe_cli.io.model import Output, ResultBlock, ResultHeader, Source
from tightframe_cli.io.readers import cf
from tightframe_cli.io.readers.netcdf import Field
from tightframe_cli.io.table import Cells
from tightframe_cli.io.writers import copies

WGS84 = (
    'GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,298.257223563]],PRIMEM["Greenwich",0],'
    'UNIT["degree",0.0174532925199433],AUTHORITY["EPSG","4326"]]'
)
IN_UNITS = ("", "_denoised", "_error", "_lower", "_upper")


def write_netcdf(output: Output, header: ResultHeader, blocks: Iterable[ResultBlock]) -> None:
    with copies.open_original(replace(header, geometry_source=None), output.template, "netcdf") as original:
        fields = _own_fields(header, original) if original else []
        if original and fields:
            shutil.copyfile(original.source.path, output.path)
        with netCDF4.Dataset(output.path, "a" if fields else "w") as dataset:
            order = original.order if original and fields else None
            fields, start = fields or _new_fields(dataset, header, output.template), 0
            dataset.tightframe = copies.options_text(header)
            is_series, made = fields[0].steps is not None, {}
            for block in blocks:
                columns = slice(start, start := start + block.estimate.shape[1])
                layers = copies.layers(header, block, order, numeric=True)
                for field in fields[columns]:
                    _set_aside(dataset, field.variable, layers)
                for suffix, cells in layers.items():
                    classes = copies.text_classes(header) * (suffix in ("", "_predicted"))
                    parts = [(fields[0], cells)] if is_series else zip(fields[columns], cells.T, strict=True)
                    with cf.LIBRARY:
                        for field, part in parts:
                            if columns.start == 0 or not is_series:
                                made[suffix] = _create(dataset, field.variable, suffix, classes)
                            _store(made[suffix], field, columns, part)


def _own_fields(header: ResultHeader, original: copies.Original) -> list[Field]:
    """The variable of a series, with the columns that the result has, or else the variable of each column."""
    parts, names = original.contents.parts, header.column_names()
    keys = [original.part] if original.part in parts else [f"{original.part}/{name}".lstrip("/") for name in names]
    fields: list[Any] = [getattr(parts[key]().matrix, "array", None) for key in keys]
    if not all(isinstance(field, Field) for field in fields):
        return []
    if (first := fields[0]).steps is not None and header.names is not None:
        own = np.array(original.table.titles(), object)
        return [replace(first, steps=first.steps[positions(header.names, own, "the values")])]
    return fields


def _new_fields(dataset: Any, header: ResultHeader, template: Source | None) -> list[Field]:
    """Lay out a CF file with the places, and with a variable for the series or for each column."""
    geometry, count = copies.places_of(header, "netCDF"), header.rows.count
    points = np.asarray(geometry.points)
    roles = ["lon", "lat"] if geometry.lonlat else list("xyz"[: points.shape[1]])
    axes = [*map(_legal, geometry.axes)] if len({*map(_legal, geometry.axes)}) == len(roles) else roles
    places, marks = axes[::-1] if header.grid else ["station"], {"units": header.unit}

    def add(name: str, dimensions: list[str], cells: Any, **attributes: str | None) -> None:
        variable = dataset.createVariable(name, str if is_text(cells) else cells.dtype, dimensions)
        variable.setncatts({key: text for key, text in attributes.items() if text})
        variable[...] = cells

    dataset.Conventions = "CF-1.8"
    for name, length in zip(places, header.grid or [count], strict=True):
        dataset.createDimension(name, length)
    for axis, role, cells, letter in zip(axes, roles, points.T, "XYZ", strict=False):
        usual = {"lon": ("longitude", "degrees_east"), "lat": ("latitude", "degrees_north")}
        title, unit = usual.get(role, (f"projection_{role}_coordinate" * (role != "z"), geometry.unit))
        on, cells = ([axis], np.unique(cells)) if header.grid else (places, cells)
        add(axis, on, cells, standard_name=title, units=unit, axis=letter)
    if not header.grid:
        marks["coordinates"] = " ".join(axes)
        if header.rows.ids is not None:
            add("station", places, header.rows.ids, cf_role="timeseries_id")
    if crs := geometry.crs or WGS84 * geometry.lonlat:
        add("crs", [], np.array(0, "i4"), crs_wkt=crs, spatial_ref=crs)
        marks["grid_mapping"] = "crs"
    names, steps, dimensions, order = header.column_names(), None, places, list(range(len(places)))
    if header.times is not None:
        dataset.createDimension("time", header.count)
        are_dates = not re.fullmatch(r"-?[\d.]+", names[0]) or float(names[0]) != header.times[0]
        add("time", ["time"], header.times, axis="T", units=cf.EPOCH * are_dates)
        series = header.layout.value_name if header.layout else template.selector if template else None
        names, steps = [series or "estimate"], np.arange(header.count)
        dimensions, order = ["time", *places], [axis + 1 for axis in order] + [0]
    fields = []
    for name in map(_legal, names):
        if name in dataset.variables:
            raise InputError(f"netCDF output would have two variables named {name}; rename that column, or write CSV")
        variable = dataset.createVariable(name, "f8", dimensions, fill_value=np.nan)
        variable.setncatts({key: text for key, text in marks.items() if text})
        fields.append(Field(cf.Variable(variable), order, np.arange(count), steps))
    return fields


def _group_of(dataset: Any, like: cf.Variable) -> Any:
    group = like.stored.group()
    return dataset[group.path] if group.parent else dataset


def _set_aside(dataset: Any, like: cf.Variable, suffixes: Iterable[str]) -> None:
    with cf.LIBRARY:
        group = _group_of(dataset, like)
        for old, new in copies.set_aside([_legal(like.name + suffix) for suffix in suffixes], group.variables).items():
            group.renameVariable(old, new)


def _create(dataset: Any, like: cf.Variable, suffix: str, classes: list[str]) -> Any:
    """The output's variable for one layer of the result. Classes that are text are CF flags."""
    group, name = _group_of(dataset, like), _legal(like.name + suffix)
    dimensions = tuple(each.name for each in like.dimensions)
    if name not in group.variables:
        is_single = not like.is_text and np.can_cast(like.stored.dtype, np.float32)
        group.createVariable(name, "f4" if is_single else "f8", dimensions, fill_value=np.nan)
    elif group[name].dimensions != dimensions or group[name].dtype not in ("f4", "f8"):
        raise InputError(f"the input has a variable {name} of another kind; rename it, or write HDF5 instead")
    elif suffix:
        copies.warn_of_replaced([name])
    kept = ["coordinates", "grid_mapping", *["units", "long_name"] * (suffix in IN_UNITS)]
    group[name].setncatts({key: like[key] for key in kept if like[key]})
    if classes:
        meanings = " ".join("_".join(each.split()) for each in classes)
        group[name].setncatts(
            {"flag_values": np.arange(len(classes), dtype=group[name].dtype), "flag_meanings": meanings}
        )
    return group[name]


def _store(variable: Any, field: Field, columns: slice, cells: Cells) -> None:
    """The inverse of reading the field. Places that it leaves out stay masked."""
    shape = [variable.shape[axis] for axis in field.axes]
    shape[-1] = shape[-1] if field.steps is None else cells.shape[1]
    full = np.full((math.prod(shape) // cells[0].size, *cells.shape[1:]), np.nan)
    full[field.rows] = cells
    variable[field.key(columns)] = full.reshape(shape).transpose(np.argsort(field.axes))


def _legal(name: str) -> str:
    return re.sub(r"[^\w.@+-]|^\W", "_", name) or "_"
