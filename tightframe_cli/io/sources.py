"""From arguments, `FILE::selector` or a pipe, to files that can be read in any order."""

import gzip
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from tightframe_cli.errors import InputError
from tightframe_cli.io.model import Source


@contextmanager
def open_inputs(*texts: str) -> Iterator[list[Source]]:
    """The inputs of one command. Each file is opened once, and its inputs know of each other's selectors."""
    named = [(text, "") if os.path.exists(text) else text.partition("::")[::2] for text in texts]
    if named.count(("-", "")) > 1:
        raise InputError("two inputs are both standard input; give one as a file, or select with -::NAME")
    keys, files, sources = [name if name == "-" else os.path.realpath(name) for name, _ in named], {}, []
    with ExitStack() as stack:
        for number, (name, selector) in enumerate(named):
            if keys[number] not in files:
                files[keys[number]] = _open(name, stack)
            claimed = tuple(named[n][1] for n, key in enumerate(keys) if key == keys[number] and n != number)
            shown = files[keys[number]].name if name == "-" else name
            sources.append(replace(files[keys[number]], name=shown, selector=selector or None, claimed=claimed))
        yield sources


@contextmanager
def open_source(text: str) -> Iterator[Source]:
    with open_inputs(text) as [source]:
        yield source


def first_bytes(path: Path, count: int) -> bytes:
    with path.open("rb") as file:
        return file.read(count)


def _open(name: str, stack: ExitStack) -> Source:
    """Pipes and gzipped files are copied to a temporary file that lasts as long as the stack."""
    path, shown = Path(name), "standard input" if name == "-" else name
    try:
        if name == "-":
            if sys.stdin is None or sys.stdin.isatty():
                raise InputError("`-` stands for standard input, but nothing is piped in")
            path = _spool(sys.stdin.buffer, stack)
        elif path.is_dir():
            return Source(name, path)
        elif not path.is_file() or name == "/dev/stdin":
            path = _spool(stack.enter_context(path.open("rb")), stack)
        if first_bytes(path, 2) == b"\x1f\x8b":
            with gzip.open(path) as unpacked:
                path = _spool(unpacked, stack)
        if path.stat().st_size == 0:
            raise InputError(f"{shown} is empty")
    except FileNotFoundError:
        hint = "; a selector needs two colons, FILE::selector" * os.path.isfile(name.rpartition(":")[0])
        hint = hint or f"; a column is written FILE::{name}" * name.replace(",", "").isidentifier()
        raise InputError(f"{shown}: no such file{hint}") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{shown} cannot be read: {getattr(error, 'strerror', None) or error}") from None
    return Source(shown, path)


def _spool(stream: BinaryIO | gzip.GzipFile, stack: ExitStack) -> Path:
    copy = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="tightframe-"))) / "input"
    with copy.open("wb") as file:
        shutil.copyfileobj(stream, file, 2**20)
    return copy
