"""The options that are about files. Only the standard library is imported here, so that `--help` stays quick."""

from dataclasses import dataclass, field
from enum import StrEnum

from tightframe_cli.options import BuildOptions, Options, Shard


class GeometryKind(StrEnum):
    POINTS = "points"
    ADJACENCY = "adjacency"
    EDGES = "edges"


class Format(StrEnum):
    H5 = "h5"
    CSV = "csv"
    TSV = "tsv"
    PARQUET = "parquet"
    NPY = "npy"
    H5AD = "h5ad"
    NETCDF = "nc"
    GEOPACKAGE = "gpkg"
    GEOJSON = "geojson"
    SHAPEFILE = "shp"
    GEOTIFF = "tif"
    PLY = "ply"
    OBJ = "obj"
    STL = "stl"
    OFF = "off"
    GIFTI = "gii"
    MGH = "mgh"
    GRAPHML = "graphml"
    GML = "gml"


@dataclass(frozen=True)
class InputOptions(Options):
    as_: GeometryKind | None = None
    id: str | None = None
    time: str | None = None
    missing: str | None = None
    keep: str | None = None
    transpose: bool = False
    encoding: str | None = None


@dataclass(frozen=True)
class JobOptions(Options):
    """Which columns are computed, by whom, and where they go."""

    output: str = "-"
    format: Format | None = None
    shard: Shard | None = None
    scheduler: str | None = None


@dataclass(frozen=True)
class GeometryOptions(BuildOptions):
    """How GEOMETRY is read, what is built from it, and where that is kept."""

    reading: InputOptions = field(default_factory=InputOptions)
    cache_dir: str | None = None
