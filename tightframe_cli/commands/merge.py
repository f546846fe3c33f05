"""The `merge` command: checking that parts make one whole result, and streaming them into it."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from tightframe_cli.commands.inputs import open_sources
from tightframe_cli.commands.shards import FileIdentity, ShardRecord
from tightframe_cli.errors import InputError
from tightframe_cli.execution import parallel
from tightframe_cli.fingerprints import fingerprint
from tightframe_cli.geometry import Rows
from tightframe_cli.io.atomic import check_output
from tightframe_cli.io.model import ResultBlock, ResultHeader, Source
from tightframe_cli.io.options import Format, JobOptions
from tightframe_cli.io.results import COPIES, open_result, output_format, write_result
from tightframe_cli.io.sources import open_source
from tightframe_cli.io.store.own_result import FIELDS
from tightframe_cli.options import flag

log = logging.getLogger(__name__)

TIMES_REMEDY = "if only a copy changed its time, give --ignore-times"


@dataclass(frozen=True)
class Part:
    source: Source
    record: ShardRecord
    header: ResultHeader  # without what describes the rows, which thousands of parts would each repeat

    @classmethod
    def read(cls, source: Source) -> "Part":
        if source.selector:
            raise InputError(f"{source}: merge takes whole files; leave out ::{source.selector}")
        with open_result(source) as (header, _):
            record, header = ShardRecord.split(header, source.name)
        return cls(source, record, replace(header, rows=Rows(header.rows.count), layout=None, places=None, taken=None))

    def origins(self, ignore_times: bool) -> dict[str, Any]:
        """What the part was made from, keyed by the words for a difference."""
        record = self.record
        return {
            "another graph or frame": self.header.frame_fingerprint,
            "other values": (record.identity.digest, record.selector, record.columns),
            "another number of shards": record.shard.count,
            "another version of tightframe": record.version,
            "a values file with another time of change": None if ignore_times else record.identity.modified,
        }

    def options(self) -> dict[str, Any]:
        return {**self.header.options, **self.record.reading}


def merge_files(names: Sequence[str], job: JobOptions, values: str | None, ignore_times: bool) -> None:
    format = output_format(job.output, job.format)
    if values is not None and format not in COPIES:
        raise InputError(f"--values has no effect on {format} output, which is no copy of that file; leave it out")
    with open_sources(job.output, *names) as sources:
        parts = sorted(map(Part.read, sources), key=lambda part: part.record.shard.index)
        _refuse_foreign(parts, ignore_times)
        _refuse_repeated_and_missing(parts)
        check_output(job.output, [Source(path, Path(path)) for part in parts if (path := part.record.path)])
        header = _whole_header(parts)
        log.info("Read: %s part(s), %s column(s) on %s rows", len(parts), f"{header.count:,}", f"{header.rows.count:,}")
        if format != Format.H5 and header.options.get("keep-coefficients"):
            log.warning("the parts' coefficients are left out: only an HDF5 result can hold them")
            header = replace(header, options={**header.options, "keep-coefficients": False})
        with _template(parts[0].record, values, job.output, format, ignore_times) as template:
            write_result(job.output, format, header, _blocks(parts, format), template)


def _refuse_foreign(parts: Sequence[Part], ignore_times: bool) -> None:
    """Name the parts that differ from most others."""
    jobs = [fingerprint(part.origins(ignore_times), part.options()) for part in parts]
    [(usual, _)] = Counter(jobs).most_common(1)
    if not (foreign := [part for part, job in zip(parts, jobs, strict=True) if job != usual]):
        return
    odd, model = foreign[0], parts[jobs.index(usual)]
    its, theirs = odd.origins(ignore_times), model.origins(ignore_times)
    causes = [cause for cause in its if its[cause] != theirs[cause]]
    only_time = causes == list(its)[-1:] and odd.options() == model.options()
    its, theirs = odd.options(), model.options()
    if changed := [name for name in its | theirs if its.get(name) != theirs.get(name)]:
        shown = (f"{flag(name)} {its.get(name, 'unset')}, not {theirs.get(name, 'unset')}" for name in changed)
        causes.append(f"other options ({_some(shown, len(changed), '; ')})")
    others = f"\nAlso foreign: {_some((p.source.name for p in foreign[1:]), len(foreign) - 1)}" if foreign[1:] else ""
    raise InputError(
        f"{odd.source} does not belong with {model.source}: it was made with {' and '.join(causes)}; "
        f"{TIMES_REMEDY if only_time else 'leave it out, or compute it again'}{others}"
    )


def _refuse_repeated_and_missing(parts: Sequence[Part]) -> None:
    given: dict[int, Part] = {}
    for part in parts:
        if (first := given.setdefault(part.record.shard.index, part)) is not part:
            raise InputError(f"part {part.record.shard} is repeated, in {first.source} and {part.source}; give it once")
    count = parts[0].record.shard.count
    if lacking := count - len(given):
        missing = _some((f"{index}/{count}" for index in range(count) if index not in given), lacking)
        raise InputError(f"{lacking} of {count} parts missing: {missing}; compute each with --shard, and give them all")


def _some(texts: Iterable[str], count: int, separator: str = ", ") -> str:
    return separator.join(islice(texts, 8)) + (f" and {count - 8} more" if count > 8 else "")


def _whole_header(parts: Sequence[Part]) -> ResultHeader:
    last = parts[-1]  # the one part that is never empty, and so knows the shape of the input
    with open_result(last.source) as (stored, _):
        names = None if stored.names is None else np.concatenate([np.asarray(part.header.names) for part in parts])
        times = None if stored.times is None else np.concatenate([np.asarray(part.header.times) for part in parts])
        return replace(stored, options=last.header.options, count=last.record.columns, names=names, times=times)


@contextmanager
def _template(
    record: ShardRecord, values: str | None, output: str, format: Format, ignore_times: bool
) -> Iterator[Source | None]:
    """The file of the values, for a format that copies it."""
    if format not in COPIES:  # Parquet takes only its columns' types from that file, and can do without
        yield Source(record.path, Path(record.path)) if record.path and os.path.isfile(record.path) else None
        return
    if values is None and not os.path.exists(record.path or ""):
        where = f"is no longer at {record.path}" if record.path else "came through a pipe"
        raise InputError(f"{format} output is a copy of the values' file, which {where}; name it with --values FILE")
    with open_source(values or str(record.path)) as source:
        check_output(output, [source])
        found = FileIdentity.of(source)
        if found.digest != record.identity.digest or source.selector not in (None, record.selector):
            raise InputError(f"{source} is not what the parts were made from; name that file with --values FILE")
        if found != record.identity and not ignore_times:
            raise InputError(f"{source} has changed since the parts were made from it; {TIMES_REMEDY}")
        yield replace(source, selector=record.selector)


def _blocks(parts: Sequence[Part], format: Format) -> Iterator[ResultBlock]:
    """The parts' columns in order, with one file open and one block in memory at a time."""
    fields = set(FIELDS) - (set() if format == Format.H5 else {"coefficients", "values"})
    for part in parallel.tracked(parts, len(parts), "Parts"):
        with open_result(part.source) as (header, read):
            column = header.rows.count * (1 if header.classes is None else len(header.classes))
            for block in parallel.slices(header.count, min(16, 2**22 // column)):
                yield read(block, fields)
