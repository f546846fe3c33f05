"""`--scheduler`, with a real scheduler and worker processes on loopback."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from cluster_support import Cluster, assert_same_result, wait_until, write_inputs, write_shared_inputs
from support import Tool

from tightframe_cli import __version__
from tightframe_cli.errors import InputError
from tightframe_cli.execution.cluster import open_workers
from tightframe_cli.execution.parallel import ordered_map

DENOISE = ("denoise", "points.h5", "values.h5", "--method", "frame")
IMPATIENT = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "1s"}
ABSENT = "raise ModuleNotFoundError('tightframe_cli')"


def shadowing(folder, module, code):
    """An environment in which this code stands in for a module."""
    folder.mkdir(exist_ok=True)
    (folder / f"{module}.py").write_text(code)
    return {"PYTHONPATH": str(folder)}


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """Inputs, and their local result."""
    tool = Tool(tmp_path_factory.mktemp("client"))
    write_inputs(tool, signals=160)
    tool(*DENOISE, "-o", "local.h5")
    return tool


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    """A scheduler that has no tightframe."""
    folder = tmp_path_factory.mktemp("cluster")
    with Cluster(folder, shadowing(folder / "bare", "tightframe_cli", ABSENT)) as cluster:
        yield cluster


def with_workers(cluster, count):
    """Start or kill workers until there are `count`, and clear their logs."""
    alive = [worker for worker in cluster.processes[1:] if worker.poll() is None]
    for worker in alive[count:]:
        worker.kill()
        worker.wait()
    spied = ("--preload", str(Path(__file__).with_name("worker_spy.py")))
    alive += [cluster.start_worker(*spied, env={"OPENBLAS_NUM_THREADS": "2"}) for _ in range(count - len(alive))]
    cluster.wait_for(count)
    for worker in alive:
        (cluster.folder / f"{worker.pid}.log").write_text("")
    return alive[:count]


def seen(cluster, worker):
    return (cluster.folder / f"{worker.pid}.log").read_text().split()


def order(cluster, worker, what):
    """Make a worker die or stall at its second block."""
    (orders := cluster.folder / f"{worker.pid}.orders").write_text(what)
    return orders


def test_two_workers_share_the_blocks_and_get_the_frame_once(job, scheduler):
    workers = with_workers(scheduler, 2)
    job(*DENOISE, "--scheduler", scheduler.address, "-o", "dask.h5")
    assert_same_result(job.folder / "dask.h5", job.folder / "local.h5")
    for worker in workers:
        first, *others = seen(scheduler, worker)
        assert (first, set(others)) == ("function", {"block-on-1"})
    wait_until(lambda: not any(scheduler.client.has_what().values()))


def test_an_idle_worker_keeps_the_frame(scheduler):
    pair = with_workers(scheduler, 2)
    with open_workers(scheduler.address) as workers:
        start = workers.load(lambda seconds: time.sleep(seconds))
        for _ in range(2):
            for wait in [start(0.3), start(0.3)]:
                wait()
            scheduler.client.amm.run_once()
            time.sleep(0.3)
    assert [seen(scheduler, worker).count("function") for worker in pair] == [1, 1]


def test_classify_through_a_scheduler_file(job, scheduler):
    workers = with_workers(scheduler, 2)
    job("classify", "points.h5", "labels.h5", "-o", "classes.h5")
    job("classify", "points.h5", "labels.h5", "--scheduler", scheduler.file, "-o", "dask.h5")
    assert_same_result(job.folder / "dask.h5", job.folder / "classes.h5")
    assert any(seen(scheduler, worker) for worker in workers)


@pytest.mark.parametrize("kind", ["series", "cells", "mixed"])
def test_the_default_gives_the_local_result(tool, scheduler, kind):
    with_workers(scheduler, 2)
    job = write_shared_inputs(tool, kind)
    tool(*job, "-o", "local.h5")
    tool(*job, "--scheduler", scheduler.address, "-o", "dask.h5")
    assert_same_result(tool.folder / "dask.h5", tool.folder / "local.h5")


def test_items_are_drawn_as_needed_and_a_mistake_stays_an_input_error(scheduler):
    def square(number):
        if number == 20:
            raise InputError("twenty")
        return number**2

    with_workers(scheduler, 2)
    items = iter(range(1000))
    with open_workers(scheduler.address) as workers:
        answers = ordered_map(square, items, 1000, workers=workers)
        assert [next(answers) for _ in range(20)] == [number**2 for number in range(20)]
        with pytest.raises(InputError, match="twenty"):
            next(answers)
    assert next(items) <= 20 + 2 * workers.count


def test_an_error_too_deep_to_pickle_still_arrives(scheduler):
    def endless(number):
        return endless(number)

    with_workers(scheduler, 2)
    with open_workers(scheduler.address) as workers, pytest.raises(RuntimeError, match="RecursionError"):
        next(ordered_map(endless, [0], 1, workers=workers))


def test_a_worker_killed_in_mid_run_changes_nothing(job, scheduler):
    doomed, _ = with_workers(scheduler, 2)
    order(scheduler, doomed, "die")
    job(*DENOISE, "--scheduler", scheduler.address, "-o", "dask.h5")
    assert doomed.wait(10) == -9
    assert_same_result(job.folder / "dask.h5", job.folder / "local.h5")


def test_a_late_worker_carries_on_when_the_only_holder_of_the_frame_has_died(job, scheduler):
    [doomed] = with_workers(scheduler, 1)
    order(scheduler, doomed, "die")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(job, *DENOISE, "--scheduler", scheduler.address, "-o", "dask.h5")
        assert doomed.wait(120) == -9
        with_workers(scheduler, 1)
        running.result()
    assert_same_result(job.folder / "dask.h5", job.folder / "local.h5")


def test_a_late_worker_of_another_version_computes_nothing(job, scheduler, tmp_path):
    [first] = with_workers(scheduler, 1)
    stalled = order(scheduler, first, "stall")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(job.refuses, *DENOISE, "--scheduler", scheduler.address)
        wait_until(lambda: len(seen(scheduler, first)) > 2)
        scheduler.start_worker(env=shadowing(tmp_path, "tightframe_cli", "__version__ = '0.0.1'"))
        scheduler.wait_for(2)
        stalled.unlink()
        message = running.result()
    with_workers(scheduler, 0)
    assert f"cannot run tightframe {__version__}" in message
    assert "has tightframe 0.0.1" in message


def test_a_cluster_without_workers_or_without_tightframe_is_refused_at_once(job, scheduler, tmp_path):
    with_workers(scheduler, 0)
    empty = job.refuses(*DENOISE, "--scheduler", scheduler.address, env=IMPATIENT)
    scheduler.start_worker(env=shadowing(tmp_path, "tightframe_cli", ABSENT))
    scheduler.wait_for(1)
    [address] = scheduler.client.nthreads()
    bare = job.refuses(*DENOISE, "--scheduler", scheduler.address)
    with_workers(scheduler, 0)
    assert "has no workers" in empty
    assert f"{address} has no tightframe" in bare
    assert "Graph:" not in empty + bare


def test_a_lost_scheduler_ends_the_run_without_an_output(job, tmp_path):
    with Cluster(tmp_path) as cluster, ThreadPoolExecutor() as pool:
        [worker] = with_workers(cluster, 1)
        order(cluster, worker, "stall")
        running = pool.submit(job, *DENOISE, "--scheduler", cluster.address, "-o", "lost.h5", status=1, env=IMPATIENT)
        wait_until(lambda: len(seen(cluster, worker)) > 2)
        cluster.client.close()
        cluster.scheduler.kill()
        assert "lost the Dask cluster" in running.result().stderr
    assert not list(job.folder.glob("*lost*"))


def test_a_closed_port_and_a_wrong_file_are_refused(job):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        message = job.refuses(*DENOISE, "--scheduler", address, env=IMPATIENT)
    assert f"cannot reach a Dask scheduler at {address}" in message
    assert "not a Dask scheduler file" in job.refuses(*DENOISE, "--scheduler", "points.h5", env=IMPATIENT)


def test_without_the_option_there_is_no_socket_and_no_need_of_dask(job, tmp_path):
    guard = "import os, sys\nsys.modules['distributed'] = None\n"
    guard += "sys.addaudithook(lambda event, _: event == 'socket.__new__' and os._exit(99))"
    env = shadowing(tmp_path, "sitecustomize", guard)
    job(*DENOISE, "--shard", "0/80", "-o", "part.h5", env=env)
    assert "pip install '.[cluster]'" in job.refuses(*DENOISE, "--scheduler", "scheduler.json", env=env)
