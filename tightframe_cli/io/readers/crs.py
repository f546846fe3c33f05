"""What a coordinate reference system says of distances."""

import logging

import numpy as np
from pyproj import CRS

from tightframe_cli.arrays import Floats
from tightframe_cli.geometry import Geometry, Rows

log = logging.getLogger(__name__)


def georeferenced(points: Floats, crs: str | None) -> Geometry:
    """Degrees lie on the globe; any other coordinates lie in a plane."""
    system, rows = CRS(crs) if crs else None, Rows(len(points))
    if system and system.is_geographic and (np.abs(points[:, 1]) > 90.5).any():  # GeoJSON implies degrees
        log.warning("the coordinates are not the degrees that their CRS says, so they count as plain numbers")
        system = None
    if system is None:
        return Geometry(rows, points, axes=("x", "y"))
    if system.is_geographic:
        return Geometry(rows, points, lonlat=True, axes=("lon", "lat"), crs=system.to_wkt())
    unit = system.axis_info[0].unit_name.replace("metre", "m")
    return Geometry(rows, points, axes=("x", "y"), unit=unit, crs=system.to_wkt())
