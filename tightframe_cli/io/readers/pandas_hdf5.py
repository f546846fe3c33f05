"""What pandas' `to_hdf` writes, read without pandas and without loading its pickles."""

from dataclasses import replace
from functools import partial

import h5py
import numpy as np

from tightframe_cli.io.classes import as_texts
from tightframe_cli.io.hdf5 import read_array, text_attribute
from tightframe_cli.io.items import Column, ColumnReader, Item, Matrix, Table, Unreadable
from tightframe_cli.io.readers.datasets import dataset_item
from tightframe_cli.io.stores import Dense

AS_TABLE = 'keeps its column names in Python pickles, which are never loaded; save it with format="fixed", or as CSV'


def frame(group: h5py.Group, column: ColumnReader) -> Item:
    if "axis0" not in group or "axis1" not in group or "block0_items" not in group:
        return Unreadable("has a MultiIndex; save it after reset_index()", missed=True)
    index = _index(group, column, "axis1")
    columns: dict[str, Column] = {}
    for block in range(int(group.attrs["nblocks"])):
        names, values = as_texts(read_array(group[f"block{block}_items"])), group[f"block{block}_values"]
        item = dataset_item(values)
        if isinstance(item, Matrix) and "value_type" not in values.attrs and values.shape == (index.length, len(names)):
            found = replace(item, store=Dense(values), names=partial(np.asarray, names)).table().columns
        else:
            problem = item.problem if isinstance(item, Unreadable) else "holds neither numbers nor text"
            found = [Column.unreadable(name, index.length, problem) for name in names]
        columns |= {one.name: one for one in found}
    return Table([columns[name] for name in as_texts(read_array(group["axis0"]))], index)


def series(group: h5py.Group, column: ColumnReader) -> Item:
    index, name = _index(group, column, "index"), text_attribute(group, "name")
    return Table([column("values", name, index.length)], index, named=name not in ("", "N."))


def _index(group: h5py.Group, column: ColumnReader, key: str) -> Column:
    name = text_attribute(group[key], "name")
    return column(key, "" if name == "N." else name, len(group[key]))  # `N.` is None, pickled
