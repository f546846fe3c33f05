"""Tells a file's format by its content, and imports only the library that it needs."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import h5py

from tightframe_cli.errors import InputError
from tightframe_cli.io.damage import damaged, reading
from tightframe_cli.io.hdf5 import open_to_read
from tightframe_cli.io.items import Item, Purpose
from tightframe_cli.io.model import Source
from tightframe_cli.io.options import InputOptions
from tightframe_cli.io.readers.hdf5 import open_hdf5
from tightframe_cli.io.selectors import patterns_of
from tightframe_cli.io.sources import first_bytes

SIGNATURES = {
    "npy": (b"\x93NUMPY",),
    "npz": (b"PK\x03\x04",),
    "mat": (b"MATLAB ",),
    "mtx": (b"%%MatrixMarket", b"%MatrixMarket"),
    "ply": (b"ply\n", b"ply\r"),
}
FOREIGN = {
    "a Python pickle, which is never loaded": (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"),
    "an old Excel workbook": (b"\xd0\xcf\x11\xe0",),
    "a Parquet or Arrow file": (b"PAR1", b"ARROW1"),
    "one of R's own files": (b"RDX", b"X\n\0\0"),
    "a classic netCDF file": (b"CDF\x01", b"CDF\x02"),
}
BINARY_EXTENSIONS = (".h5", ".hdf5", ".h5ad", ".npy", ".npz", ".mat", ".ply")


def format_of(source: Source) -> str:
    """`hdf5`, `text` or one of the signatures' names."""
    if h5py.is_hdf5(source.path):
        return "hdf5"
    start = first_bytes(source.path, 16)
    for format, signatures in SIGNATURES.items():
        if start.startswith(signatures):
            return format
    for what, signatures in FOREIGN.items():
        if start.startswith(signatures):
            raise InputError(f"{source.name} is {what}; save the data as CSV, HDF5 or .npy")
    if (extension := Path(source.name).suffix.lower()) in BINARY_EXTENSIONS:
        raise damaged(source.name, f"it does not begin as a {extension} file does")
    return "text"


@contextmanager
def open_item(source: Source, purpose: Purpose, options: InputOptions) -> Iterator[Item]:
    """Everything in the file. The purpose helps to find the header of a text table."""
    with ExitStack() as stack:
        with reading(source.name):
            item = _open(source, purpose, options, stack)
        yield item


def _open(source: Source, purpose: Purpose, options: InputOptions, stack: ExitStack) -> Item:
    match format_of(source):
        case "hdf5":
            return open_hdf5(stack.enter_context(open_to_read(source)))
        case "npy":
            from tightframe_cli.io.readers.npy import open_npy

            return open_npy(source)
        case "npz":
            from zipfile import ZipFile

            from tightframe_cli.io.readers.npy import open_npz

            return open_npz(source, stack.enter_context(ZipFile(source.path)))
        case "mat":
            from tightframe_cli.io.readers.matlab import open_matlab

            return open_matlab(source)
        case "mtx":
            from tightframe_cli.io.readers.market import open_market

            return open_market(source)
        case "ply":
            from tightframe_cli.io.readers.ply import open_ply

            return open_ply(source)
        case _:
            from tightframe_cli.io.readers.layout import Hints
            from tightframe_cli.io.readers.text import open_text

            patterns = (*patterns_of(source.selector or ""), *([options.id] if options.id else []))
            return open_text(source, Hints(purpose, patterns, options.missing), options.encoding)


def forget_text() -> None:
    """Free what is kept of text files, if any was read."""
    if text := sys.modules.get("tightframe_cli.io.readers.text"):
        text.forget()
