"""AnnData. Files from 0.7 on are streamed with h5py; anndata itself converts older ones and Zarr stores."""

import tempfile
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from tightframe_cli.arrays import Texts
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.io.classes import as_texts, decode
from tightframe_cli.io.damage import needing, reading
from tightframe_cli.io.hdf5 import open_to_read, read_array, text_attribute
from tightframe_cli.io.model import Source
from tightframe_cli.io.readers.datasets import compressed_matrix, dataset_table
from tightframe_cli.io.readers.single_cell import cell_contents
from tightframe_cli.io.stores import REMEDY
from tightframe_cli.io.table import Cells, Column, Contents, Request, Table, Unreadable


def read_anndata(request: Request, stack: ExitStack) -> Contents:
    source, memo = request.source, request.source.memo
    if source.path.is_dir() or isinstance((file := stack.enter_context(open_to_read(source)))["obs"], h5py.Dataset):
        if "converted" not in memo:  # which stays open, and so readable, when its folder is gone
            with tempfile.TemporaryDirectory(prefix="tightframe-", ignore_cleanup_errors=True) as folder:
                convert(source, path := Path(folder) / "cells.h5ad")
                memo["converted"] = open_to_read(replace(source, path=path))
        file = memo["converted"]
    obs = frame(file["obs"], memo)
    genes = dict.fromkeys(["X", *(f"layers/{key}" for key in file.get("layers", ()))], "var") | {"raw/X": "raw/var"}
    genes |= {f"obsm/{key}": "uns/tightframe/obsm/names" for key in file.get("obsm", ()) if key.startswith("denoised")}
    keys = [*genes, *(f"{group}/{key}" for group in ("obsm", "obsp") for key in file.get(group, ()))]
    parts: dict[str, Callable[[], Table]] = {"obs": lambda: obs}
    parts |= {key: cache(partial(_part, file, key, obs, genes.get(key))) for key in keys if key in file}

    titles = [column.name for column in obs.columns]
    denoised: list[str] = [key for key in ("layers/denoised", "obsm/denoised") if key in parts]
    denoised += ["obs/*_denoised"] * any(title.endswith("_denoised") for title in titles)
    classified = [title.removesuffix("_labelled") + "_predicted" for title in titles if title.endswith("_labelled")]
    listed = ",".join(f'"{title}"' for title in classified if title in titles)
    results = {"estimate": denoised + [f"obs/{listed}"] * bool(listed), "classes": [f"obs/{listed}"] * bool(listed)}
    return cell_contents(parts, **{purpose: selectors[0] for purpose, selectors in results.items() if selectors})


def convert(source: Source, path: Path) -> None:
    """Write any layout that anndata reads as a current file."""
    task = f"{source.name} is AnnData as Zarr or in an old layout, so this"
    with reading(source.name), needing("anndata", task), warnings.catch_warnings(action="ignore"):
        import anndata
        import zarr

        sizes: list[int] = []
        if source.path.is_dir():
            sizes += [getattr(node, "size", 0) for _, node in zarr.open_group(source.path, mode="r").members(None)]
        else:
            with open_to_read(source) as file:
                file.visititems(lambda _, node: sizes.append(getattr(node, "size", 0) or 0))
        require_memory(12 * sum(sizes), f"converting {source.name}", REMEDY)
        if source.path.is_dir():
            cells = anndata.read_zarr(source.path)
        else:
            with source.path.open("rb") as stream:  # which h5py does not lock
                cells = anndata.read_h5ad(stream)
        with anndata.settings.override(allow_write_nullable_strings=True):
            cells.write_h5ad(path)


def frame(group: h5py.Group, memo: dict[Any, Any]) -> Table:
    """The rows' names are read once for all the inputs that share `memo`."""
    node = group[key := text_attribute(group, "_index")]

    def names() -> Texts:
        return np.asarray(memo[node.name] if node.name in memo else memo.setdefault(node.name, index_of(group)))

    columns = [Column(name, cache(partial(_cells, group[name]))) for name in map(str, group.attrs["column-order"])]
    length = len(node if isinstance(node, h5py.Dataset) else node.get("codes") or node["values"])
    return Table(length, columns, Column("" if key == "_index" else key, names))


def index_of(node: h5py.HLObject) -> Texts:
    """The names of a data frame's rows, or a vector of names."""
    return as_texts(_cells(node[text_attribute(node, "_index")] if "_index" in node.attrs else node))


def _cells(node: h5py.HLObject) -> Cells:
    if isinstance(node, h5py.Dataset):
        categories = node.attrs.get("categories")  # as in 0.7
        return read_array(node) if categories is None else decode(read_array(node), read_array(node.file[categories]))
    if "codes" in node:
        return decode(read_array(node["codes"]), _cells(node["categories"]))
    cells = read_array(node["values"])
    missing = read_array(node["mask"])
    return np.where(missing, "" if cells.dtype == object else np.nan, cells) if missing.any() else cells


def _part(file: h5py.File, key: str, obs: Table, genes: str | None) -> Table:
    """A matrix or a data frame with a row for each observation."""
    encoding = text_attribute(node := file[key], "encoding-type")
    if encoding == "dataframe":
        return replace(frame(node, {}), index=obs.index)
    if isinstance(node, h5py.Dataset):
        table = dataset_table(node)
    elif "indptr" in node:
        table = Table((matrix := compressed_matrix(node)).shape[0], matrix=matrix)
    else:
        raise Unreadable(f"is encoded as {encoding or 'a group'}, which is no matrix; save it as an array")
    if table.length != obs.length or table.matrix is None:
        raise Unreadable(f"is not a matrix with a row for each of the {obs.length:,} observations", missed=True)
    names = index_of(file[genes]) if genes and genes in file else None
    names = names if names is not None and len(names) == table.matrix.shape[1] else None
    return replace(table, columns=obs.columns, index=obs.index, names=names, unmarked=False)
