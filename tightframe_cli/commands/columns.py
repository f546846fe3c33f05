"""Streaming the blocks of a job's columns into its result, for all columns or for one shard of them."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from tightframe_cli.commands.shards import ShardRecord
from tightframe_cli.errors import InputError
from tightframe_cli.execution.cluster import open_workers
from tightframe_cli.execution.parallel import Workers
from tightframe_cli.io.model import ResultBlock, ResultHeader, Source
from tightframe_cli.io.options import Format, InputOptions, JobOptions
from tightframe_cli.io.results import output_format, write_result

log = logging.getLogger(__name__)


@contextmanager
def open_job(job: JobOptions) -> Iterator[Workers | None]:
    """The job's cluster, if any. It is opened before a frame is built, so that what cannot work is refused early."""
    format = output_format(job.output, job.format)
    if job.shard and format != Format.H5:
        raise InputError("--shard writes a part, which must be HDF5; give -o PART.h5, and the final format to merge")
    with open_workers(job.scheduler) as workers:
        yield workers


def write_columns(
    header: ResultHeader,
    compute: Callable[[range], Iterable[ResultBlock]],
    source: Source,
    job: JobOptions,
    reading: InputOptions,
) -> None:
    """Write what `compute` yields for the job's columns. `source` is the file that they come from."""
    header = replace(header, options={name.replace("_", "-"): value for name, value in header.options.items()})
    own = range(header.count)
    if job.shard:
        own = job.shard.of(header.count)
        header = ShardRecord.of(job.shard, header.count, source, reading).part_of(header)
        log.info("Shard %s: %s", job.shard, f"columns {own.start + 1:,} to {own.stop:,}" if own else "no columns")
    blocks = compute(own) if own else [ResultBlock(np.empty((header.rows.count, 0)))]
    write_result(job.output, output_format(job.output, job.format), header, blocks, source)
