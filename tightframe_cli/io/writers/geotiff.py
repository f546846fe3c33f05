"""A result as the bands of a GeoTIFF, by rasterio: first the estimates, then each further layer of them."""

import warnings
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

import numpy as np
import rasterio
from rasterio.errors import NotGeoreferencedWarning

from tightframe_cli.arrays import Indices
from tightframe_cli.errors import InputError
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.io.model import Output, ResultBlock, ResultHeader
from tightframe_cli.io.writers import copies

MOST_BANDS = 2**16 - 1


def write_geotiff(output: Output, header: ResultHeader, blocks: Iterable[ResultBlock]) -> None:
    """The file is made in memory, since GDAL does not report a disk that fills up as it closes one."""
    if (bands := header.count * (1 + len(header.shown))) > MOST_BANDS:
        raise InputError(f"a GeoTIFF holds {MOST_BANDS:,} bands at most; write netCDF instead")
    with ExitStack() as stack, warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
        if original := stack.enter_context(copies.open_original(header, output.template, "geotiff")):
            with rasterio.open(original.source.path.resolve()) as given:
                profile = {key: given.profile[key] for key in ("width", "height", "transform", "crs")}
                profile["dtype"] = np.result_type(given.dtypes[0], np.float32)
                pixels = tuple(np.array(rasterio.transform.rowcol(given.transform, *original.geometry().points.T), int))
        else:
            profile, pixels = _lattice(header)
        require_memory(16 * bands * profile["width"] * profile["height"], "a GeoTIFF", "write netCDF instead")
        names, start, memory = header.column_names(), 0, stack.enter_context(rasterio.MemoryFile())
        for block in blocks:
            layers = copies.layers(header, block, original and original.order, numeric=True)
            if start == 0:
                profile |= {"count": header.count * len(layers), "nodata": np.nan, "interleave": "band"}
                raster = stack.enter_context(memory.open(driver="GTiff", BIGTIFF="IF_SAFER", **profile))
                classes = {f"class_{code}": name for code, name in enumerate(copies.text_classes(header))}
                raster.update_tags(tightframe=copies.options_text(header), **classes)
            for number, (suffix, cells) in enumerate(layers.items()):
                for column, values in enumerate(cells.T, start):
                    (image := np.full(raster.shape, np.nan, profile["dtype"]))[pixels] = values
                    raster.write(image, band := number * header.count + column + 1)
                    raster.set_band_description(band, names[column] + suffix)
            start += block.estimate.shape[1]
        raster.close()
        output.path.write_bytes(memory.getbuffer())


def _lattice(header: ResultHeader) -> tuple[dict[str, Any], tuple[Indices, Indices]]:
    """The raster, with north at the top, whose pixels have the places for their centres; and each place's pixel."""
    geometry = copies.places_of(header, "GeoTIFF")
    assert geometry.points is not None
    points = geometry.points[:, :2] * (1, -1)
    least, span = points.min(axis=0), np.ptp(points, axis=0)
    steps = np.array([np.diff(np.unique(axis)).min(initial=span.max()) for axis in points.T])
    steps = np.where(span > 0, span / np.maximum(np.rint(span / steps), 1), steps.min())
    x, y = (pixels := np.rint((points - least) / steps)).astype(int).T
    if (
        np.prod(span / steps + 1) > 100 * len(points)
        or np.abs(pixels * steps + least - points).max() > steps.min() / 50
    ):
        raise InputError("a GeoTIFF needs places on a regular grid; give --grid N, or write a GeoPackage (.gpkg)")
    west, north = (least - steps / 2) * (1, -1)
    profile = {"width": x.max() + 1, "height": y.max() + 1, "dtype": "float64"}
    profile["transform"] = rasterio.Affine(steps[0], 0, west, 0, -steps[1], north)
    return profile | {"crs": geometry.crs or ("EPSG:4326" if geometry.lonlat else None)}, (y, x)
