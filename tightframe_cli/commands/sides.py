"""The files beside the values: noise levels, exposures, covariates, and the places to estimate at."""

from dataclasses import replace

import numpy as np

from tightframe_cli.arrays import Floats
from tightframe_cli.commands.comparison import aligned, timed
from tightframe_cli.errors import InputError
from tightframe_cli.geometry import Geometry, Rows
from tightframe_cli.io.damage import needing
from tightframe_cli.io.inputs import match_rows, open_columns, read_geometry
from tightframe_cli.io.model import Columns, Source
from tightframe_cli.io.options import GeometryKind, InputOptions
from tightframe_cli.io.selectors import some
from tightframe_cli.io.table import Purpose
from tightframe_cli.names import axes, plain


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


def read_places(source: Source, options: InputOptions, geometry: Geometry) -> Geometry:
    """The places of --at, in the geometry's coordinates: matched by name, and converted from another CRS."""
    reading = replace(options, as_=GeometryKind.POINTS, transpose=False, time=None)
    places = read_geometry(source, reading, axes=geometry.axes)
    if (points := places.points) is None:
        raise InputError(f"--at needs places, and {source} has no coordinates")
    origin, target = (each.crs or "OGC:CRS84" * each.lonlat for each in (places, geometry))
    if origin and target and origin != target:
        with needing("gis", f"converting {source} to the geometry's CRS"):
            from pyproj import Transformer
        points = np.column_stack(Transformer.from_crs(origin, target, always_xy=True).transform(*points.T))
    elif places.axes and geometry.axes:
        points = points[:, _axis_order(places, geometry, is_selected=bool(source.selector))]
    places = Geometry(places.rows, points, None, geometry.lonlat, geometry.axes or places.axes, geometry.unit)
    return replace(places, crs=geometry.crs or (None if geometry.lonlat else origin or None))


def _axis_order(places: Geometry, geometry: Geometry, is_selected: bool) -> list[int]:
    """By their names, by what the names mean, as x does easting, or else as they were selected."""
    own, wanted = list(map(plain, places.axes)), list(map(plain, geometry.axes))
    if sorted(own) == sorted(wanted):
        return [own.index(name) for name in wanted]
    if places.lonlat == geometry.lonlat and len(own) == len(wanted):
        if len(axes(own)) == len(axes(wanted)) == len(own):
            return [number for _, number in sorted(zip(axes(wanted), axes(own), strict=True))]
        if is_selected and not set(own) & set(wanted):
            return list(range(len(own)))
    both = f"the coordinates {some(places.axes)}, and the geometry {some(geometry.axes)}"
    raise InputError(f"--at has {both}; name them alike")
