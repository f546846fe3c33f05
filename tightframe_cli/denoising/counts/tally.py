"""One summary of all columns: each cell's depth, and the counts of the genes that the scores are learned from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
import scipy.sparse as sp

from tightframe_cli.arrays import Floats, Indices, Sparse
from tightframe_cli.denoising.counts.embedding import INFORMATIVE_GENES, excess, is_whole, pairs_per_depth
from tightframe_cli.denoising.observations import Signals
from tightframe_cli.execution import parallel

T = TypeVar("T")
BLOCK_VALUES, KEPT_VALUES = 2**21, 2**24
AUDITED_GENES, AUDITED_VALUES = 256, 2**21  # the most on which the held-out molecules are scored; chosen for speed


@dataclass(frozen=True, eq=False)
class Tally:
    depth: Floats  # (n,) in the user's units
    source: str  # of the depth, for the summary
    molecules: float  # in all columns
    genes: Indices  # the most variable columns, and the audited ones
    audited: Indices  # positions in `genes` of a sample that spans all levels of expression
    counts: Sparse  # (n, genes) float32, in which a stored NaN is a gap
    whole: bool  # whether all columns hold whole numbers that are not negative


def tally(signals: Signals, n: int) -> Tally:
    def first_pass(block: sp.csc_array, _: slice) -> tuple[Floats, Floats, sp.csc_array, bool]:
        gaps = _with_values(block, np.isnan(block.data)).copy()
        gaps.eliminate_zeros()
        counts = _with_values(block, np.nan_to_num(block.data)) if gaps.nnz else block
        return counts.sum(axis=1, dtype=float), counts.sum(axis=0, dtype=float), gaps, is_whole(block.data)

    blocks = _Blocks(signals, parallel.slices(signals.count, BLOCK_VALUES // n))
    row_totals, parts, whole = np.zeros(n), [], True
    for by_row, by_column, gaps, is_counts in blocks.map(first_pass):
        row_totals, whole = row_totals + by_row, whole and is_counts
        parts.append((by_column, gaps))
    totals, gaps = np.concatenate([part[0] for part in parts]), sp.hstack([part[1] for part in parts])
    if signals.exposure is not None:
        depth, source = signals.exposure, "given"
    elif signals.depth is not None:
        depth, source = signals.depth, "the totals of the whole matrix"
    else:
        depth, source = _depth_of(row_totals, totals, gaps), "the rows' totals"

    def second_pass(block: sp.csc_array, _: slice) -> Floats:
        return pairs_per_depth(_with_values(block, np.nan_to_num(block.data)) if gaps.nnz else block, depth)

    sample = min(signals.count, AUDITED_GENES, max(AUDITED_VALUES // n, AUDITED_GENES // 8))
    audited = np.argsort(totals, kind="stable")[((np.arange(sample) + 0.5) * signals.count / sample).astype(int)]
    genes = np.arange(signals.count)
    if signals.count > INFORMATIVE_GENES:
        variation = excess(np.concatenate(list(blocks.map(second_pass))), totals, depth.sum())
        variation[audited] = np.inf
        genes = np.sort(np.argsort(-variation, kind="stable")[:INFORMATIVE_GENES])

    def chosen(block: sp.csc_array, columns: slice) -> sp.csc_array:
        return block[:, genes[(genes >= columns.start) & (genes < columns.stop)] - columns.start]

    counts = sp.hstack(list(blocks.map(chosen)), format="csc").tocsr()
    counts.eliminate_zeros()
    return Tally(depth, source, totals.sum(), genes, np.searchsorted(genes, np.sort(audited)), counts, whole)


def _depth_of(row_totals: Floats, totals: Floats, gaps: sp.csc_array) -> Floats:
    """The maximum-likelihood depth under depth × mean, which without gaps is the total.

    A row in which nothing is observed gets the median.
    """
    depth, known = row_totals, np.ones(len(row_totals), bool)
    for _ in range(10 if gaps.nnz and totals.any() else 0):
        shares = totals / np.maximum(depth.sum() - gaps.T @ depth, 1e-9)
        observed = 1 - gaps @ shares / shares.sum()
        known = observed > 1e-9
        depth = row_totals / np.maximum(observed, 1e-9)
    return np.where(known, depth, np.median(depth[known]))


@dataclass
class _Blocks:
    """Passes over all columns, in sparse blocks. Blocks that had to be read are kept while they are few."""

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


def _with_values(block: sp.csc_array, values: Floats) -> sp.csc_array:
    return sp.csc_array((values, block.indices, block.indptr), shape=block.shape)
