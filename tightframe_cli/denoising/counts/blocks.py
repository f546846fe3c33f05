"""Columns of counts in sparse blocks, however they are stored."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
import scipy.sparse as sp

from tightframe_cli.arrays import Floats, Mask
from tightframe_cli.denoising.observations import Signals
from tightframe_cli.execution import parallel

T = TypeVar("T")
KEPT_VALUES = 2**26  # half a GiB


@dataclass
class Blocks:
    """Passes over all columns, in sparse blocks. Blocks that had to be read are kept while they fit."""

    signals: Signals
    slices: list[slice]
    kept: dict[int, sp.csc_array] = field(default_factory=dict)

    def map(self, function: Callable[[sp.csc_array, slice], T]) -> Iterator[T]:
        def apply(item: tuple[Floats | sp.csc_array, slice]) -> tuple[sp.csc_array, T]:
            block = _as_sparse(item[0])
            return block, function(block, item[1])

        answers = parallel.ordered_map(apply, map(self._read, self.slices), len(self.slices))
        for columns, (block, answer) in zip(self.slices, answers, strict=True):
            if self.signals.sparse is None and sum(each.nnz for each in self.kept.values()) < KEPT_VALUES:
                self.kept[columns.start] = block
            yield answer

    def _read(self, columns: slice) -> tuple[Floats | sp.csc_array, slice]:
        if self.signals.sparse is not None:
            return self.signals.sparse[:, columns], columns
        return self.kept[columns.start] if columns.start in self.kept else self.signals.read(columns).values, columns


def _as_sparse(block: Floats | sp.csc_array) -> sp.csc_array:
    if sp.issparse(block):
        return sp.csc_array(block, dtype=np.float32)
    by_column = block.T.astype(np.float32, order="C")  # several times faster than SciPy's conversion
    stored = by_column != 0
    flat, starts = np.flatnonzero(stored), np.append(0, np.count_nonzero(stored, axis=1).cumsum())
    parts = by_column.take(flat), (flat % len(block)).astype(np.int32), starts.astype(np.int32)
    return sp.csc_array(parts, shape=block.shape)


def with_values(block: sp.csc_array, values: Floats) -> sp.csc_array:
    return sp.csc_array((values, block.indices, block.indptr), shape=block.shape)


def only(block: sp.csc_array, stored: Mask) -> sp.csc_array:
    """The matrix with only these of its stored entries."""
    kept = np.flatnonzero(stored)
    return sp.csc_array((block.data[kept], block.indices[kept], np.searchsorted(kept, block.indptr)), shape=block.shape)
