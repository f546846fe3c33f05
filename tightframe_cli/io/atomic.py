"""Outputs that appear whole or not at all."""

import errno
import os
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tightframe_cli.errors import InputError
from tightframe_cli.io.model import Source

STANDARD_OUTPUT = ("-", "/dev/stdout")


def is_stream(output: str) -> bool:
    """Whether the output is a pipe or a device, which can be written to but not replaced."""
    return output in STANDARD_OUTPUT or (os.path.exists(output) and not os.path.isfile(output))


def check_output(output: str, inputs: Iterable[Source]) -> None:
    """Refuse an output that is one of the inputs, by any path or link, or that cannot be written."""
    if output in STANDARD_OUTPUT:
        return
    if os.path.isdir(output) or not os.path.basename(output):
        raise InputError(f"the output {output!r} is a folder; name a file in it")
    if os.path.exists(output) and not os.access(output, os.W_OK):
        raise InputError(f"{output} cannot be written: it is read-only")
    if is_stream(output):
        return
    for source in inputs:
        with suppress(OSError):
            original = os.fstat(0) if source.name == "standard input" else os.stat(source.name)
            if os.path.samestat(original, os.stat(output)):
                raise InputError(f"the output {output} is also an input ({source.name}); choose another name")
    with _writing(output), _beside(Path(os.path.realpath(output))), suppress(FileNotFoundError):
        os.stat(output)  # the name itself may be too long


@contextmanager
def atomic_output(output: str) -> Iterator[Path]:
    """An empty temporary file, which becomes `output` if the block ends well and is removed if not."""
    with _writing(output):
        if is_stream(output):
            with tempfile.TemporaryDirectory(prefix="tightframe-") as folder:
                (spool := Path(folder) / "output").touch()
                yield spool
                _pour(spool, output)
            return
        target = Path(os.path.realpath(output))  # a symbolic link keeps pointing at the output
        with _beside(target) as temporary:
            yield temporary
            with temporary.open("r+b") as file:
                os.fsync(file.fileno())
            with suppress(OSError):
                shutil.copymode(target, temporary)
            os.replace(temporary, target)


@contextmanager
def _beside(target: Path) -> Iterator[Path]:
    temporary = target.with_name(f".{target.name[:40]}.{secrets.token_hex(6)}.tmp")
    try:
        temporary.touch(exist_ok=False)
        yield temporary
    finally:
        with suppress(OSError):
            temporary.unlink()


def _pour(spool: Path, output: str) -> None:
    with spool.open("rb") as file:
        if output in STANDARD_OUTPUT:
            shutil.copyfileobj(file, sys.stdout.buffer)
            sys.stdout.buffer.flush()
        else:
            with open(output, "wb") as stream:
                shutil.copyfileobj(file, stream)


@contextmanager
def _writing(output: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if isinstance(error, ConnectionError | TimeoutError) or not error.errno:  # a closed pipe is no fault
            raise
        cause = "its folder does not exist" if error.errno == errno.ENOENT else os.strerror(error.errno).lower()
        raise InputError(f"{'standard output' if output == '-' else output} cannot be written: {cause}") from None
