"""MATLAB's files up to version 7. Those of version 7.3 are HDF5."""

import math
import multiprocessing
import warnings
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from functools import cache, partial
from typing import Any

import numpy as np
from scipy.io import loadmat, whosmat
from scipy.sparse import issparse

from tightframe_cli.execution.resources import require_memory
from tightframe_cli.io.items import Group, Item, Unreadable, matlab_item, sparse_item
from tightframe_cli.io.model import Source


def open_matlab(source: Source) -> Item:
    def variable(name: str, shape: tuple[int, ...], kind: str) -> Item:
        size = 32 * (sum(shape) if kind in ("sparse", "logical") else math.prod(shape))
        require_memory(size, f"{source.name}::{name}", "save it with -v7.3, which is read in blocks")
        return _item(_apart(loadmat, source, variable_names=[name], spmatrix=False).get(name))

    listed = [entry for entry in _apart(whosmat, source) if not entry[0].startswith("__")]
    return Group({entry[0]: cache(partial(variable, *entry)) for entry in listed})


def _apart(read: Callable[..., Any], source: Source, **how: Any) -> Any:
    """Call one of SciPy's readers in a process of its own, since they crash on some damaged files."""
    context = multiprocessing.get_context("fork" if "fork" in multiprocessing.get_all_start_methods() else None)
    with warnings.catch_warnings(action="ignore"), ProcessPoolExecutor(1, context) as apart:
        try:
            return apart.submit(read, str(source.path), appendmat=False, **how).result()
        except BrokenExecutor:
            raise ValueError("its variables cannot be parsed") from None


def _item(value: Any) -> Item:
    if issparse(value):
        return sparse_item(value)
    if type(value) is np.ndarray:
        if value.dtype.names and value.size == 1:
            return Group({name: partial(_item, value[name].item()) for name in value.dtype.names})
        if value.dtype.kind == "U":
            return matlab_item(np.char.strip(value).reshape(-1, 1))
        if value.dtype.kind in "biufc":
            return matlab_item(value)
        if value.dtype.kind == "O" and all(cell.dtype.kind == "U" or cell.size == 0 for cell in value.flat):
            return matlab_item(np.array(["".join(cell.flat) for cell in value.flat], dtype=object).reshape(value.shape))
    return Unreadable("is a MATLAB object; save it as a numeric matrix or a cell array of text")
