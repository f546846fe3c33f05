"""Workers in processes of their own, for tasks of many small steps, which threads would take turns at."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from tightframe_cli.execution.parallel import Workers

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Processes:
    count: int
    pool: ProcessPoolExecutor

    def load(self, function: Callable[[T], R]) -> Callable[[T], Callable[[], R]]:
        return lambda item: self.pool.submit(function, item).result


@contextmanager
def open_processes(count: int) -> Iterator[Workers | None]:
    """`count` workers that end with the block; None where one would do. They inherit the cap on BLAS threads."""
    if count < 2:
        yield None
        return
    with ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _follow_parent) as pool:
        try:
            yield Processes(count, pool)
        except BrokenProcessPool:
            raise OSError("a worker process was killed, perhaps for lack of memory; try fewer --threads") from None
        except BaseException:
            for child in multiprocessing.active_children():
                child.terminate()
            raise


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it is killed."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()
