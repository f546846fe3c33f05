"""Tells a file's format, and hands the file to that format's reader. Only that reader's library is imported.

A reader is a function `(request, stack) -> Table | Contents`. It leaves on the stack whatever must stay open.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import h5py

from tightframe_cli.errors import InputError
from tightframe_cli.io.damage import damaged, needing, reading
from tightframe_cli.io.model import Source
from tightframe_cli.io.sources import first_bytes
from tightframe_cli.io.table import Contents, Request, Table


class Reader(NamedTuple):
    title: str  # for messages
    function: str  # module.function in this package
    signatures: tuple[bytes, ...] = ()  # how its files begin
    extensions: tuple[str, ...] = ()  # these tell a format that has no signature; without its signature, damage
    extra: str | None = None  # that installs its library


READERS = {
    "text": Reader("text", "text.read_text"),
    "hdf5": Reader("HDF5", "hdf5.read_hdf5", (b"\x89HDF",), (".h5", ".hdf5", ".h5ad")),
    "npy": Reader("NumPy", "npy.read_npy", (b"\x93NUMPY",), (".npy",)),
    "npz": Reader("NumPy", "npy.read_npz", (b"PK\x03\x04",), (".npz", ".xlsx", ".ods")),
    "mat": Reader("MATLAB", "matlab.read_matlab", (b"MATLAB ",), (".mat",)),
    "mtx": Reader("Matrix Market", "market.read_market", (b"%%MatrixMarket", b"%MatrixMarket")),
    "parquet": Reader("Parquet", "parquet.read_parquet", (b"PAR1",), (".parquet",), "parquet"),
    "excel": Reader("Excel", "excel.read_excel", (b"\xd0\xcf\x11\xe0",), extra="excel"),
}
FOREIGN = {  # known formats that are not read
    "a Python pickle, which is never loaded; save it as CSV or HDF5": tuple(bytes([128, n]) for n in range(2, 6)),
    "an Arrow file; save it as Parquet or CSV": (b"ARROW1",),
    "one of R's own files; save it with write.csv": (b"RDX", b"X\n\0\0"),
}


def format_of(source: Source) -> str:
    """The key of the file's reader."""
    if source.path.is_dir():
        raise InputError(f"{source.name} is a folder; name a file in it")
    if h5py.is_hdf5(source.path):
        return "hdf5"
    start, extension = first_bytes(source.path, 2**12), Path(source.name.removesuffix(".gz")).suffix.lower()
    if start.startswith(b"PK\x03\x04") and any(mark in start for mark in (b"[Content_Types]", b"xl/", b"opendocument")):
        return "excel"
    for key, reader in READERS.items():
        if start.startswith(reader.signatures) or (extension in reader.extensions and not reader.signatures):
            return key
    if what := next((what for what, signatures in FOREIGN.items() if start.startswith(signatures)), None):
        raise InputError(f"{source.name} is {what}")
    if any(extension in reader.extensions for reader in READERS.values()):
        raise damaged(source.name, f"it does not begin as a {extension} file does")
    return "text"


@contextmanager
def open_contents(request: Request) -> Iterator[Contents]:
    """The tables in a file. A file that is one table has it under the empty selector."""
    name, reader = request.source.name, READERS[format_of(request.source)]
    module, function = reader.function.split(".")
    with ExitStack() as stack:
        with reading(name), needing(reader.extra, f"reading {name}, which is {reader.title},"):
            found = getattr(import_module(f"{__package__}.{module}"), function)(request, stack)
        yield Contents({"": lambda: found}) if isinstance(found, Table) else found
