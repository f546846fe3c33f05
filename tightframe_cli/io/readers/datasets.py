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
from tightframe_cli.io.stores import Compressed
from tightframe_cli.io.table import PICKLED, Cells, Table, Unreadable, array_table, from_r

BEST_COMPRESSION = 2000


def dataset_table(dataset: h5py.Dataset) -> Table:
    if dataset.shape is None:
        raise Unreadable("is empty")
    _require_data(dataset)
    if dataset.dtype.kind == "O" and not h5py.check_string_dtype(dataset.dtype):
        pickled = text_attribute(dataset, "PSEUDOATOM") == "object"
        raise Unreadable(PICKLED if pickled else "holds neither numbers nor text")
    return array_table(dataset, convert=_converter(dataset), unmarked="encoding-type" not in dataset.attrs)


def compressed_matrix(group: h5py.Group) -> Compressed:
    """CSR or CSC as AnnData, h5sparse, 10x Genomics or MATLAB store it."""
    if "MATLAB_sparse" in group.attrs:
        data, indices, indptr = group.get("data", np.empty(0)), group.get("ir", np.empty(0)), group["jc"]
        shape, kind = (group.attrs["MATLAB_sparse"], len(indptr) - 1), "csc"
    else:
        data, indices, indptr = group["data"], group["indices"], group["indptr"]
        shape = group["shape"] if "shape" in group else group.attrs.get("shape", group.attrs.get("h5sparse_shape"))
        kind = text_attribute(group, "encoding-type") or text_attribute(group, "h5sparse_format")
    rows, columns = (len(indptr) - 1,) * 2 if shape is None else map(int, shape[:2])
    if data.dtype.kind not in "biuf" or min(rows, columns) < 1 or {data.ndim, indices.ndim, indptr.ndim} != {1}:
        raise Unreadable("is empty, or is not a sparse matrix of real numbers", missed=True)
    for part in (data, indices, indptr):
        if isinstance(part, h5py.Dataset):
            _require_data(part)
    return Compressed(data, indices, indptr, (rows, columns), kind[:3] == "csr" if kind else rows == len(indptr) - 1)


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


def _require_data(dataset: h5py.Dataset) -> None:
    """HDF5 reads as zeros what is declared but not there."""
    own = Path(dataset.file.filename)
    for part in dataset.virtual_sources() if dataset.is_virtual else ():
        places = [own] if part.file_name == "." else [own.parent / part.file_name, Path(part.file_name)]
        if not any(_holds(place, part.dset_name) for place in places):
            raise Unreadable(f"takes its data from {part.file_name}::{part.dset_name}, which is missing", True)
    files = dataset.external or ()
    stored = sum(min(size, os.path.getsize(name) - at) for name, at, size in files if os.path.isfile(name))
    if files and stored < dataset.nbytes:
        raise Unreadable(f"keeps its data in {files[0][0]}, which is missing or cut", True)
    settings = dataset.id.get_create_plist()
    for code, _, _, name in map(settings.get_filter, range(settings.get_nfilters())):
        if not h5py.h5z.filter_avail(code):
            raise Unreadable(f"is compressed with {name.decode() or code}; save it with gzip or uncompressed", True)
    declared, stored = math.prod(dataset.shape) * dataset.dtype.itemsize, stored or dataset.id.get_storage_size()
    if declared > max(2**28, BEST_COMPRESSION * stored) and not dataset.is_virtual:
        raise Unreadable(f"declares {declared / 2**30:,.1f} GiB, more than its {stored:,} bytes can hold", True)


def _holds(path: Path, name: str) -> bool:
    if not h5py.is_hdf5(path):
        return False
    with h5py.File(path, "r", locking=False) as file:
        return name in file
