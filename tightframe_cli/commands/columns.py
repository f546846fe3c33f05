"""Running an estimator over the user's columns, block by block, and streaming the blocks into the result."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.commands.shards import ShardRecord
from tightframe_cli.errors import InputError
from tightframe_cli.execution import parallel
from tightframe_cli.execution.cluster import open_workers
from tightframe_cli.io.model import Columns, ResultBlock, ResultHeader, Source
from tightframe_cli.io.options import Format, InputOptions, JobOptions
from tightframe_cli.io.results import output_format, write_result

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


@contextmanager
def open_job(job: JobOptions) -> Iterator[parallel.Workers | None]:
    """The job's cluster, if any. Entered before a frame is built, it refuses early what cannot work."""
    format = output_format(job.output, job.format)
    if job.shard and format != Format.H5:
        raise InputError("--shard writes a part, which must be HDF5; give -o PART.h5, and the final format to merge")
    with open_workers(job.scheduler) as workers:
        yield workers


@dataclass(frozen=True)
class ColumnJob:
    """A command's columns, and what the user asked to be done with the result."""

    columns: Columns
    source: Source
    job: JobOptions
    reading: InputOptions = field(default_factory=InputOptions)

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
        own = range(columns.count)
        if job.shard:
            own = job.shard.of(columns.count)
            header = ShardRecord.of(job.shard, columns.count, self.source, self.reading).part_of(header)
            log.info("Shard %s: %s", job.shard, f"columns {own.start + 1:,} to {own.stop:,}" if own else "no columns")
        with open_job(job) as workers:
            answers: Iterable[ResultBlock] = [ResultBlock(np.empty((columns.rows.count, 0)))]
            if own:
                blocks = _blocks(own, width, workers.count if workers else parallel.thread_count())
                computed = parallel.ordered_map(compute, map(read, blocks), len(blocks), "Columns", workers)
                answers = _watched(computed, watch)
            write_result(job.output, output_format(job.output, job.format), header, answers, self.source)


def _blocks(columns: range, width: int, workers: int) -> list[slice]:
    """Blocks no wider than `width`, in a number that keeps all workers busy to the end."""
    rounds = math.ceil(len(columns) / width / workers)
    blocks = parallel.slices(len(columns), math.ceil(len(columns) / rounds / workers))
    return [slice(columns.start + block.start, columns.start + block.stop) for block in blocks]


def _watched(blocks: Iterable[ResultBlock], watch: Callable[[ResultBlock], None]) -> Iterator[ResultBlock]:
    for block in blocks:
        watch(block)
        yield block
