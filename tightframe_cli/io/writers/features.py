"""A result as attributes in a copy of a GIS file, or as a new layer of points, by pyogrio."""

import itertools
import logging
import shutil
import tempfile
import warnings
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyogrio
import shapely

from tightframe_cli.errors import InputError
from tightframe_cli.io.atomic import atomic_output, is_stream
from tightframe_cli.io.classes import is_text
from tightframe_cli.io.model import Output, ResultBlock, ResultHeader
from tightframe_cli.io.readers.features import read_layer
from tightframe_cli.io.sources import first_bytes
from tightframe_cli.io.writers import copies

log = logging.getLogger(__name__)

MOST_FIELDS = {"gpkg": 1998, "shp": 255}  # SQLite's and dBase's limits


def write_features(output: Output, header: ResultHeader, blocks: Iterable[ResultBlock]) -> None:
    """GDAL writes to a folder of our own, since it goes by extensions and a shapefile is several files."""
    format = output.format
    if format == "shp" and is_stream(output.name):
        raise InputError("a shapefile is several files, so it cannot go to a pipe; give -o FILE.shp or FILE.gpkg")
    with ExitStack() as stack:
        draft = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="tightframe-"))) / f"draft.{format}"
        if original := stack.enter_context(copies.open_original(header, output.template, "features")):
            meta, features = read_layer(original.source, original.part or None)
        if original and meta["geometry_type"]:
            *names, _ = features.column_names
            fields, shapes = dict(zip(names, features.columns, strict=False)), features.columns[-1]
            crs, kind, layer = meta["crs"], meta["geometry_type"], meta["layer"]
            if format == "gpkg" and first_bytes(original.source.path, 6) == b"SQLite":  # keeps the other layers
                shutil.copyfile(original.source.path, draft)
        else:
            original, places = None, copies.places_of(header, "GIS")
            fields = {} if header.rows.ids is None else {header.rows.id_name or "id": pa.array(header.rows.ids)}
            shapes, kind = pa.array(shapely.to_wkb(shapely.points(np.asarray(places.points)[:, :2]))), "Point"
            crs, layer = places.crs or ("EPSG:4326" if places.lonlat else None), Path(output.name).stem
        if len(fields) + header.count * (1 + len(header.shown)) > MOST_FIELDS.get(format, float("inf")):
            raise InputError(f"a .{format} file holds {MOST_FIELDS[format]:,} columns at most; write netCDF or CSV")
        added = copies.result_columns(header, blocks, original and original.order)
        short = _short_names(header.column_names()) if format == "shp" else {}
        long = {cut: name for name, cut in short.items()}
        fields = {long.get(name, name): cells for name, cells in fields.items()}
        copies.warn_of_replaced(name for name in added if name in fields)
        renamed = copies.set_aside(added, fields)
        fields = {renamed.get(name, name): cells for name, cells in fields.items()}
        for name, cells in added.items():
            fields[name] = pa.array(cells, mask=cells == "" if is_text(cells) else cells != cells)
        parsed = shapely.from_wkb(shapes.to_numpy(False))
        if len(set(shapely.get_type_id(parsed)) - {-1}) > 1 and format != "shp":
            kind = "Unknown"  # a shapefile calls polygons and multipolygons alike
        with warnings.catch_warnings(action="ignore"):
            table = pa.table([*fields.values(), shapes], [*(short.get(name, name) for name in fields), "wkb_geometry"])
            how = {"geometry_name": "wkb_geometry", "geometry_type": kind, "crs": crs}
            how |= {"FID": "ogc_fid"} if format == "gpkg" and "fid" in map(str.lower, fields) else {}
            pyogrio.write_arrow(table, draft, layer, **how)
            back = table if format == "gpkg" else pyogrio.read_arrow(draft)[1]  # GDAL may not say that a write failed
        if back.num_rows < table.num_rows or back.columns[-1].null_count > np.isnan(shapely.bounds(parsed)[:, 0]).sum():
            raise InputError(f"{output.name} cannot be written: the disk of the temporary folder is full")
        if format == "shp":
            written = zip(fields, back.column_names, strict=False)
            if shortened := [f"{name} is {cut}" for name, cut in written if name != cut]:
                log.warning("a shapefile's names have ten letters, so %s", ", ".join(shortened))
            for ending in (".prj", ".qix", ".sbn", ".sbx"):  # of an older shapefile of this name
                Path(output.name).with_suffix(ending).unlink(missing_ok=True)
            for part in set(draft.parent.iterdir()) - {draft}:
                beside = str(Path(output.name).with_suffix(part.suffix))
                shutil.copyfile(part, stack.enter_context(atomic_output(beside)))
        shutil.copyfile(draft, output.path)


def _short_names(names: Sequence[str]) -> dict[str, str]:
    """A shapefile's ten bytes for each column of a result. GDAL would cut off the suffix, by which it is found again.

    >>> _short_names(["temperature", "temper"])["temper_denoised"]
    'tem2_denoi'
    """
    stems: dict[str, str] = {}
    for name in names:
        numbers = itertools.chain([""], map(str, itertools.count(2)))
        options = (name.encode()[: 4 - len(number)].decode(errors="ignore") + number for number in numbers)
        stems[name] = next(stem for stem in options if stem.lower() not in map(str.lower, stems.values()))
    suffixes = ("_denoised", "_predicted", *copies.BESIDE, *(f"_{mark}" for mark in copies.MARKS))
    return {name + end: stems[name] + end[:6] for name in names for end in suffixes if len((name + end).encode()) > 10}
