"""GeoJSON, GeoPackage and shapefiles, by pyogrio: a row per feature, and a column per attribute."""

import logging
import warnings
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pyogrio
import shapely

from tightframe_cli.execution.resources import require_memory
from tightframe_cli.geometry import Geometry
from tightframe_cli.io.model import Source
from tightframe_cli.io.readers.crs import georeferenced
from tightframe_cli.io.readers.links import undirected
from tightframe_cli.io.stores import REMEDY
from tightframe_cli.io.table import Column, Contents, Request, Table, Unreadable, series_cells

log = logging.getLogger(__name__)


def read_features(request: Request, stack: ExitStack) -> Contents:
    """A shapefile cuts the names of a result short."""
    source = request.source
    require_memory(8 * source.path.stat().st_size, f"reading {source.name}", REMEDY)
    with warnings.catch_warnings(action="ignore"):
        layers = [name for name, _ in pyogrio.list_layers(source.path.resolve()) if name != "layer_styles"]
    parts = {name if len(layers) > 1 else "": cache(partial(_table, source, name)) for name in layers}
    return Contents(parts, {"estimate": "*_denoi*", "classes": "*_predi*"} if source.path.suffix == ".shp" else {})


def read_layer(source: Source, layer: str | None) -> tuple[dict[str, Any], Any]:
    """A layer's description, and its features as an Arrow table whose last column has their shapes, if any."""
    with warnings.catch_warnings(action="ignore"):
        info = pyogrio.read_info(path := source.path.resolve(), layer)
        is_shapefile = info["driver"] == "ESRI Shapefile"
        encoding = info["encoding"] if is_shapefile and info["encoding"] != "UTF-8" else None
        meta, features = pyogrio.read_arrow(path, layer, encoding, return_fids=True)
    key, numbers, features = features.column_names[0], features.column(0), features.remove_column(0)
    if key == "OGC_FID" and not np.array_equal(numbers, np.arange(len(numbers))) and not is_shapefile:
        key = "id"  # GDAL takes GeoJSON's ids for its own numbers, if they are whole
    is_own = key not in ("fid", "OGC_FID", *features.column_names)
    return meta | {"layer": info["layer_name"]}, features.add_column(0, key, numbers) if is_own else features


def _table(source: Source, layer: str) -> Table:
    meta, features = read_layer(source, layer)
    if not features.num_rows:
        raise Unreadable("has no features")
    parts = list(zip(features.column_names, features.columns, strict=True))
    geometry = partial(_geometry, parts.pop()[1], meta["crs"]) if meta["geometry_type"] else None
    columns = [
        Column(name, cache(partial(_cells, part)), problem="holds lists" if part.type.num_fields else None)
        for name, part in parts
    ]
    return Table(features.num_rows, columns, geometry=geometry)


def _cells(part: Any) -> Any:
    return series_cells(part.to_pandas())


def _geometry(wkb: Any, crs: str | None) -> Geometry:
    """Centroids, with an edge between polygons or lines that touch (queen contiguity)."""
    shapes = shapely.from_wkb(wkb.to_numpy())
    geometry = georeferenced(shapely.bounds(shapely.centroid(shapes))[:, :2], crs)
    if (dimension := shapely.get_dimensions(shapes).max()) < 1:
        return geometry
    first, second = shapely.STRtree(shapes).query(shapes, predicate="intersects")
    adjacency = undirected(first[first < second], second[first < second], len(shapes))
    if not adjacency.nnz:
        log.info("Shapes: none touches another, so their centroids are taken as points")
    return replace(geometry, adjacency=adjacency if adjacency.nnz else None, shapes=shapes if dimension == 2 else None)
