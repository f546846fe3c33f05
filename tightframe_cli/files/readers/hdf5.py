"""HDF5 as h5py, R, MATLAB 7.3, netCDF-4, pandas and AnnData write it."""

import math
import os
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from tightframe_cli.files.classes import as_texts, decode
from tightframe_cli.files.hdf5 import read_array
from tightframe_cli.files.items import (
    PICKLED,
    Cells,
    Column,
    Group,
    Item,
    Matrix,
    Table,
    Unreadable,
    array_item,
    from_r,
    matlab_item,
)
from tightframe_cli.files.stores import Compressed, Dense
from tightframe_cli.resources import require_memory

BEST_COMPRESSION = 2000
MATLAB_NUMBERS = ("double", "single", "logical", "int", "uint")


def open_hdf5(file: h5py.File) -> Item:
    root = _item(file)
    return _anndata(root) if isinstance(root, Group) and is_anndata(file) else root


def is_anndata(file: h5py.File) -> bool:
    return text_attribute(file, "encoding-type") == "anndata" or all(
        key in file and text_attribute(file[key], "encoding-type") == "dataframe" for key in ("obs", "var")
    )


def text_attribute(node: h5py.HLObject, name: str) -> str:
    value = node.attrs.get(name, "")
    return value.decode(errors="replace") if isinstance(value, bytes) else value if isinstance(value, str) else ""


def _member(group: h5py.Group, name: str) -> Item:
    link = group.get(name, getlink=True)
    if not isinstance(link, h5py.HardLink) and group.get(name) is None:
        return Unreadable(f"is a link to {getattr(link, 'filename', link.path)}, which is missing", missed=True)
    return _item(group[name])


def _item(node: h5py.HLObject) -> Item:
    if isinstance(node, h5py.Dataset):
        return _dataset(node)
    if not isinstance(node, h5py.Group):
        return Unreadable("is a data type")
    encoding = text_attribute(node, "encoding-type") or text_attribute(node, "pandas_type")
    if encoding in _ENCODINGS:
        return _ENCODINGS[encoding](node)
    if "MATLAB_sparse" in node.attrs:
        shape = (int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1)
        return _sparse(node.get("data", np.empty(0)), node.get("ir", np.empty(0)), node["jc"], shape, by_rows=False)
    if all(part in node for part in ("data", "indices", "indptr")):
        return _compressed(node)
    return Group({name: cache(partial(_member, node, name)) for name in node if not name.startswith("#")})


def _dataset(dataset: h5py.Dataset) -> Item:
    if dataset.shape is None:
        return Unreadable("is empty")
    if problem := _absent_data(dataset):
        return Unreadable(problem, missed=True)
    if matlab_class := text_attribute(dataset, "MATLAB_class"):
        return _matlab(dataset, matlab_class)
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


def _compressed(group: h5py.Group) -> Item:
    """CSR or CSC as AnnData, h5sparse or 10x Genomics store it."""
    shape = group["shape"] if "shape" in group else group.attrs.get("shape", group.attrs.get("h5sparse_shape"))
    lines = len(group["indptr"]) - 1
    rows, columns = (lines, lines) if shape is None else map(int, shape[:2])
    kind = text_attribute(group, "encoding-type") or text_attribute(group, "h5sparse_format")
    by_rows = kind.startswith("csr") if kind else rows == lines
    return _sparse(group["data"], group["indices"], group["indptr"], (rows, columns), by_rows)


def _sparse(data: Any, indices: Any, indptr: Any, shape: tuple[int, int], by_rows: bool) -> Item:
    for part in (data, indices, indptr):
        if len(part.shape) != 1:
            return Unreadable("is not a sound sparse matrix", missed=True)
        if isinstance(part, h5py.Dataset) and (problem := _absent_data(part)):
            return Unreadable(problem, missed=True)
    if data.dtype.kind not in "biuf" or min(shape) < 1:
        return Unreadable("is empty, or does not hold real numbers")
    return Matrix(Compressed(data, indices, indptr, shape, by_rows))


def _matlab(dataset: h5py.Dataset, matlab_class: str) -> Item:
    if "MATLAB_empty" in dataset.attrs:
        return Unreadable("is empty")
    if matlab_class.startswith(MATLAB_NUMBERS):
        return matlab_item(dataset, transposed=True)
    if matlab_class == "char":
        return matlab_item(np.array(_matlab_strings(dataset), dtype=object)[:, None])
    if matlab_class == "cell":
        require_memory(1000 * dataset.size, "a cell array", "save it as numbers")
        cells = [dataset.file[reference] for reference in dataset[...].ravel()]
        if all(text_attribute(cell, "MATLAB_class") == "char" or "MATLAB_empty" in cell.attrs for cell in cells):
            texts = np.array(["".join(_matlab_strings(cell)) for cell in cells], dtype=object)
            return matlab_item(texts.reshape(dataset.shape), transposed=True)
    return Unreadable(f"is a MATLAB {matlab_class}; save it as a numeric matrix or a cell array of text")


def _matlab_strings(dataset: h5py.Dataset) -> list[str]:
    if "MATLAB_empty" in dataset.attrs:
        return []
    return [row.astype("<u2").tobytes().decode("utf-16-le", "replace").strip() for row in read_array(dataset).T]


def _column(group: h5py.Group, key: str, name: str, length: int) -> Column:
    item = _member(group, key)
    if isinstance(item, Matrix) and item.flat and item.store.shape[0] == length:
        return item.column(name)
    return Column.unreadable(name, length, item.problem if isinstance(item, Unreadable) else "is not a plain column")


def _categorical(group: h5py.Group) -> Item:
    def convert(codes: NDArray[Any]) -> Cells:
        return decode(codes, read_array(group["categories"]))

    return array_item(group["codes"], convert=convert)


def _nullable(group: h5py.Group) -> Item:
    def convert(stored: NDArray[Any]) -> Cells:
        cells = from_r(stored.dtype, stored)
        return np.where(read_array(group["mask"]).reshape(cells.shape), "" if cells.dtype == object else np.nan, cells)

    return array_item(group["values"], convert=convert)


def anndata_frame(group: h5py.Group) -> Table:
    key = text_attribute(group, "_index")
    length = len(group[key] if isinstance(group[key], h5py.Dataset) else group[key][next(iter(group[key]))])
    index = _column(group, key, "" if key == "_index" else key, length)
    return Table([_column(group, name, name, length) for name in map(str, group.attrs["column-order"])], index)


def _anndata(root: Group) -> Group:
    """The parts that have a row for each observation, each with the names of its rows and columns."""
    obs, var = (root.members[key]() for key in ("obs", "var"))
    if not (isinstance(obs, Table) and isinstance(var, Table) and var.index):
        return root

    def annotated(member: Callable[[], Item], genes: Column | None) -> Item:
        item = member()
        if isinstance(item, Group):
            if isinstance(own := item.members.get("var", lambda: None)(), Table):  # `raw` has genes of its own
                return Group({"X": partial(annotated, item.members["X"], own.index)})
            return Group({name: partial(annotated, inner, genes) for name, inner in item.members.items()})
        if not isinstance(item, Matrix):
            return item
        names = (lambda: as_texts(genes.read())) if genes and genes.length == item.store.shape[1] else None
        return replace(item, annotations=obs, names=names, unmarked=False)

    parts = {"X": var.index, "layers": var.index, "raw": None, "obs": None, "obsm": None, "obsp": None}
    members = {key: partial(annotated, root.members[key], genes) for key, genes in parts.items() if key in root.members}
    return Group(members, {"values": ["X"], "truth": ["X"], "estimate": ["layers/denoised", "obsm/denoised"]})


def _pandas_index(group: h5py.Group, key: str) -> Column:
    name = text_attribute(group[key], "name")
    return _column(group, key, "" if name == "N." else name, len(group[key]))  # `N.` is None, pickled


def _pandas_frame(group: h5py.Group) -> Item:
    if "axis0" not in group or "axis1" not in group or "block0_items" not in group:
        return Unreadable("has a MultiIndex; save it after reset_index()", missed=True)
    index = _pandas_index(group, "axis1")
    columns: dict[str, Column] = {}
    for block in range(int(group.attrs["nblocks"])):
        names, values = as_texts(read_array(group[f"block{block}_items"])), group[f"block{block}_values"]
        item = _dataset(values)
        if isinstance(item, Matrix) and "value_type" not in values.attrs and values.shape == (index.length, len(names)):
            found = replace(item, store=Dense(values), names=partial(np.asarray, names)).table().columns
        else:
            problem = item.problem if isinstance(item, Unreadable) else "holds neither numbers nor text"
            found = [Column.unreadable(name, index.length, problem) for name in names]
        columns |= {column.name: column for column in found}
    return Table([columns[name] for name in as_texts(read_array(group["axis0"]))], index)


def _pandas_series(group: h5py.Group) -> Item:
    index, name = _pandas_index(group, "index"), text_attribute(group, "name")
    return Table([_column(group, "values", name, index.length)], index, named=name not in ("", "N."))


def _pandas_table(group: h5py.Group) -> Item:
    problem = 'keeps its column names in Python pickles, which are never loaded; save it with format="fixed", or as CSV'
    return Unreadable(problem, missed=True)


_ENCODINGS: dict[str, Callable[[h5py.Group], Item]] = {
    "categorical": _categorical,
    "nullable-integer": _nullable,
    "nullable-boolean": _nullable,
    "nullable-string-array": _nullable,
    "dataframe": anndata_frame,
    "frame": _pandas_frame,
    "series": _pandas_series,
    "frame_table": _pandas_table,
    "series_table": _pandas_table,
}
