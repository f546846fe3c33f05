"""A result as a copy of the AnnData file that held the values, written with h5py."""

import json
import logging
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from tightframe_cli.arrays import Indices
from tightframe_cli.errors import InputError
from tightframe_cli.io.classes import as_texts, is_text
from tightframe_cli.io.damage import reading
from tightframe_cli.io.hdf5 import create_array, open_to_read, open_to_write
from tightframe_cli.io.ids import is_whole
from tightframe_cli.io.items import Matrix
from tightframe_cli.io.model import ResultBlock, ResultHeader, Source
from tightframe_cli.io.readers.anndata import is_anndata
from tightframe_cli.io.readers.hdf5 import anndata_frame, open_hdf5
from tightframe_cli.io.selectors import find
from tightframe_cli.io.writers.copies import rows_in_copy

logger = logging.getLogger(__name__)


def write_anndata(path: Path, header: ResultHeader, blocks: Iterable[ResultBlock], template: Source) -> None:
    """An estimate of every gene goes to `layers`, one of labels or of `obs` to `obs`, and any other to `obsm`."""
    names, start = header.column_names(), 0
    order, place, dtype = _placement(header, template)
    shutil.copyfile(template.path, path)
    with open_to_write(path, "r+") as file:
        figures: dict[str, list[NDArray[Any]]] = {"sigma": [], "risk": []}
        for block in blocks:
            width = block.estimate.shape[1]
            if place == "obs":
                for column in range(width):
                    _add_to_obs(file, names[start + column], block, column, order, header)
            else:
                if start == 0:
                    shape, group = (len(order), header.count), _room(file, place, "denoised")
                    estimate = _mark(create_array(group, "denoised", shape, dtype, (len(order), width)), "array")
                estimate[:, start : start + width] = block.estimate[order].astype(dtype)
            for name, parts in figures.items():
                parts += [] if getattr(block, name) is None else [getattr(block, name)]
            start += width

        key = place if header.classes is None else "classes"
        notes = _mark(_room(file, "uns/tightframe", key).create_group(key), "dict")
        options = json.dumps(dict(header.options), sort_keys=True, default=str)
        _mark(notes.create_dataset("options", data=options), "string")
        _add(notes, "names", np.array(names, dtype=object))
        for name, parts in figures.items():
            if parts:
                _add(notes, name, np.concatenate(parts))


def _placement(header: ResultHeader, template: Source) -> tuple[Indices, str, type]:
    """The result's row for each observation, the part of the file that gets the estimate, and its type there."""
    with reading(template.name), open_to_read(template) as file:
        if not is_anndata(file):
            raise InputError(f"an .h5ad output is a copy of the values' file, but {template.name} is not AnnData")
        obs, var = anndata_frame(file["obs"]), anndata_frame(file["var"])
        order = rows_in_copy(obs, header.rows, template)
        found = find(open_hdf5(file), template, "values" if header.classes is None else "labels")
        if header.classes is not None or found.path == "obs":
            return order, "obs", np.float64
        if var.index and np.array_equal(as_texts(var.index.read()), header.column_names()):
            is_double = isinstance(found.item, Matrix) and found.item.store.dtype == np.float64
            return order, "layers", np.float64 if is_double else np.float32
        return order, "obsm", np.float64


def _add_to_obs(
    file: h5py.File, name: str, block: ResultBlock, column: int, order: Indices, header: ResultHeader
) -> None:
    name, estimate, classes = name.replace("/", "_"), block.estimate[order, column], header.classes
    if classes is None:
        _add(_obs_room(file, f"{name}_denoised"), f"{name}_denoised", estimate)
        return
    key = f"{name}_predicted"
    predicted = _mark(_obs_room(file, key).create_group(key), "categorical")
    predicted.attrs["ordered"] = False
    _add(predicted, "codes", estimate.astype(np.int32))
    _add(predicted, "categories", classes.astype(np.int64) if not is_text(classes) and is_whole(classes) else classes)
    if block.labelled is not None:
        _add(_obs_room(file, f"{name}_labelled"), f"{name}_labelled", block.labelled[order, column])
    if block.scores is not None:
        _add(_room(file, "obsm", f"{name}_scores"), f"{name}_scores", block.scores[order, column])


def _obs_room(file: h5py.File, name: str) -> h5py.Group:
    obs = _room(file, "obs", name)
    columns = [*(str(other) for other in obs.attrs["column-order"] if other != name), name]
    obs.attrs["column-order"] = np.array(columns, dtype=h5py.string_dtype())
    return obs


def _room(file: h5py.File, part: str, name: str) -> h5py.Group:
    """One of AnnData's groups, in which `name` is free."""
    group = file
    for key in part.split("/"):
        if not isinstance(group.get(key, getlink=True), h5py.HardLink | None):
            raise InputError(f"the values' {part} links to another file, which a copy would change; write HDF5 instead")
        group = group[key] if key in group else _mark(group.create_group(key), "dict")
    if name in group:
        if not part.startswith("uns"):
            logger.warning("the copy's %s/%s replaces the input's", part, name)
        del group[name]
    return group


def _add(group: h5py.Group, name: str, array: NDArray[Any]) -> None:
    dataset = group.create_dataset(name, data=array, dtype=h5py.string_dtype() if is_text(array) else None)
    _mark(dataset, "string-array" if is_text(array) else "array")


def _mark(node: h5py.HLObject, encoding: str) -> h5py.HLObject:
    node.attrs.update({"encoding-type": encoding, "encoding-version": "0.1.0" if encoding == "dict" else "0.2.0"})
    return node
