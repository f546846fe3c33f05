"""A result in a copy of an AnnData file, or in a new one beside the counts of a 10x or loom file, written with h5py."""

import logging
import math
import shutil
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy.sparse import csr_array

from tightframe_cli.errors import InputError
from tightframe_cli.io.classes import is_text, is_whole
from tightframe_cli.io.hdf5 import open_to_read, open_to_write, text_attribute, write_sparse
from tightframe_cli.io.model import Output, ResultBlock, ResultHeader
from tightframe_cli.io.readers.anndata import convert, index_of
from tightframe_cli.io.readers.registry import format_of
from tightframe_cli.io.readers.single_cell import whole
from tightframe_cli.io.table import Cells, Column
from tightframe_cli.io.writers import copies

log = logging.getLogger(__name__)

CHUNK_ROWS = 2048  # at most. As in anndata's own files, chunks have no checksum, which is slow to compute


def write_anndata(output: Output, header: ResultHeader, blocks: Iterable[ResultBlock]) -> None:
    """An estimate of every gene goes to `layers`, one of labels or of `obs` to `obs`, and any other to `obsm`."""
    header = replace(header, shown=("rate", "rate_error", *header.shown))
    with copies.open_original(header, output.template, "anndata", "tenx", "tenx folder", "loom") as original:
        if original is None:
            raise copies.no_original("anndata", header)
        _copy(original, header, output.path)
        is_double = original.table.matrix is None or original.table.matrix.dtype == np.float64
    names, start = np.array(header.column_names(), object), 0
    with open_to_write(output.path, "r+") as file:
        has_genes = np.array_equal(index_of(file["var"]), names)
        is_obs = header.classes is not None or original.part in ("obs", "col_attrs")
        place = "obs" if is_obs else "layers" if has_genes else "obsm"
        figures: dict[str, list[Cells]] = {"sigma": [], "risk": []}
        for block in blocks:
            columns = slice(start, start := start + block.estimate.shape[1])
            arrays = copies.layers(header, block, original.order)
            for number, name in enumerate(names[columns] if is_obs else ()):
                _add_to_obs(file, name.replace("/", "_"), {s: a[:, number] for s, a in arrays.items()}, header.classes)
            if not is_obs and columns.start == 0:
                _drop_earlier(file, place, arrays)
            for suffix, array in () if is_obs else arrays.items():
                key = "denoised" + suffix.removeprefix("_denoised")
                if columns.start == 0:
                    is_single = place == "layers" and (block.rate is not None or not is_double)
                    dtype = np.float32 if is_single and array.dtype.kind == "f" else array.dtype
                    shape, pieces = (len(array), header.count), math.ceil(len(array) / CHUNK_ROWS)
                    chunks = math.ceil(len(array) / pieces), array.shape[1]
                    _mark(_room(file, place, key).create_dataset(key, shape, dtype, chunks=chunks), "array")
                file[place][key][:, columns] = np.ascontiguousarray(array, file[place][key].dtype)
            for name, parts in figures.items():
                parts += [] if getattr(block, name) is None else [getattr(block, name)]
        key = place if header.classes is None else "classes"
        notes = _mark(_room(file, "uns/tightframe", key).create_group(key), "dict")
        _mark(notes.create_dataset("options", data=copies.options_text(header)), "string")
        for name, parts in {"names": [names], **figures}.items():
            if parts:
                _add(notes, name, np.concatenate(parts))


def _copy(original: copies.Original, header: ResultHeader, path: Path) -> None:
    """The input as a current AnnData file."""
    source, table = original.source, original.table
    if format_of(source) == "anndata":
        if source.path.is_file():
            with open_to_read(source) as file:
                if text_attribute(file["obs"], "encoding-version") == "0.2.0":
                    shutil.copyfile(source.path, path)
                    return
        convert(source, path)
        return
    if table.matrix is None or table.names is None or table.index is None:
        raise InputError(f"{source} is no matrix of named cells and genes; write CSV or HDF5 instead")
    with open_to_write(path) as file:
        write_sparse(_mark(file, "anndata"), "X", csr_array(whole(table.matrix)))
        _add_frame(file, "obs", table.index.texts, table.columns)
        _add_frame(file, "var", table.names, [])
        points = header.geometry.points if header.geometry and not header.geometry.embedded else None
        if points is not None and points.shape[1] == 2:
            places = np.where(original.order[:, None] < 0, np.nan, points[original.order])
            _add(_room(file, "obsm", "spatial"), "spatial", places)


def _drop_earlier(file: h5py.File, place: str, written: Collection[str]) -> None:
    """Remove what came with an earlier estimate and is not written again, lest it pass for the new one's."""
    group = _group(file, place)
    for key in (f"denoised{suffix}" for suffix in copies.BESIDE if suffix not in written):
        if key in group:
            log.warning("the copy lacks the input's %s/%s, which belongs to an earlier estimate", place, key)
            del group[key]


def _add_to_obs(file: h5py.File, name: str, arrays: dict[str, Cells], classes: Cells | None) -> None:
    scores = [Column.of(s.removeprefix("_score_"), arrays.pop(s)) for s in list(arrays) if s.startswith("_score_")]
    obs = _group(file, "obs")
    titles = [str(title) for title in obs.attrs["column-order"]]
    for old, new in copies.set_aside([name + suffix for suffix in arrays], titles).items():
        obs.move(old, new)
        titles[titles.index(old)] = new
    for suffix, cells in arrays.items():
        _room(file, "obs", key := name + suffix)
        titles = [*(other for other in titles if other != key), key]
        obs.attrs["column-order"] = np.array(titles, dtype=h5py.string_dtype())
        if suffix == "_predicted" and classes is not None:
            (group := _mark(obs.create_group(key), "categorical")).attrs["ordered"] = False
            _add(group, "codes", cells.astype(np.int32))
            _add(group, "categories", classes if is_text(classes) or not is_whole(classes) else classes.astype(int))
        else:
            _add(obs, key, cells)
    if scores:
        _add_frame(_room(file, "obsm", key := f"{name}_scores"), key, index_of(file["obs"]), scores)


def _add_frame(parent: h5py.Group, key: str, index: Cells, columns: Sequence[Column]) -> None:
    group = _mark(parent.create_group(key), "dataframe")
    named = {column.name.replace("/", "_"): column.read() for column in columns}
    group.attrs.update({"_index": "_index", "column-order": np.array(list(named), dtype=h5py.string_dtype())})
    for name, cells in (named | {"_index": index}).items():
        _add(group, name, cells)


def _group(file: h5py.File, part: str) -> h5py.Group:
    group = file
    for key in part.split("/"):
        if not isinstance(group.get(key, getlink=True), h5py.HardLink | None):
            raise InputError(f"the input's {part} links to another file, which a copy would change; write HDF5 instead")
        group = group[key] if key in group else _mark(group.create_group(key), "dict")
    return group


def _room(file: h5py.File, part: str, name: str) -> h5py.Group:
    """One of AnnData's groups, in which `name` is free."""
    if name in (group := _group(file, part)):
        copies.warn_of_replaced([] if part.startswith("uns") else [f"{part}/{name}"])
        del group[name]
    return group


def _add(group: h5py.Group, name: str, array: Cells) -> None:
    dataset = group.create_dataset(name, data=array, dtype=h5py.string_dtype() if is_text(array) else None)
    _mark(dataset, "string-array" if is_text(array) else "array")


def _mark(node: h5py.HLObject, encoding: str) -> Any:
    version = "0.1.0" if encoding in ("dict", "anndata") else "0.2.0"
    node.attrs.update({"encoding-type": encoding, "encoding-version": version})
    return node
