"""What the readers of gridded files share."""

import logging
from functools import cache
from typing import Any

import numpy as np

from tightframe_cli.arrays import Indices, Texts
from tightframe_cli.execution import parallel
from tightframe_cli.io.model import Source
from tightframe_cli.io.table import Cells, Column, Request, Unreadable

log = logging.getLogger(__name__)

MOST_CELLS_PER_BYTE = 2000  # derived: twice what deflate can pack


def check_size(cells: int, source: Source) -> None:
    """Libraries return fill values for data that a file declares and does not hold."""
    if cells > max(2**26, MOST_CELLS_PER_BYTE * (size := source.path.stat().st_size)):
        raise Unreadable(f"declares {cells:,} cells, more than its {size:,} bytes can hold", missed=True)


def cell_ids(x: Cells, y: Cells, rows: Indices) -> Column:
    """A cell's id is its x and y, so that two grids are joined by place however each is stored. x varies fastest."""

    def read() -> Texts:
        xs, ys = (np.array([str(cell).removesuffix(".0") for cell in axis + 0], object) for axis in (x, y))
        return np.asarray((xs + " ")[rows % len(x)] + ys[rows // len(x)])

    return Column("cell", cache(read))


def observed_rows(series: Any, request: Request) -> Indices:
    """The cells of a (cells, times) matrix that have a reading at some time. The others are land."""
    seen = np.zeros(count := series.shape[0], bool)
    for times in parallel.slices((*series.shape, 1)[1], max(1, 2**22 // count)):
        seen |= ~np.isnan(series[:, times].reshape(count, -1)).all(axis=1)
        if seen.all():
            break
    if not seen.all() and request.purpose == "values" and request.other:
        log.info("Masked: %s of %s cells, which are never observed", f"{count - seen.sum():,}", f"{count:,}")
    return np.flatnonzero(seen)
