"""The workers that `--scheduler` names. Without that option Dask is not imported, and no socket is opened."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from tightframe_cli.errors import InputError
from tightframe_cli.execution.parallel import Workers


@contextmanager
def open_workers(scheduler: str | None) -> Iterator[Workers | None]:
    """The checked workers of the scheduler at this address or in this file."""
    if scheduler is None:
        yield None
    elif not find_spec("distributed"):
        raise InputError("--scheduler needs Dask; install tightframe with its cluster extra: pip install '.[cluster]'")
    else:
        from tightframe_cli.execution.dask_client import connect

        with connect(scheduler) as workers:
            yield workers
