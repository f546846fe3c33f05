"""AnnData's encodings in HDF5, and which of its parts belong to the observations."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from tightframe_cli.io.classes import as_texts, decode
from tightframe_cli.io.hdf5 import read_array, text_attribute
from tightframe_cli.io.items import (
    Cells,
    Column,
    ColumnReader,
    Group,
    Item,
    Matrix,
    Purpose,
    Table,
    array_item,
    from_r,
)


def is_anndata(file: h5py.File) -> bool:
    return text_attribute(file, "encoding-type") == "anndata" or all(
        key in file and text_attribute(file[key], "encoding-type") == "dataframe" for key in ("obs", "var")
    )


def categorical(group: h5py.Group) -> Item:
    def convert(codes: NDArray[Any]) -> Cells:
        return decode(codes, read_array(group["categories"]))

    return array_item(group["codes"], convert=convert)


def nullable(group: h5py.Group) -> Item:
    def convert(stored: NDArray[Any]) -> Cells:
        cells = from_r(stored.dtype, stored)
        return np.where(read_array(group["mask"]).reshape(cells.shape), "" if cells.dtype == object else np.nan, cells)

    return array_item(group["values"], convert=convert)


def frame(group: h5py.Group, column: ColumnReader) -> Table:
    key = text_attribute(group, "_index")
    length = len(group[key] if isinstance(group[key], h5py.Dataset) else group[key][next(iter(group[key]))])
    index = column(key, "" if key == "_index" else key, length)
    return Table([column(name, name, length) for name in map(str, group.attrs["column-order"])], index)


def observations(root: Group) -> Group:
    """The parts that have a row for each observation, each with the names of its rows and columns."""
    obs, var = (root.members[key]() for key in ("obs", "var"))
    if not (isinstance(obs, Table) and isinstance(var, Table) and var.index):
        return root
    noted = _at(root, "uns", "tightframe", "obsm", "names")
    own_names = {"denoised": noted.column("")} if isinstance(noted, Matrix) else {}

    def annotated(member: Callable[[], Item], genes: Column | None) -> Item:
        item = member()
        if isinstance(item, Group):
            if isinstance(own := item.members.get("var", lambda: None)(), Table):  # `raw` has genes of its own
                return Group({"X": partial(annotated, item.members["X"], own.index)})
            inside = {name: genes or own_names.get(name) for name in item.members}
            return Group({name: partial(annotated, item.members[name], inside[name]) for name in inside})
        if not isinstance(item, Matrix):
            return item
        names = (lambda: as_texts(genes.read())) if genes and genes.length == item.store.shape[1] else None
        return replace(item, annotations=obs, names=names, unmarked=False)

    parts = {"X": var.index, "layers": var.index, "raw": None, "obs": None, "obsm": None, "obsp": None}
    members = {key: partial(annotated, root.members[key], genes) for key, genes in parts.items() if key in root.members}
    return Group(members, _defaults(root, obs))


def _defaults(root: Group, obs: Table) -> dict[Purpose, str]:
    """`X` for values, and for a result the places where tightframe writes one."""
    titles = [column.name for column in obs.columns]
    denoised = [f"{key}/denoised" for key in ("layers", "obsm") if _at(root, key, "denoised")]
    denoised += ["obs/*_denoised"] * any(title.endswith("_denoised") for title in titles)
    classified = [title.removesuffix("_labelled") + "_predicted" for title in titles if title.endswith("_labelled")]
    listed = ",".join(f'"{title}"' for title in classified if title in titles)
    predicted, matrix = [f"obs/{listed}"] * bool(listed), ["X"] * ("X" in root.members)
    choices: dict[Purpose, list[str]] = {
        "values": matrix,
        "truth": matrix,
        "estimate": denoised + predicted,
        "classes": predicted,
    }
    return {purpose: selectors[0] for purpose, selectors in choices.items() if selectors}


def _at(item: Item | None, *path: str) -> Item | None:
    for name in path:
        item = item.members[name]() if isinstance(item, Group) and name in item.members else None
    return item
