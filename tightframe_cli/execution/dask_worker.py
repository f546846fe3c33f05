"""What runs on a Dask worker.

Functions, items and answers travel as arrays of bytes. So the scheduler needs NumPy but no tightframe, and a worker
looks at its own version before it unpacks anything.
"""

import pickle
import threading
import traceback
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.linalg  # noqa: F401  # its BLAS can only be limited once it is loaded
from distributed.protocol.pickle import dumps
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from tightframe_cli.errors import InputError
from tightframe_cli.execution.parallel import use_threads

Parcel = NDArray[np.uint8]

_functions: dict[int, Callable[[Any], Any]] = {}  # by the id of their parcel, for as long as Dask keeps it
_unpacking = threading.Lock()


def pack(content: object) -> Parcel:
    return np.frombuffer(dumps(content), np.uint8)


def unpack(parcel: Parcel) -> Any:
    return pickle.loads(parcel.data)


def apply(function: Parcel, item: Parcel) -> Parcel:
    """`function(item)` on one core."""
    try:
        compute = _unpacked_once(function)
        with use_threads(1):
            return pack(compute(unpack(item)))
    except (InputError, ImportError, MemoryError):
        raise
    except Exception:
        failure = traceback.format_exc()  # as text: Dask leaves a task pending if its error does not pickle well
    raise RuntimeError(f"a task failed on a Dask worker:\n{failure}")


def _unpacked_once(function: Parcel) -> Any:
    with _unpacking:
        if id(function) not in _functions:
            _functions[id(function)] = unpack(function)
            weakref.finalize(function, _functions.pop, id(function))
            threadpool_limits(1)  # for good, or a task that ends would lift the limit from those still running
        return _functions[id(function)]


def task_for(version: str) -> Callable[..., Parcel | None]:
    """`apply` behind a check of the worker's version; without arguments, the check alone.

    A nested function is sent as code, not by name, so it also runs where tightframe is missing.
    """

    def task(*parcels: Any, dask_worker: Any = None) -> Any:  # `Client.run` fills in `dask_worker`
        from distributed import get_worker

        try:
            from tightframe_cli import __version__ as found
        except ImportError:
            found = ""
        if found != version:
            has = f"tightframe {found}" if found else "no tightframe"
            raise ImportError(f"{(dask_worker or get_worker()).address} has {has}")
        from tightframe_cli.execution.dask_worker import apply

        return apply(*parcels) if parcels else None

    return task
