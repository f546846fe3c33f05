"""From an argument, `FILE::selector` or a pipe, to a file that can be read in any order."""

import gzip
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from tightframe_cli.errors import InputError
from tightframe_cli.io.model import Source

# What is spooled now, by name: a pipe can be read only once, but `-::x,y` and `-::value` both need it.
_spooled: dict[str, Path] = {}


@contextmanager
def open_source(text: str) -> Iterator[Source]:
    """The input that `text` names. Pipes and gzipped files are copied to a temporary file that lasts as the block."""
    name, _, selector = (text, "", "") if os.path.exists(text) else text.partition("::")
    shown = "standard input" if name == "-" else name
    with ExitStack() as stack:
        try:
            path = _spooled.get(name) or _seekable(name, stack)
            if path.stat().st_size == 0:
                raise InputError(f"{shown} is empty")
        except FileNotFoundError:
            hint = "; a selector needs two colons, FILE::selector" * os.path.isfile(name.rpartition(":")[0])
            raise InputError(f"{shown}: no such file{hint}") from None
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"{shown} cannot be read: {getattr(error, 'strerror', None) or error}") from None
        yield Source(shown, path, selector or None)


def first_bytes(path: Path, count: int) -> bytes:
    with path.open("rb") as file:
        return file.read(count)


def _seekable(name: str, stack: ExitStack) -> Path:
    path = Path(name)
    if name == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("`-` stands for standard input, but nothing is piped in")
        path = _spool(name, sys.stdin.buffer, stack)
    elif path.is_dir():
        raise InputError(f"{name} is a folder; name a file in it")
    elif not path.is_file() or name == "/dev/stdin":
        with path.open("rb") as pipe:
            path = _spool(name, pipe, stack)
    if first_bytes(path, 2) == b"\x1f\x8b":
        with gzip.open(path) as unpacked:
            path = _spool(name, unpacked, stack)
    return path


def _spool(name: str, stream: BinaryIO | gzip.GzipFile, stack: ExitStack) -> Path:
    copy = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="tightframe-"))) / "input"
    with copy.open("wb") as file:
        shutil.copyfileobj(stream, file, 2**20)
    _spooled[name] = copy
    stack.callback(_spooled.pop, name, None)
    return copy
