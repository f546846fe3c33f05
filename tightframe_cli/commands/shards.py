"""What a part of a job array records, so that `merge` can tell whether parts belong together."""

import hashlib
import os
from dataclasses import asdict, dataclass, replace
from typing import Any

from tightframe_cli import __version__
from tightframe_cli.errors import InputError
from tightframe_cli.fingerprints import fingerprint
from tightframe_cli.io.damage import reading
from tightframe_cli.io.model import ResultHeader, Source
from tightframe_cli.io.options import InputOptions
from tightframe_cli.options import Shard

WHOLE_UP_TO = 2**26  # bytes; every job of an array would read all of a larger file for the sake of a few columns
SAMPLES, SAMPLE_BYTES = 64, 2**16


@dataclass(frozen=True)
class FileIdentity:
    """What identifies a file of values: a hash of all its bytes, or of samples together with its time of change."""

    digest: str
    modified: int | None = None

    @classmethod
    def of(cls, source: Source) -> "FileIdentity":
        if source.path.is_dir():
            files = sorted(path for path in source.path.rglob("*") if path.is_file())
            return cls(fingerprint([cls.of(Source(str(path), path)).digest for path in files]))
        with source.path.open("rb") as file:
            status = os.fstat(file.fileno())
            is_copy = os.path.normpath(source.name) != os.path.normpath(source.path)  # piped or unpacked: read anyway
            if status.st_size <= WHOLE_UP_TO or is_copy:
                return cls(hashlib.file_digest(file, "sha256").hexdigest()[:32])
            digest = hashlib.sha256(str(status.st_size).encode())
            for number in range(SAMPLES):
                file.seek((status.st_size - SAMPLE_BYTES) * number // (SAMPLES - 1))
                digest.update(file.read(SAMPLE_BYTES))
        return cls(digest.hexdigest()[:32], int(status.st_mtime))


@dataclass(frozen=True)
class ShardRecord:
    """A part's place in its job. It is stored as the option `shard`, which no fingerprint includes."""

    shard: Shard
    columns: int  # in all parts together
    identity: FileIdentity
    path: str | None  # of the values, unless they came through a pipe
    selector: str | None
    reading: dict[str, Any]  # the options with which the values were read
    version: str

    @classmethod
    def of(cls, shard: Shard, columns: int, values: Source, options: InputOptions) -> "ShardRecord":
        path = os.path.realpath(values.name) if os.path.isfile(values.name) or os.path.isdir(values.name) else None
        given = replace(options, as_=None).given()
        return cls(shard, columns, FileIdentity.of(values), path, values.selector, given, __version__)

    def part_of(self, whole: ResultHeader) -> ResultHeader:
        """The header of this part, from that of the whole result."""
        own, stored = self.shard.of(self.columns), asdict(self)
        stored["witness"] = stored.pop("identity")  # its key in format 1
        return replace(
            whole,
            count=len(own),
            options={**whole.options, "shard": stored},
            names=None if whole.names is None else whole.names[own.start : own.stop],
            times=None if whole.times is None else whole.times[own.start : own.stop],
            flat=whole.flat and bool(own),
        )

    @classmethod
    def split(cls, part: ResultHeader, name: str) -> tuple["ShardRecord", ResultHeader]:
        """The record in the header of the file `name`, and the header without it."""
        options = dict(part.options)
        if not (stored := options.pop("shard", None)):
            raise InputError(f"{name} is a whole result, not a part; give only files that were written with --shard")
        with reading(name):
            identity = FileIdentity(**stored.pop("witness"))
            record = cls(**stored | {"shard": Shard(**stored["shard"]), "identity": identity})
        return record, replace(part, options=options)
