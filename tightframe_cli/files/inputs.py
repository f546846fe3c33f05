"""Users' files as geometry, columns and trees."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import h5py
import numpy as np
from scipy.sparse import coo_array

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.errors import InputError
from tightframe_cli.files import hdf5
from tightframe_cli.files.classes import classes_of, encode
from tightframe_cli.files.model import Columns, Geometry, Rows, Source
from tightframe_cli.options import InputOptions

Role = Literal["values", "labels", "truth", "estimate"]


def read_geometry(source: Source, options: InputOptions, values: Source | None = None) -> Geometry:
    with h5py.File(source.path, "r", locking=False) as file:
        node = file[source.selector or next((key for key in ("points", "adjacency") if key in file), next(iter(file)))]
        if isinstance(node, h5py.Group) or node.name == "/adjacency":
            adjacency = coo_array(hdf5.read_sparse(node) if isinstance(node, h5py.Group) else node[...], dtype=float)
            return Geometry(Rows(adjacency.shape[0]), adjacency=adjacency)
        return Geometry(Rows(len(node)), node[...].astype(float).reshape(len(node), -1))


@contextmanager
def open_columns(
    source: Source, role: Role, options: InputOptions, rows: Rows | None, as_labels: bool = False
) -> Iterator[Columns]:
    with h5py.File(source.path, "r", locking=False) as file:
        data = hdf5.read_array(file[source.selector or next(key for key in (role, "estimate", *file) if key in file)])
    table = (data if data.dtype == object else data.astype(float)).reshape(len(data), -1)
    classes = classes_of(table) if as_labels or role == "labels" else None
    table = table if classes is None else encode(table, classes)
    yield Columns(Rows(len(data)), table.shape[1], lambda part: table[:, part], None, data.ndim == 1, classes)


def match_rows(rows: Rows, columns: Columns) -> tuple[Columns, Indices]:
    if rows.count != columns.rows.count:
        raise InputError(f"{columns.origin} have {columns.rows.count} rows, and the geometry has {rows.count}")
    return columns, np.arange(rows.count)


def read_tree(source: Source, rows: Rows, options: InputOptions) -> Indices | Floats:
    with h5py.File(source.path, "r", locking=False) as file:
        return hdf5.read_array(file[source.selector or next(iter(file))])


def describe(source: Source, options: InputOptions) -> list[tuple[str, str]]:
    with h5py.File(source.path, "r", locking=False) as file:
        return [(f"{source.name}::{key}", str(getattr(node, "shape", "group"))) for key, node in file.items()]
