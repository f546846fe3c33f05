"""Labels as classes and as codes: positions among the sorted classes, with -1 for no label."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tightframe_cli.arrays import Floats, Indices, Mask, Texts


def is_text(array: NDArray[Any]) -> bool:
    return array.dtype.kind == "O"


def is_whole(cells: NDArray[Any]) -> bool:
    return cells.dtype.kind in "iu" or (cells.dtype.kind == "f" and bool((cells == np.floor(cells)).all()))


def is_present(labels: Floats | Texts) -> Mask:
    return np.asarray(labels != "" if is_text(labels) else ~np.isnan(labels))


def classes_of(labels: Floats | Texts) -> NDArray[Any]:
    present = labels[is_present(labels)]
    return np.array(sorted(set(present.tolist())), dtype=object) if is_text(labels) else np.unique(present)


def encode(labels: Floats | Texts, classes: Floats | Texts) -> Indices:
    if is_text(labels):
        codes = {name: code for code, name in enumerate(classes)}
        return np.array([codes.get(label, -1) for label in labels.ravel().tolist()]).reshape(labels.shape)
    return np.where(is_present(labels), np.searchsorted(classes, labels), -1)


def decode(codes: Indices | Floats, classes: Floats | Texts | None) -> NDArray[Any]:
    """The labels that codes stand for; without classes the codes are values, and stay as they are."""
    if classes is None:
        return codes
    return np.append(classes, np.array([""], dtype=object) if is_text(classes) else np.nan)[codes.astype(np.intp)]


def as_texts(array: NDArray[Any]) -> Texts:
    """Numbers as people write them: 7.0 is `7`, and NaN is empty."""
    if is_text(array):
        return array
    distinct, codes = np.unique(array, return_inverse=True)
    cells = [repr(cell).removesuffix(".0") if cell == cell else "" for cell in distinct.tolist()]
    return np.array(cells, dtype=object)[codes.reshape(array.shape)]
