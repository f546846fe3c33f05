"""Tells a file's format, and hands the file to that format's reader. Only that reader's library is imported.

A reader is a function `(request, stack) -> Table | Contents`. It leaves on the stack whatever must stay open.
"""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np

from tightframe_cli.errors import InputError
from tightframe_cli.io.damage import damaged, needing, reading
from tightframe_cli.io.hdf5 import open_to_read
from tightframe_cli.io.model import EXTRAS, Source
from tightframe_cli.io.sources import first_bytes
from tightframe_cli.io.table import Contents, Request, Table


class Reader(NamedTuple):
    title: str  # for messages
    function: str  # module.function in this package
    start: bytes | None = None  # a pattern for how its files begin
    extensions: str = ""  # of its files. One that begins otherwise is damaged, unless the format is `loose`
    extra: str | None = None  # that installs its library
    loose: bool = False


_EXCEL = rb"(?s)\xd0\xcf\x11\xe0|PK\x03\x04.*(\[Content_Types]|xl/|opendocument)"
_GIS = (
    rb'(?s)\0\0\x27\x0a|SQLite.{62}GP|fgb\x03|PK\x03\x04.{26}[ -~]*\.(sh[px]|dbf|cpg|prj)|\s*\{.*"Feature(Collection)?"'
)
_OBJ = rb"(?:(?:#|mtllib|[og] ).*\n|\s)*v(\s+[-+.\d]\S*){3,}\s+v\s"
_GML = rb"(?:(?:#|Creator|Version).*\n|\s)*graph\s*\["
READERS = {
    "text": Reader("text", "text.read_text"),
    "hdf5": Reader("HDF5", "hdf5.read_hdf5", rb"\x89HDF", ".h5 .hdf5"),
    "anndata": Reader("AnnData", "anndata.read_anndata", None, ".h5ad"),
    "tenx": Reader("10x counts", "tenx.read_tenx"),
    "tenx folder": Reader("10x counts", "tenx.read_tenx_folder"),
    "loom": Reader("loom", "loom.read_loom", None, ".loom"),
    "netcdf": Reader("netCDF", "netcdf.read_netcdf", rb"CDF[\x01\x02\x05]", ".nc .nc4"),
    "excel": Reader("Excel", "excel.read_excel", _EXCEL, ".xlsx .ods", "excel"),
    "features": Reader("a GIS file", "features.read_features", _GIS, ".shp .gpkg .geojson", "gis", True),
    "npy": Reader("NumPy", "npy.read_npy", rb"\x93NUMPY", ".npy"),
    "npz": Reader("NumPy", "npy.read_npz", rb"PK\x03\x04", ".npz"),
    "mat": Reader("MATLAB", "matlab.read_matlab", rb"MATLAB ", ".mat"),
    "mtx": Reader("Matrix Market", "market.read_market", rb"%%?MatrixMarket"),
    "parquet": Reader("Parquet", "parquet.read_parquet", rb"PAR1", ".parquet", "parquet"),
    "geotiff": Reader("GeoTIFF", "geotiff.read_geotiff", rb"II[*+]\0|MM\0[*+]", ".tif .tiff", "gis"),
    "gal": Reader("GAL", "gal.read_gal", None, ".gal", loose=True),
    "ply": Reader("PLY", "ply.read_ply", rb"ply[\r\n]", ".ply"),
    "obj": Reader("OBJ", "mesh.read_mesh", _OBJ, ".obj", "mesh", True),
    "stl": Reader("STL", "mesh.read_mesh", rb"\s*solid.*\s+facet", ".stl", "mesh", True),
    "off": Reader("OFF", "mesh.read_mesh", rb"C?OFF\s+\d+ +\d+ +\d+\s", ".off", "mesh", True),
    "gifti": Reader("GIFTI", "cortex.read_gifti", rb"(?s)\s*<.*\bGIFTI\b", ".gii", "mesh"),
    "freesurfer": Reader(
        "FreeSurfer", "cortex.read_freesurfer", rb"\xff\xff[\xfe\xff]", ".annot .mgh .mgz", "mesh", True
    ),
    "graphml": Reader("GraphML", "network.read_network", rb"(?s)\s*<.*graphml", ".graphml", "network"),
    "gml": Reader("GML", "network.read_network", _GML, ".gml", "network", True),
}
FOREIGN = {  # known formats that are not read, by how their files begin
    rb"\x80[\x02-\x05]": "a Python pickle, which is never loaded; save it as CSV or HDF5",
    rb"ARROW1": "an Arrow file; save it as Parquet or CSV",
    rb"RDX|X\n\0\0": "one of R's own files; save it with write.csv",
    rb"GRIB[\0-\x08 ]|\x0e\x03\x13\x01": "GRIB or HDF4; convert it to netCDF, as gdal_translate does",
    rb"(?s).{344}n[+i]1\0|.{4}n\+2\0": "NIfTI or CIFTI; sample it on a surface, and save that as GIFTI",
    rb"# vtk|glTF\x02|LASF.{20}\x01": "VTK, glTF or LAS; save it as PLY",
    rb"SQLite format": "an SQLite database; export the table as CSV",
    rb"(?i:ncols\s+\d+\s+nrows)": "an Esri ASCII grid; convert it to GeoTIFF, as gdal_translate does",
    rb"(?s)\s*<.*(opengis\.net|<kml)": "KML or Geography Markup Language; convert it to GeoPackage, as ogr2ogr does",
    rb"(?i:\*vertices\s)|(?s:\s*<.*gexf)": "a Pajek or GEXF network; save it as GraphML",
    rb"\s*<\?xml": "XML of a kind that is not read; save the data as CSV",
    rb"""\s*(\[\s*)?\{\s*"[^"]*"\s*:""": "JSON but not GeoJSON; save it as GeoJSON or CSV",
}


def format_of(source: Source) -> str:
    """The key of the file's reader."""
    given = Path(source.name.removesuffix(".gz"))
    if source.path.is_dir():
        if any(source.path.glob("matrix.mtx*")):
            return "tenx folder"
        if (source.path / "obs").is_dir():
            return "anndata"
        remedy = "save it as netCDF" if given.suffix == ".zarr" else "name a file in it"
        raise InputError(f"{source.name} is a folder, but neither 10x's matrix nor AnnData's Zarr store; {remedy}")
    if h5py.is_hdf5(source.path):
        return _hdf5_format(source)
    if given.name.endswith("matrix.mtx") and any(
        Path(f"{str(given).removesuffix('matrix.mtx')}barcodes.tsv{packed}").is_file() for packed in ("", ".gz")
    ):
        return "tenx folder"
    start = first_bytes(source.path, 2**12).removeprefix(b"\xef\xbb\xbf")
    for key, reader in READERS.items():
        if re.match(reader.start or rb"(?!)", start) or (key == "features" and given.suffix == ".geojson"):
            return key
    if what := next((what for pattern, what in FOREIGN.items() if re.match(pattern, start)), None):
        raise InputError(f"{source.name} is {what}")
    if given.suffix.lower() in (".dbf", ".shx", ".prj"):
        raise InputError(f"{source.name} is a part of a shapefile; name its .shp file")
    key = next((key for key, reader in READERS.items() if given.suffix.lower() in reader.extensions.split()), "text")
    if key != "text" and not READERS[key].loose:
        raise damaged(source.name, f"it does not begin as a {given.suffix} file does")
    return key


def _hdf5_format(source: Source) -> str:
    """Several formats are conventions within HDF5."""
    with reading(source.name), open_to_read(source) as file:
        if "mod" in file and "obs" in file:
            raise InputError(f"{source.name} is MuData; save one modality as AnnData, as mdata['rna'].write_h5ad does")
        obs = file.get("obs") if "var" in file else None  # a data frame, or before 0.7 an array of records
        if obs is not None and ("_index" in obs.attrs or (isinstance(obs, h5py.Dataset) and obs.dtype.names)):
            return "anndata"
        if "col_attrs" in file and "matrix" in file:
            return "loom"
        if "_NCProperties" in file.attrs or (source.name.endswith((".nc", ".nc4")) and "format" not in file.attrs):
            return "netcdf"
        is_tenx = any(f"{key}/barcodes" in file and f"{key}/indptr" in file for key in islice(file, 8))
    return "tenx" if is_tenx else "hdf5"


@contextmanager
def open_contents(request: Request) -> Iterator[Contents]:
    """The tables in a file. A file that is one table has it under the empty selector."""
    name, reader = request.source.name, READERS[format_of(request.source)]
    (module, function), memo = reader.function.split("."), request.source.memo
    with ExitStack() as stack:
        with reading(name), needing(reader.extra, f"reading {name}, which is {reader.title},"):
            found = memo.get(reader) or getattr(import_module(f"{__package__}.{module}"), function)(request, stack)
        if module in ("features", "mesh", "network"):  # which are parsed whole, and alike for every purpose
            memo[reader] = found
        if isinstance(found, Table):
            yield Contents({"": lambda: found})
        elif request.purpose == "estimate":
            yield replace(found, parts={key: partial(_with_fields, found, key) for key in found.parts})
        else:
            yield found


def _with_fields(contents: Contents, key: str) -> Table:
    """An estimate with the parts beside it that are named for its error, its rate and so on."""
    parts, stem = contents.parts, re.sub(r"_(denoised|predicted)$", "", key)
    fields = {name: parts[f"{stem}_{name}"]() for name in (*EXTRAS, "labelled") if f"{stem}_{name}" in parts}
    table = parts[key]()
    names = np.array([stem.rpartition("/")[2]], object) if table.flat and stem != key else table.names
    return replace(table, names=names, fields=fields or table.fields)
