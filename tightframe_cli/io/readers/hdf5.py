"""HDF5 as h5py, R, MATLAB 7.3, netCDF-4, pandas and AnnData write it: tells which of them each node follows."""

from functools import cache, partial

import h5py
import numpy as np

from tightframe_cli.io.hdf5 import text_attribute
from tightframe_cli.io.items import Column, Group, Item, Matrix, Table, Unreadable
from tightframe_cli.io.readers import anndata, pandas_hdf5
from tightframe_cli.io.readers.datasets import compressed_item, compressed_parts, dataset_item


def open_hdf5(file: h5py.File) -> Item:
    root = _item(file)
    return anndata.observations(root) if isinstance(root, Group) and anndata.is_anndata(file) else root


def anndata_frame(group: h5py.Group) -> Table:
    return anndata.frame(group, partial(_column, group))


def _member(group: h5py.Group, name: str) -> Item:
    link = group.get(name, getlink=True)
    if not isinstance(link, h5py.HardLink) and group.get(name) is None:
        return Unreadable(f"is a link to {getattr(link, 'filename', link.path)}, which is missing", missed=True)
    return _item(group[name])


def _item(node: h5py.HLObject) -> Item:
    if isinstance(node, h5py.Dataset):
        return dataset_item(node)
    if not isinstance(node, h5py.Group):
        return Unreadable("is a data type")
    match text_attribute(node, "encoding-type") or text_attribute(node, "pandas_type"):
        case "categorical":
            return anndata.categorical(node)
        case "nullable-integer" | "nullable-boolean" | "nullable-string-array":
            return anndata.nullable(node)
        case "dataframe":
            return anndata_frame(node)
        case "frame":
            return pandas_hdf5.frame(node, partial(_column, node))
        case "series":
            return pandas_hdf5.series(node, partial(_column, node))
        case "frame_table" | "series_table":
            return Unreadable(pandas_hdf5.AS_TABLE, missed=True)
    if "MATLAB_sparse" in node.attrs:
        shape = (int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1)
        return compressed_parts(
            node.get("data", np.empty(0)), node.get("ir", np.empty(0)), node["jc"], shape, by_rows=False
        )
    if all(part in node for part in ("data", "indices", "indptr")):
        return compressed_item(node)
    return Group({name: cache(partial(_member, node, name)) for name in node if not name.startswith("#")})


def _column(group: h5py.Group, key: str, name: str, length: int) -> Column:
    item = _member(group, key)
    if isinstance(item, Matrix) and item.flat and item.store.shape[0] == length:
        return item.column(name)
    return Column.unreadable(name, length, item.problem if isinstance(item, Unreadable) else "is not a plain column")
