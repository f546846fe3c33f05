"""Preloaded into a Dask worker: logs what it unpacks, and lets the test kill or stall it at a block."""

import os
import pickle
import signal
import time
from pathlib import Path

from threadpoolctl import threadpool_info

from tightframe_cli.execution import dask_worker

log, orders = Path(f"{os.getpid()}.log"), Path(f"{os.getpid()}.orders")


def spy(parcel):
    content = pickle.loads(parcel)
    with log.open("a") as file:
        threads = max(library["num_threads"] for library in threadpool_info())
        print("function" if callable(content) else f"block-on-{threads}", file=file)
    while orders.exists() and log.read_text().count("block") > 1:
        if orders.read_text() == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(0.05)
    return content


dask_worker.unpack = spy
