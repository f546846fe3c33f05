"""One ordered, bounded `map`, over local threads or any other workers.

Only the outermost map that has several items runs in parallel. So many signals are spread by columns, one
signal by rows, and the same code serves both. BLAS keeps to one thread unless `blas_threads` lends it more.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, Protocol, TypeVar

from threadpoolctl import threadpool_limits

T = TypeVar("T")
R = TypeVar("R")
Progress = Callable[[str, int, int], None]  # the task's label, steps done, steps in all


class Workers(Protocol):
    """Somewhere to run tasks."""

    @property
    def count(self) -> int:
        """How many tasks can run at once."""

    def load(self, function: Callable[[T], R]) -> Callable[[T], Callable[[], R]]:
        """Hand over `function` once. The result starts it on an item, and returns a call that waits for the answer."""


class Threads:
    """Workers in this process. NumPy and SciPy release the GIL."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.closed = threading.Event()
        self.pool = ThreadPoolExecutor(count, initializer=self._start_thread)

    def _start_thread(self) -> None:
        _closed.set(self.closed)
        threadpool_limits(1, "openmp")  # OpenMP keeps a limit for each thread, and a new one does not inherit it

    def load(self, function: Callable[[T], R]) -> Callable[[T], Callable[[], R]]:
        return lambda item: self.pool.submit(function, item).result

    def close(self) -> None:
        """Drop the waiting tasks; running ones stop at their next map."""
        self.closed.set()
        self.pool.shutdown(wait=False, cancel_futures=True)


# A new thread starts with these unset, which is what makes inner maps serial and silent.
_threads: ContextVar[Threads | None] = ContextVar("threads", default=None)
_progress: ContextVar[Progress | None] = ContextVar("progress", default=None)
_closed: ContextVar[threading.Event | None] = ContextVar("closed", default=None)


@contextmanager
def use_threads(count: int, progress: Progress | None = None) -> Iterator[None]:
    """Let maps in this block use `count` threads and report to `progress`, and keep the loaded BLAS to one thread."""
    threads = Threads(count)
    tokens = _threads.set(threads), _progress.set(progress)
    try:
        with threadpool_limits(1):
            yield
    finally:
        _threads.reset(tokens[0])
        _progress.reset(tokens[1])
        threads.close()


def thread_count() -> int:
    """The threads that the caller may use: 1 inside a task."""
    threads = _threads.get()
    return threads.count if threads else 1


@contextmanager
def blas_threads() -> Iterator[None]:
    """Lend the caller's threads to BLAS and OpenMP, for one large call into a library that is already imported."""
    if thread_count() == 1:
        yield
    else:
        with threadpool_limits(thread_count()):
            yield


def ordered_map(
    function: Callable[[T], R],
    items: Iterable[T],
    total: int,
    label: str | None = None,
    workers: Workers | None = None,
) -> Iterator[R]:
    """`map` over `total` items, drawn only as workers need them. With a `label` it shows progress."""
    if workers is None and min(total, thread_count()) > 1:
        workers = _threads.get()
    answers = _in_parallel(function, items, workers) if workers else _in_turn(function, items)
    return tracked(answers, total, label) if label else answers


def map_all(function: Callable[[T], R], items: Sequence[T], label: str | None = None) -> list[R]:
    """`ordered_map`, all at once."""
    return list(ordered_map(function, items, len(items), label))


def call_all(*calls: Callable[[], Any]) -> list[Any]:
    """The results of several independent calls."""
    return map_all(lambda call: call(), calls)


def for_slices(function: Callable[[slice], Any], length: int, step: int) -> None:
    """Call `function` on each slice of `step` indices below `length`; each thread takes one run of them."""
    pieces = slices(length, step)
    count = min(thread_count(), len(pieces))
    runs = [pieces[len(pieces) * i // count : len(pieces) * (i + 1) // count] for i in range(count)]
    map_all(partial(_call_on_each, function), runs)


def slices(length: int, step: int) -> list[slice]:
    """Slices of at most `step` indices that cover `length`, as even as can be."""
    count = -(-length // max(1, step))
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]


def tracked(items: Iterable[T], total: int, label: str) -> Iterator[T]:
    """Pass `items` on, reporting the progress."""
    report = _progress.get() or (lambda *_: None)
    report(label, 0, total)
    for done, item in enumerate(items, 1):
        report(label, done, total)
        yield item


def _call_on_each(function: Callable[[T], Any], items: Iterable[T]) -> None:
    for item in items:
        function(item)


def _in_turn(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    closed = _closed.get()
    for item in items:
        if closed and closed.is_set():
            raise CancelledError
        yield function(item)


def _in_parallel(function: Callable[[T], R], items: Iterable[T], workers: Workers) -> Iterator[R]:
    start = workers.load(function)
    running: deque[Callable[[], R]] = deque()
    for item in items:
        running.append(start(item))
        if len(running) >= 2 * workers.count:
            yield running.popleft()()
    while running:
        yield running.popleft()()
