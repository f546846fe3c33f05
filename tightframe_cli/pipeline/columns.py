"""Running an estimator over the user's columns, block by block, and streaming the blocks into the result."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from tightframe_cli import parallel
from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.files.model import Columns, ResultBlock, ResultHeader, Source
from tightframe_cli.files.results import output_format, write_result
from tightframe_cli.options import JobOptions

log = logging.getLogger(__name__)

T = TypeVar("T")


@dataclass(frozen=True)
class Placement:
    """Where each vertex is among the result's rows. Other rows are those that an edge list did not mention."""

    rows: Indices
    count: int

    def to_vertices(self, by_row: Floats, axis: int = 0) -> Floats:
        return by_row.take(self.rows, axis=axis)

    def to_rows(self, by_vertex: Floats, others: Floats | float) -> Floats:
        """The inverse of `to_vertices`, with `others` for the rows that are no vertex."""
        by_row = np.empty((self.count, *by_vertex.shape[1:]), by_vertex.dtype)
        if self.count > len(self.rows):
            by_row[...] = others
        by_row[self.rows] = by_vertex
        return by_row


@dataclass(frozen=True)
class ColumnJob:
    """A command's columns, and what the user asked to be done with the result."""

    columns: Columns
    source: Source
    job: JobOptions

    def run(
        self,
        read: Callable[[slice], T],
        compute: Callable[[T], ResultBlock],
        width: int,
        options: Mapping[str, Any],
        frame_fingerprint: str,
        watch: Callable[[ResultBlock], None],
    ) -> None:
        """Write `compute(read(block))` for blocks of at most `width` columns, showing each answer to `watch`."""
        columns, job = self.columns, self.job
        options = {name.replace("_", "-"): value for name, value in options.items()}
        header = ResultHeader(
            columns.rows, columns.count, options, frame_fingerprint, columns.names, columns.flat, columns.classes
        )
        blocks = _blocks(columns.count, width, parallel.thread_count())
        answers = parallel.ordered_map(compute, map(read, blocks), len(blocks), "Columns")
        write_result(job.output, output_format(job.output, job.format), header, _watched(answers, watch), self.source)


def _blocks(count: int, width: int, workers: int) -> list[slice]:
    """Blocks no wider than `width`, in a number that keeps all workers busy to the end."""
    rounds = math.ceil(count / width / workers)
    return parallel.slices(count, math.ceil(count / rounds / workers))


def _watched(blocks: Iterable[ResultBlock], watch: Callable[[ResultBlock], None]) -> Iterator[ResultBlock]:
    for block in blocks:
        watch(block)
        yield block
