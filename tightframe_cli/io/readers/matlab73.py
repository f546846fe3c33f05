"""MATLAB's arrays as version 7.3 stores them in HDF5: transposed, and marked by their class."""

import h5py
import numpy as np

from tightframe_cli.execution.resources import require_memory
from tightframe_cli.io.hdf5 import read_array, text_attribute
from tightframe_cli.io.items import Item, Unreadable, matlab_item

MATLAB_NUMBERS = ("double", "single", "logical", "int", "uint")


def matlab_dataset(dataset: h5py.Dataset, matlab_class: str) -> Item:
    if "MATLAB_empty" in dataset.attrs:
        return Unreadable("is empty")
    if matlab_class.startswith(MATLAB_NUMBERS):
        return matlab_item(dataset, transposed=True)
    if matlab_class == "char":
        return matlab_item(np.array(_strings(dataset), dtype=object)[:, None])
    if matlab_class == "cell":
        require_memory(1000 * dataset.size, "a cell array", "save it as numbers")
        cells = [dataset.file[reference] for reference in dataset[...].ravel()]
        if all(text_attribute(cell, "MATLAB_class") == "char" or "MATLAB_empty" in cell.attrs for cell in cells):
            texts = np.array(["".join(_strings(cell)) for cell in cells], dtype=object)
            return matlab_item(texts.reshape(dataset.shape), transposed=True)
    return Unreadable(f"is a MATLAB {matlab_class}; save it as a numeric matrix or a cell array of text")


def _strings(dataset: h5py.Dataset) -> list[str]:
    if "MATLAB_empty" in dataset.attrs:
        return []
    return [row.astype("<u2").tobytes().decode("utf-16-le", "replace").strip() for row in read_array(dataset).T]
