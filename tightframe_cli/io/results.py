"""Writing a result in the format that its name asks for."""

import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from tightframe_cli.errors import InputError
from tightframe_cli.io.atomic import atomic_output, is_stream
from tightframe_cli.io.damage import needing
from tightframe_cli.io.hdf5 import open_to_write, write_array
from tightframe_cli.io.model import Output, ResultBlock, ResultHeader, Source
from tightframe_cli.io.options import Format
from tightframe_cli.io.store.own_result import open_result, write_own_result
from tightframe_cli.io.writers.npy import write_npy
from tightframe_cli.io.writers.table import write_table

__all__ = ["open_result", "output_format", "write_arrays", "write_result"]

EXTENSIONS = {f".{format}": format for format in Format} | {".hdf5": Format.H5, ".hdf": Format.H5, ".txt": Format.TSV}
EXTENSIONS |= {".nc4": Format.NETCDF, ".tiff": Format.GEOTIFF}
WRITERS = {  # module, function and the extra that installs its library
    Format.PARQUET: ("parquet", "write_parquet", "parquet"),
    Format.H5AD: ("anndata", "write_anndata", None),
    Format.NETCDF: ("netcdf", "write_netcdf", None),
    Format.GEOTIFF: ("geotiff", "write_geotiff", "gis"),
    Format.PLY: ("ply", "write_ply", None),
    Format.GIFTI: ("surfaces", "write_gifti", "mesh"),
    Format.MGH: ("surfaces", "write_mgh", "mesh"),
    **dict.fromkeys((Format.GEOPACKAGE, Format.GEOJSON, Format.SHAPEFILE), ("features", "write_features", "gis")),
    **dict.fromkeys((Format.OBJ, Format.STL, Format.OFF), ("surfaces", "write_mesh", "mesh")),
    **dict.fromkeys((Format.GRAPHML, Format.GML), ("network", "write_network", "network")),
}
COPIES = WRITERS.keys() - {Format.PARQUET, Format.GIFTI, Format.MGH}  # may be a copy of the values' file


def output_format(output: str, format: Format | None) -> Format:
    """`--format` if given, else what the extension says; a pipe gets CSV."""
    named = EXTENSIONS.get(Path(output).suffix.lower())
    if chosen := format or named or (Format.CSV if is_stream(output) else None):
        return chosen
    raise InputError(f"the name {output} does not tell the format; end it in .{', .'.join(Format)}, or give --format")


def write_result(
    output: str, format: Format, header: ResultHeader, blocks: Iterable[ResultBlock], template: Source | None = None
) -> None:
    """Write the blocks as they are computed. Whatever can be refused is refused before the first is drawn.

    `template` is the file of the values, of which some outputs are a copy.
    """
    if format == Format.H5:
        write_own_result(output, header, blocks)
        return
    blocks = (block.having(header.shown) for block in blocks)
    with atomic_output(output) as path:
        if format in (Format.CSV, Format.TSV):
            write_table(path, header, blocks, "," if format == Format.CSV else "\t")
        elif format == Format.NPY:
            write_npy(path, header, blocks)
        else:
            module, function, extra = WRITERS[format]
            with needing(extra, f"writing a .{format} file"), _library_errors(output):
                write = getattr(import_module(f"{__package__}.writers.{module}"), function)
                write(Output(output, format, path, template), header, blocks)


@contextmanager
def _library_errors(output: str) -> Iterator[None]:
    """These libraries have errors of their own for a full disk, and for a name that their format cannot hold."""
    try:
        yield
    except Exception as error:
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        if not {"netCDF4", "networkx", "pyogrio", "rasterio"} & set(Path(frame.f_code.co_filename).parts):
            raise
        raise InputError(f"{output} cannot be written: {error}; check the disk, or write CSV or HDF5") from None


def write_arrays(output: str, **arrays: NDArray[Any]) -> None:
    """A plain HDF5 file of these datasets."""
    with atomic_output(output) as path, open_to_write(path) as file:
        for name, array in arrays.items():
            write_array(file, name, array)
