"""Writing a result in the format that its name asks for."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from tightframe_cli.errors import InputError
from tightframe_cli.io.atomic import atomic_output, is_stream
from tightframe_cli.io.hdf5 import open_to_write, write_array
from tightframe_cli.io.model import ResultBlock, ResultHeader, Source
from tightframe_cli.io.options import Format
from tightframe_cli.io.readers.registry import format_of
from tightframe_cli.io.store.own_result import open_result, write_own_result
from tightframe_cli.io.writers.npy import write_npy
from tightframe_cli.io.writers.table import write_table

__all__ = ["open_result", "output_format", "write_arrays", "write_result"]

EXTENSIONS = {f".{format}": format for format in Format} | {".hdf5": Format.H5, ".hdf": Format.H5, ".txt": Format.TSV}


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

    `template` is the file of the values, of which an AnnData or PLY output is a copy.
    """
    if format == Format.H5:
        write_own_result(output, header, blocks)
        return
    with atomic_output(output) as path:
        if format == Format.H5AD:
            from tightframe_cli.io.writers.anndata import write_anndata

            write_anndata(path, header, blocks, _template(template, "hdf5", "AnnData"))
        elif format == Format.PLY:
            from tightframe_cli.io.writers.ply import write_ply

            write_ply(path, header, blocks, _template(template, "ply", "PLY"))
        elif format == Format.PARQUET:
            from tightframe_cli.io.writers.parquet import write_parquet

            write_parquet(path, header, blocks, template)
        elif format == Format.NPY:
            write_npy(path, header, blocks)
        else:
            write_table(path, header, blocks, "," if format == Format.CSV else "\t")


def _template(source: Source | None, format: str, title: str) -> Source:
    if source is None or format_of(source) != format:
        raise InputError(
            f"{title} output is a copy of the values' file, which must be {title}; write CSV or HDF5 instead"
        )
    return source


def write_arrays(output: str, **arrays: NDArray[Any]) -> None:
    """A plain HDF5 file of these datasets."""
    with atomic_output(output) as path, open_to_write(path) as file:
        for name, array in arrays.items():
            write_array(file, name, array)
