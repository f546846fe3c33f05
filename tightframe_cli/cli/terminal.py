"""Standard error: the summary, warnings and progress bars. Users' text is shown, never obeyed."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from tightframe_cli.cli.startup import limit_blas_threads
from tightframe_cli.execution.resources import usable_cores

log = logging.getLogger("tightframe_cli")


def printable(text: object) -> str:
    """The text with control characters spelled out, so that none can act on a terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(text))


def say(text: str) -> None:
    print(*map(printable, text.split("\n")), sep="\n", file=sys.stderr, flush=True)


class _Lines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(("Warning: " if record.levelno >= logging.WARNING else "") + printable(record.getMessage()))


@contextmanager
def running(threads: int | None, quiet: bool) -> Iterator[None]:
    """The setting of every command: its threads, its progress bars and its summary."""
    from tightframe_cli.execution.parallel import use_threads

    started = time.monotonic()
    limit_blas_threads()
    log.handlers = [_Lines()]
    log.setLevel(logging.WARNING if quiet else logging.INFO)
    with ExitStack() as stack:
        progress = stack.enter_context(_bars()) if sys.stderr.isatty() and not quiet else None
        stack.enter_context(use_threads(threads or usable_cores(), progress))
        yield
    log.info("Time: %.1f s", time.monotonic() - started)


@contextmanager
def _bars() -> Iterator[Callable[[str, int, int], None]]:
    from rich.console import Console
    from rich.progress import Progress, TaskID

    tasks: dict[str, TaskID] = {}
    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:

        def show(label: str, done: int, total: int) -> None:
            if label not in tasks:
                tasks[label] = bars.add_task(label.capitalize())
            bars.update(tasks[label], completed=done, total=total, visible=done < total)

        yield show
