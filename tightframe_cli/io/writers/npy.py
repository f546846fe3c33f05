"""A result as a `.npy` file."""

import logging
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from tightframe_cli.io.classes import decode, is_text
from tightframe_cli.io.model import ResultBlock, ResultHeader

log = logging.getLogger(__name__)


def write_npy(path: Path, header: ResultHeader, blocks: Iterable[ResultBlock]) -> None:
    """The estimate alone, in Fortran order, in which each block follows the last."""
    if header.shown:
        log.warning("a .npy file holds only the estimate; for %s, write CSV or HDF5", ", ".join(header.shown))
    classes = header.classes
    dtype = np.array([*classes, " "]).dtype if classes is not None and is_text(classes) else np.dtype(np.float64)
    shape = (int(header.rows.count), int(header.count))[: 1 if header.flat else 2]
    with path.open("wb") as file:
        npy.write_array_header_1_0(file, {"descr": dtype.str, "fortran_order": not header.flat, "shape": shape})
        for block in blocks:
            file.write(decode(block.estimate, classes).astype(dtype).tobytes(order="F"))
