"""A Dask cluster as `Workers`: connecting to it, placing tasks, and saying plainly what went wrong."""

import json
import logging
import os
import time
import uuid
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import dask.config
import numpy as np
from dask.utils import parse_timedelta
from distributed import Client, Future, KilledWorker
from distributed.versions import VersionMismatchWarning

from tightframe_cli import __version__
from tightframe_cli.errors import InputError
from tightframe_cli.execution.dask_worker import pack, task_for, unpack

log = logging.getLogger(__name__)

T = TypeVar("T")
R = TypeVar("R")

PATIENCE = "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT"
NOWHERE = "no-such-worker"  # a task sent here waits until it is dropped
RESTART_PATIENCE = 6  # times as long: once a run has begun, giving up throws work away


class DaskWorkers:
    """The workers of one scheduler, as they come and go."""

    def __init__(self, client: Client, address: str, patience: float) -> None:
        self.client, self.address, self.patience = client, address, patience
        self.task = task_for(__version__)
        self.placed: dict[Future[Any], str] = {}
        self.threads: dict[str, int] = {}

    @property
    def count(self) -> int:
        return sum(self.threads.values())

    def check(self) -> None:
        """Refuse a cluster that has no workers, or one that cannot run this version."""
        if not self._find_workers(self.patience):
            raise InputError(
                f"the Dask scheduler at {self.address} has no workers after {self.patience:g} s; "
                f"start some with `dask worker {self.address}`, or set {PATIENCE} to wait longer"
            )
        with self._explained():
            self.client.run(self.task)
        log.info("Cluster: %s worker(s) with %s thread(s) at %s", len(self.threads), self.count, self.address)

    def load(self, function: Callable[[T], R]) -> Callable[[T], Callable[[], R]]:
        # A task, not scattered data: the scheduler can make it again when every worker that held it has died.
        with self._explained():
            held = self.client.submit(np.asarray, pack(function), key=_key("frame"))
        return partial(self._start, held, [])

    def _start(self, function: "Future[Any]", claims: "list[Future[Any]]", item: object) -> Callable[[], Any]:
        # Left to itself, Dask would queue the tasks on the one worker that already holds the function.
        with self._explained():
            self._require_workers()
            # Dask drops copies beyond one for each waiting task, so a worker that was idle would fetch the frame again.
            while len(claims) < len(self.threads):
                claims.append(self.client.submit(len, function, key=_key("claim"), workers=[NOWHERE]))
            busy = Counter(worker for future, worker in self.placed.items() if not future.done())
            worker = min(self.threads, key=lambda name: busy[name] / self.threads[name])
            future = self.client.submit(
                self.task, function, pack(item), key=_key("block"), workers=[worker], allow_other_workers=True
            )
        self.placed[future] = worker
        return partial(self._answer, future)

    def _answer(self, future: "Future[Any]") -> Any:
        with self._explained():
            while not future.done():
                with suppress(TimeoutError):
                    future.exception(timeout=1)
                self._require_workers()
            del self.placed[future]
            return unpack(future.result())

    def _find_workers(self, patience: float) -> bool:
        for _ in _attempts(patience):
            if threads := self.client.nthreads():
                self.threads = threads
                return True
        return False

    def _require_workers(self) -> None:
        if not self._find_workers(patience := RESTART_PATIENCE * self.patience):
            raise ConnectionError(f"it has had no workers for {patience:g} s")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except ImportError as error:
            raise InputError(
                f"a Dask worker cannot run tightframe {__version__} ({error}); install this version on every worker"
            ) from None
        except KilledWorker:
            raise ConnectionError(
                "one task ended several Dask workers in turn; give them more memory or fewer threads"
            ) from None
        except (OSError, CancelledError) as error:
            raise ConnectionError(f"lost the Dask cluster at {self.address} ({_brief(error)}); run again") from None


@contextmanager
def connect(scheduler: str) -> Iterator[DaskWorkers]:
    patience = float(parse_timedelta(os.environ.get(PATIENCE, "10s")))
    address = _address(scheduler, patience)
    for name in "distributed", "distributed.client":  # they would print a traceback beside each message here
        logging.getLogger(name).setLevel(logging.CRITICAL)
    settings = {"distributed.comm.timeouts.connect": patience, "distributed.admin.large-graph-warning-threshold": 2**60}
    with dask.config.set(settings), _client(address, patience) as client:
        workers = DaskWorkers(client, address, patience)
        workers.check()
        yield workers


def _address(scheduler: str, patience: float) -> str:
    """The address itself, or the one in a scheduler file, which a scheduler that is starting may not have written."""
    if ":" in scheduler and not os.path.exists(scheduler):
        return scheduler
    for _ in _attempts(patience):
        with suppress(OSError, ValueError, LookupError, TypeError):
            if ":" in (address := str(json.loads(Path(scheduler).read_bytes())["address"])):
                return address
    problem = "not a Dask scheduler file" if os.path.exists(scheduler) else "no such file"
    raise InputError(f"--scheduler {scheduler}: {problem}; give tcp://HOST:PORT, or the scheduler's --scheduler-file")


def _client(address: str, patience: float) -> Client:
    try:
        with warnings.catch_warnings(record=True) as caught:
            client = Client(address, timeout=patience, set_as_default=False, name="tightframe")
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"cannot reach a Dask scheduler at {address} ({_brief(error)}); check the address, and that it is running"
        ) from None
    if any(issubclass(warning.category, VersionMismatchWarning) for warning in caught):
        log.warning("the cluster has other versions of Python, Dask or NumPy than this machine; tasks may fail")
    return client


def _attempts(seconds: float) -> Iterator[None]:
    """Yield at once, and then ten times a second until the time is up."""
    deadline = time.monotonic() + seconds
    yield
    while time.monotonic() < deadline:
        time.sleep(0.1)
        yield


def _key(kind: str) -> str:
    """A task's name. Without one Dask would hash its arguments."""
    return f"tightframe_{kind}-{uuid.uuid4().hex}"


def _brief(error: BaseException) -> str:
    return str(error).partition("\n")[0][:160] or type(error).__name__
