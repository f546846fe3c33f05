"""The files beside the values: noise levels, exposures, covariates, and the places to estimate at."""

from dataclasses import replace

import numpy as np

from tightframe_cli.arrays import Floats
from tightframe_cli.commands.comparison import aligned, timed
from tightframe_cli.errors import InputError
from tightframe_cli.geometry import Geometry, Rows, Stage
from tightframe_cli.io.damage import needing
from tightframe_cli.io.inputs import match_rows, open_columns, read_geometry
from tightframe_cli.io.model import Columns, Source
from tightframe_cli.io.names import plain
from tightframe_cli.io.options import GeometryKind, InputOptions
from tightframe_cli.io.selectors import some
from tightframe_cli.io.table import Purpose
from tightframe_cli.options import Metric


def read_beside(source: Source, role: Purpose, options: InputOptions, rows: Rows | None) -> Columns:
    """A file's columns, in memory and with exactly these rows. Rows without coordinates need nothing of it."""
    with open_columns(source, role, options, rows) as columns:
        if rows:
            columns, _ = match_rows(replace(rows, from_edges=False), columns, all_needed=False)
        cells = columns.read(slice(None))
    return replace(columns, read=lambda part: cells[:, part])


def read_sigma(source: Source, options: InputOptions, values: Columns) -> Floats:
    """A column for all the values, or one for each. At a time that the file lacks, the level is unknown."""
    levels = read_beside(source, "sigma", timed(options, values), values.rows)
    is_single = levels.count == 1 and levels.times is None
    if not is_single and levels.times is None and levels.count != values.count:
        raise InputError(
            f"--sigma needs one column, or one for each of the {values.count:,} signals, not {levels.count:,}"
        )
    return (levels if is_single else aligned(levels, values)).read(slice(None))


def read_exposure(source: Source, options: InputOptions, rows: Rows) -> Floats:
    exposure = read_beside(source, "exposure", options, rows)
    if exposure.count > 1:
        has = f"{exposure.count:,}" if exposure.names is None else some(exposure.names)
        raise InputError(f"--exposure takes one column, and {source} has {has}; select one, as in {source.name}::NAME")
    return exposure.read(slice(None))[:, 0]


def covariates_like(found: Columns, known: Columns | None) -> Floats:
    """The covariates of new places in the order of the known ones. A category may be absent there, but none new."""
    cells = found.read(slice(None))
    if known is None or known.names is None or found.names is None:
        return cells
    columns = dict(zip(map(plain, found.names), cells.T, strict=True))
    wanted, kinds = list(map(plain, known.names)), {name.partition("=")[0] + "=" for name in columns if "=" in name}
    if absent := [name for name in wanted if name not in columns and not name.startswith(tuple(kinds))]:
        raise InputError(f"--at-covariates lacks {some(absent)}; give the same columns as in --covariates")
    used = tuple(name.partition("=")[0] + "=" for name in wanted if "=" in name)
    if new := [name for name in columns if name.startswith(used) and name not in wanted]:
        raise InputError(f"--at-covariates has {some(new)}, which no reading has; use the categories of --covariates")
    return np.column_stack([columns.get(name, np.zeros(len(cells))) for name in wanted])


def read_places(source: Source, options: InputOptions, geometry: Geometry | Stage) -> Geometry:
    """The places of --at, in the geometry's coordinates: matched by name, and converted from another CRS."""
    reading = replace(options, as_=GeometryKind.POINTS, transpose=False, time=None)
    places = read_geometry(source, reading, axes=geometry.axes)
    if places.points is None:
        raise InputError(f"--at needs places, and {source} has no coordinates")
    stored = isinstance(geometry, Stage) and geometry.graph.options.get("metric") == Metric.HAVERSINE
    lonlat = stored or (isinstance(geometry, Geometry) and geometry.lonlat)
    points, own, wanted = places.points, list(map(plain, places.axes)), list(map(plain, geometry.axes))
    origin, target = places.crs or "OGC:CRS84" * places.lonlat, geometry.crs or "OGC:CRS84" * lonlat
    if origin and target and origin != target:
        with needing("gis", f"converting {source} to the geometry's CRS"):
            from pyproj import Transformer
        points = np.column_stack(Transformer.from_crs(origin, target, always_xy=True).transform(*points.T))
    elif sorted(own) == sorted(wanted):
        points = points[:, [own.index(name) for name in wanted]] if wanted else points
    elif (
        own
        and wanted
        and (places.lonlat != lonlat or set(own) & set(wanted) or not (source.selector or origin))
        and not (lonlat and places.lonlat)
    ):
        raise InputError(
            f"--at has the coordinates {some(places.axes)}, and the geometry {some(geometry.axes)}; name them alike"
        )
    meaning = {"axes": geometry.axes or places.axes, "unit": geometry.unit, "crs": geometry.crs or places.crs}
    return Geometry(places.rows, points, lonlat=lonlat, **meaning)
