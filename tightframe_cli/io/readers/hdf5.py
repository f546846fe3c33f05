"""HDF5 as h5py, R, MATLAB 7.3 and pandas write it. pandas' pickles are never loaded."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial

import h5py
import numpy as np

from tightframe_cli.execution.resources import require_memory
from tightframe_cli.io.classes import as_texts
from tightframe_cli.io.hdf5 import open_to_read, read_array, read_places, text_attribute
from tightframe_cli.io.readers.datasets import compressed_matrix, dataset_table
from tightframe_cli.io.readers.matlab import OBJECT, matlab_table
from tightframe_cli.io.table import Column, Contents, Request, Table, Unreadable

MAX_DEPTH = 6  # links can make a cycle
AS_TABLE = 'keeps its column names in Python pickles, which are never loaded; save it with format="fixed", or as CSV'


def read_hdf5(request: Request, stack: ExitStack) -> Contents:
    file = stack.enter_context(open_to_read(request.source))
    return Contents({"": partial(_table, file, ".")} if _is_table(file) else dict(_parts(file, "")))


def _parts(group: h5py.Group, folder: str) -> Iterator[tuple[str, Callable[[], Table]]]:
    for name in (name for name in group if not name.startswith("#")):
        if not isinstance(node := group.get(name), h5py.Group) or _is_table(node):
            yield folder + name, cache(partial(_table, group, name))
        elif folder.count("/") < MAX_DEPTH:
            yield from _parts(node, f"{folder}{name}/")


def _is_table(group: h5py.Group) -> bool:
    return bool({"pandas_type", "MATLAB_sparse"} & set(group.attrs)) or {"data", "indices", "indptr"} <= set(group)


def _table(group: h5py.Group, name: str) -> Table:
    if (node := group.get(name)) is None and not isinstance(link := group.get(name, getlink=True), h5py.HardLink):
        raise Unreadable(f"is a link to {getattr(link, 'filename', link.path)}, which is missing", missed=True)
    if isinstance(node := group[name], h5py.Group):
        if kind := text_attribute(node, "pandas_type"):
            return _of_pandas(node, kind)
        return Table((matrix := compressed_matrix(node)).shape[0], matrix=matrix)
    if not isinstance(node, h5py.Dataset):
        raise Unreadable("is a data type")
    if kind := text_attribute(node, "MATLAB_class"):
        return _of_matlab(node, kind)
    places = partial(read_places, node) if "meaning" in node.attrs and "format-version" in node.file.attrs else None
    return replace(dataset_table(node), geometry=places)


def _of_pandas(group: h5py.Group, kind: str) -> Table:
    """What `to_hdf` writes in its fixed format."""
    if kind not in ("frame", "series") or (key := "axis1" if kind == "frame" else "index") not in group:
        raise Unreadable(AS_TABLE if kind.endswith("table") else "has a MultiIndex; save it after reset_index()", True)

    def title(node: h5py.HLObject) -> str:
        return "" if (name := text_attribute(node, "name")) == "N." else name  # `N.` is None, pickled

    def columns(values: h5py.Dataset, names: list[str]) -> list[Column]:
        try:
            if dataset_table(values) and "value_type" in values.attrs:
                raise Unreadable("holds neither numbers nor text")
            return [
                replace(column, name=name) for column, name in zip(dataset_table(values).split(), names, strict=True)
            ]
        except Unreadable as problem:
            return [Column(name, partial(np.full, length, np.nan), problem=str(problem)) for name in names]

    length, labels = len(group[key]), text_attribute(group[key], "kind")
    [index] = columns(group[key], [title(group[key])])
    if labels.startswith("datetime64"):
        index = Column.of(
            index.name, read_array(group[key]).view(labels if "[" in labels else "M8[ns]").astype("M8[s]").astype(str)
        )
    if kind == "series":
        return Table(length, columns(group["values"], [title(group)]), index, named=bool(title(group)))
    blocks = [(group[f"block{n}_values"], read_array(group[f"block{n}_items"])) for n in range(group.attrs["nblocks"])]
    found = {column.name: column for values, names in blocks for column in columns(values, list(as_texts(names)))}
    return Table(length, [found[name] for name in as_texts(read_array(group["axis0"]))], index)


def _of_matlab(dataset: h5py.Dataset, kind: str) -> Table:
    """Version 7.3 stores arrays transposed, and text as 16-bit numbers."""

    def strings(node: h5py.Dataset) -> list[str]:
        rows = np.empty((0, 0)) if "MATLAB_empty" in node.attrs else read_array(node).T
        return [row.astype("<u2").tobytes().decode("utf-16-le", "replace").strip() for row in rows]

    if "MATLAB_empty" in dataset.attrs:
        raise Unreadable("is empty")
    if kind.startswith(("double", "single", "logical", "int", "uint")) and dataset_table(dataset):
        return matlab_table(dataset, transposed=True)
    if kind == "char":
        return matlab_table(np.array(strings(dataset), dtype=object)[:, None])
    if kind == "cell":
        require_memory(1000 * dataset.size, "a cell array", "save it as numbers")
        cells = [dataset.file[reference] for reference in dataset[...].ravel()]
        if all(text_attribute(cell, "MATLAB_class") == "char" or "MATLAB_empty" in cell.attrs for cell in cells):
            return matlab_table(np.array(["".join(strings(c)) for c in cells], object).reshape(dataset.shape), True)
    raise Unreadable(OBJECT)
