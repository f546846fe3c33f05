"""HDF5's dense and sparse arrays, with a check that their data are there."""

import math
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from tightframe_cli.io.hdf5 import text_attribute
from tightframe_cli.io.items import PICKLED, Cells, Item, Matrix, Unreadable, array_item, from_r
from tightframe_cli.io.readers.matlab73 import matlab_dataset
from tightframe_cli.io.stores import Compressed

BEST_COMPRESSION = 2000


def dataset_item(dataset: h5py.Dataset) -> Item:
    if dataset.shape is None:
        return Unreadable("is empty")
    if problem := _absent_data(dataset):
        return Unreadable(problem, missed=True)
    if matlab_class := text_attribute(dataset, "MATLAB_class"):
        return matlab_dataset(dataset, matlab_class)
    if dataset.dtype.kind == "O" and not h5py.check_string_dtype(dataset.dtype):
        pickled = text_attribute(dataset, "PSEUDOATOM") == "object"
        return Unreadable(PICKLED if pickled else "holds neither numbers nor text")
    unmarked = "encoding-type" not in dataset.attrs
    return array_item(dataset, convert=_converter(dataset), unmarked=unmarked)


def _converter(dataset: h5py.Dataset) -> Callable[[NDArray[Any]], Cells]:
    """Honours the attributes with which netCDF marks missing values and packs numbers."""
    dtype = dataset.dtype
    fills = [dataset.attrs[key] for key in ("_FillValue", "missing_value") if key in dataset.attrs]
    scale, offset = dataset.attrs.get("scale_factor"), dataset.attrs.get("add_offset")
    if dtype.kind not in "iuf" or (not fills and scale is None and offset is None):
        return partial(from_r, dtype)

    def unpack(stored: NDArray[Any]) -> Cells:
        numbers = stored.astype(np.float64) * (1 if scale is None else scale) + (0 if offset is None else offset)
        return np.where(np.isin(stored, np.hstack([[], *fills]).astype(dtype)), np.nan, numbers)

    return unpack


def _absent_data(dataset: h5py.Dataset) -> str | None:
    """HDF5 reads as zeros what is declared but not there."""
    if dataset.is_virtual:
        for part in dataset.virtual_sources():
            own = Path(dataset.file.filename)
            places = [own] if part.file_name == "." else [own.parent / part.file_name, Path(part.file_name)]
            if not any(_holds(place, part.dset_name) for place in places):
                return f"takes its data from {part.file_name}::{part.dset_name}, which is missing"
        return None
    if dataset.external:
        there = sum(
            min(size, os.path.getsize(name) - at) for name, at, size in dataset.external if os.path.isfile(name)
        )
        return (
            None if there >= dataset.nbytes else f"keeps its data in {dataset.external[0][0]}, which is missing or cut"
        )
    settings = dataset.id.get_create_plist()
    for code, _, _, name in map(settings.get_filter, range(settings.get_nfilters())):
        if not h5py.h5z.filter_avail(code):
            return f"is compressed with {name.decode(errors='replace') or code}; save it with gzip or no compression"
    declared, stored = math.prod(dataset.shape) * dataset.dtype.itemsize, dataset.id.get_storage_size()
    if declared > max(2**28, BEST_COMPRESSION * stored):
        return f"declares {declared / 2**30:,.1f} GiB, more than its {stored:,} bytes can hold in memory or on disk"
    return None


def _holds(path: Path, name: str) -> bool:
    if not h5py.is_hdf5(path):
        return False
    with h5py.File(path, "r", locking=False) as file:
        return name in file


def compressed_item(group: h5py.Group) -> Item:
    """CSR or CSC as AnnData, h5sparse or 10x Genomics store it."""
    shape = group["shape"] if "shape" in group else group.attrs.get("shape", group.attrs.get("h5sparse_shape"))
    lines = len(group["indptr"]) - 1
    rows, columns = (lines, lines) if shape is None else map(int, shape[:2])
    kind = text_attribute(group, "encoding-type") or text_attribute(group, "h5sparse_format")
    by_rows = kind.startswith("csr") if kind else rows == lines
    return compressed_parts(group["data"], group["indices"], group["indptr"], (rows, columns), by_rows)


def compressed_parts(data: Any, indices: Any, indptr: Any, shape: tuple[int, int], by_rows: bool) -> Item:
    for part in (data, indices, indptr):
        if len(part.shape) != 1:
            return Unreadable("is not a sound sparse matrix", missed=True)
        if isinstance(part, h5py.Dataset) and (problem := _absent_data(part)):
            return Unreadable(problem, missed=True)
    if data.dtype.kind not in "biuf" or min(shape) < 1:
        return Unreadable("is empty, or does not hold real numbers")
    return Matrix(Compressed(data, indices, indptr, shape, by_rows))
