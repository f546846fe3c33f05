"""MATLAB's files up to version 7. Those of version 7.3 are HDF5."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import issparse

from tightframe_cli.execution.resources import require_memory
from tightframe_cli.io.damage import apart
from tightframe_cli.io.table import Contents, Request, Table, Unreadable, array_table

OBJECT = "is a MATLAB object, such as a string or a table; save it as a numeric matrix or a cell array of text"


def read_matlab(request: Request, stack: ExitStack) -> Contents:
    from scipy.io import loadmat

    source = request.source
    if "matlab" not in source.memo:
        require_memory(8 * source.path.stat().st_size, source.name, "save it with -v7.3, which is read in blocks")
        source.memo["matlab"] = apart(loadmat, str(source.path), appendmat=False, spmatrix=False)
    return Contents(dict(_parts(source.memo["matlab"], "")))


def _parts(variables: dict[str, Any], folder: str) -> Iterator[tuple[str, Callable[[], Table]]]:
    for name, value in variables.items():
        if type(value) is np.ndarray and value.dtype.names and value.size == 1:
            yield from _parts({field: value[field].item() for field in value.dtype.names}, f"{folder}{name}/")
        elif not name.startswith("__"):  # SciPy keeps an object under the name None, with its own name inside
            yield folder + (value["s0"].item().decode() if name == "None" else name), partial(_table, value)


def _table(value: Any) -> Table:
    if issparse(value):
        return array_table(value)
    if type(value) is np.ndarray:
        if value.dtype.kind == "U":
            return matlab_table(np.char.strip(value).reshape(-1, 1))
        if value.dtype.kind in "biufc":
            return matlab_table(value)
        if value.dtype.kind == "O" and all(cell.dtype.kind == "U" or cell.size == 0 for cell in value.flat):
            return matlab_table(np.array(["".join(cell.flat) for cell in value.flat], object).reshape(value.shape))
    raise Unreadable(OBJECT)


def matlab_table(array: Any, transposed: bool = False) -> Table:
    """MATLAB has no vectors, only matrices of one row or one column."""
    if array.shape == (1, 1):
        raise Unreadable("is a single value")
    is_vector = 1 in array.shape
    return replace(array_table(array, array.shape[0] == 1 if is_vector else transposed), flat=is_vector)
