"""GeoTIFF, by rasterio: a row per pixel, and a column per band."""

import re
import warnings
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import rasterio

from tightframe_cli.arrays import Indices
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.geometry import Geometry
from tightframe_cli.io.readers.crs import georeferenced
from tightframe_cli.io.readers.grids import cell_ids, check_size, observed_rows
from tightframe_cli.io.stores import REMEDY
from tightframe_cli.io.table import Column, Request, Table, array_table


def read_geotiff(request: Request, stack: ExitStack) -> Table:
    """Bands that are all named by dates are a series."""
    with warnings.catch_warnings(action="ignore"):  # a plain TIFF has its pixels' numbers for coordinates
        raster = stack.enter_context(rasterio.open(request.source.path.resolve(), driver="GTiff"))
    bands = [band for band, kind in enumerate(raster.colorinterp) if kind.name != "alpha"]
    check_size((count := raster.width * raster.height) * len(bands), request.source)
    require_memory(count * (250 + 24 * len(bands)), f"reading {request.source}", REMEDY)
    stored = raster.read([band + 1 for band in bands], masked=True).reshape(len(bands), count).T
    cells = stored.astype(np.result_type(stored, np.float32)).filled(np.nan)
    if set(raster.scales) != {1} or any(raster.offsets):
        cells = cells * np.take(raster.scales, bands) + np.take(raster.offsets, bands)
    names = np.array([raster.descriptions[band] or f"band_{band + 1}" for band in bands], object)
    rows, times = np.arange(count), None
    are_dates = all(re.fullmatch(r"\d{4}-\d\d-\d\d(T[\d:]+)?", name) for name in names)
    if are_dates and len(names) > 1 and (names[1:] > names[:-1]).all():
        rows, times = observed_rows(cells, request), names.astype("M8[s]").astype(float) / 86400
    x, y, affine = np.arange(raster.width), np.arange(raster.height), raster.transform
    if not (affine.b or affine.d):
        x, y = (affine.c + affine.a * (x + 0.5)).round(9), (affine.f + affine.e * (y + 0.5)).round(9)
    labels: dict[str, Any] = {
        "index": cell_ids(x, y, rows),
        "names": names,
        "times": times,
        "unit": raster.units[0] or None,
    }
    labels["geometry"] = partial(_centres, raster, rows)
    if request.purpose == "estimate":  # a result's bands are told apart by their names, as a table's columns are
        return Table(len(rows), [*map(Column.of, names, cells[rows].T)], labels["index"], geometry=labels["geometry"])
    return array_table(cells[rows, 0] if len(bands) == 1 else cells[rows], **labels)


def _centres(raster: Any, rows: Indices) -> Geometry:
    affine, (line, column) = raster.transform, np.divmod(rows, raster.width)
    points = np.column_stack([column + 0.5, line + 0.5]) @ [[affine.a, affine.d], [affine.b, affine.e]]
    return georeferenced(points + np.array([affine.c, affine.f]), raster.crs and raster.crs.to_wkt())
