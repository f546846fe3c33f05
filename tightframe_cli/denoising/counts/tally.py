"""One summary of all columns: each cell's depth, and the counts of the genes that the scores are learned from."""

from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
import scipy.sparse as sp

from tightframe_cli.arrays import Floats, Indices, Sparse
from tightframe_cli.denoising.counts.blocks import Blocks, only, with_values
from tightframe_cli.denoising.counts.embedding import INFORMATIVE_GENES, excess, is_whole, pairs_per_depth
from tightframe_cli.denoising.counts.extremes import beyond_depth, towering
from tightframe_cli.denoising.counts.thinning import row_keys, shuffled_order
from tightframe_cli.denoising.method import Domain
from tightframe_cli.denoising.observations import Signals
from tightframe_cli.execution import parallel

BLOCK_VALUES = 2**21
MOST_STORED, STORED_PER_CELL = 2**24, 160  # the larger bounds the counts that are held, and with them the memory
AUDITED_GENES, AUDITED_VALUES = 256, 2**21  # the most on which the held-out molecules are scored; chosen for speed


class Depth(StrEnum):
    GIVEN = "given"
    TOTALS = "the rows' totals"
    WHOLE_MATRIX = "the totals of the whole matrix"


@dataclass(frozen=True, eq=False)
class Tally:
    """The depths and counts have their rows in `order`."""

    order: Indices  # of the vertices: random, but the same however they are numbered
    depth: Floats  # (n,) in the user's units
    source: Depth
    molecules: float  # in all columns
    genes: Indices  # the most variable columns, and the audited ones
    audited: Indices  # positions in `genes` of a sample that spans all levels of expression
    counts: Sparse  # (n, genes) float32, in which a stored NaN is a gap
    spikes: sp.csc_array  # (vertices, columns) marks the lone extreme counts, which all else treats as gaps
    whole: bool  # whether all columns hold whole numbers that are not negative


@dataclass(frozen=True, eq=False)
class _Margins:
    """Of a block of columns."""

    by_row: Floats
    by_column: Floats
    stored: Indices  # entries per column
    gaps: sp.csc_array
    towering: sp.csc_array  # the counts that dwarf all others in their column
    whole: bool

    @classmethod
    def of(cls, block: sp.csc_array, _: slice) -> "_Margins":
        is_gap, towers = np.isnan(block.data), towering(block)
        counts = with_values(block, np.where(is_gap | towers, 0, block.data))
        by_row, by_column = (counts.sum(axis=axis, dtype=float) for axis in (1, 0))
        return cls(
            by_row, by_column, np.diff(block.indptr), only(block, is_gap), only(block, towers), is_whole(block.data)
        )


def tally(signals: Signals, domain: Domain) -> Tally:
    n = domain.graph.size
    blocks = Blocks(signals, parallel.slices(signals.count, BLOCK_VALUES // n))
    row_totals, parts = np.zeros(n), []
    for part in blocks.map(_Margins.of):
        row_totals += part.by_row
        parts.append(replace(part, by_row=np.zeros(0)))
    totals = np.concatenate([part.by_column for part in parts])
    towers = sp.hstack([part.towering for part in parts], format="csc", dtype=float)
    is_spike = beyond_depth(towers.tocoo(), row_totals if signals.exposure is None else signals.exposure, totals)
    spikes, others = only(towers, is_spike), only(towers, ~is_spike)
    row_totals, totals = row_totals + others.sum(axis=1), totals + others.sum(axis=0)
    gaps = sp.hstack([part.gaps for part in parts], format="csc") + spikes

    if signals.exposure is not None:
        depth, source = signals.exposure, Depth.GIVEN
    elif signals.depth is not None:
        depth, source = np.maximum(signals.depth - spikes.sum(axis=1), row_totals), Depth.WHOLE_MATRIX
    else:
        depth, source = _depth_of(row_totals, totals, with_values(gaps, np.ones(gaps.nnz))), Depth.TOTALS

    def second_pass(block: sp.csc_array, _: slice) -> Floats:
        return pairs_per_depth(with_values(block, np.nan_to_num(block.data)) if gaps.nnz else block, depth)

    sample = min(signals.count, AUDITED_GENES, max(AUDITED_VALUES // n, AUDITED_GENES // 8))
    audited = np.argsort(totals, kind="stable")[((np.arange(sample) + 0.5) * signals.count / sample).astype(int)]
    genes = np.arange(signals.count)
    stored, room = np.concatenate([part.stored for part in parts]), max(MOST_STORED, STORED_PER_CELL * n)
    if signals.count > INFORMATIVE_GENES or stored.sum() > room:
        variation = excess(np.concatenate(list(blocks.map(second_pass))), totals, depth.sum())
        variation[audited] = np.inf
        ranked = np.argsort(-variation, kind="stable")[:INFORMATIVE_GENES]
        genes = np.sort(ranked[: max(np.count_nonzero(stored[ranked].cumsum() <= room), sample)])

    def chosen(block: sp.csc_array, columns: slice) -> sp.csc_array:
        return block[:, genes[(genes >= columns.start) & (genes < columns.stop)] - columns.start]

    pieces = list(blocks.map(chosen))
    blocks.kept.clear()
    by_column = sp.hstack(pieces, format="csc")
    del pieces  # so that at most two copies are held at once
    counts = by_column.tocsr()
    del by_column
    counts.eliminate_zeros()
    if (seen_spikes := spikes[:, genes].tocoo()).nnz:
        counts[seen_spikes.row, seen_spikes.col] = np.nan
    audited, whole = np.searchsorted(genes, np.sort(audited)), all(part.whole for part in parts)
    order = shuffled_order(row_keys(counts, domain.seed), domain.graph)
    return Tally(order, depth[order], source, totals.sum(), genes, audited, counts[order], spikes > 0, whole)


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
