"""Threads and memory follow what the job was granted."""

import os
import threading

import pytest
from threadpoolctl import threadpool_info

from tightframe_cli.errors import InputError
from tightframe_cli.execution import parallel, resources


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """64 cores and 2 GiB to spare, with a function that writes files under /proc and /sys/fs/cgroup."""

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    monkeypatch.setattr(resources, "PROC", tmp_path / "proc")
    monkeypatch.setattr(resources, "CGROUP", tmp_path / "cgroup")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.delenv("SLURM_CPUS_PER_TASK", raising=False)
    write({"proc/meminfo": f"MemAvailable:  {2**21} kB\n"})
    return write


VERSION_2 = {
    "proc/self/cgroup": "0::/job/step\n",
    "cgroup/job/step/cpu.max": "max 100000\n",
    "cgroup/job/cpu.max": "550000 100000\n",
    "cgroup/job/step/memory.max": "max\n",
    "cgroup/job/memory.max": f"{2**30}\n",
    "cgroup/job/memory.stat": f"anon {2**27}\nfile {2**29}\nshmem {2**27}\n",
}
VERSION_1 = {
    "proc/self/cgroup": "4:memory:/job\n3:cpu,cpuacct:/job\n",
    "cgroup/cpu,cpuacct/cpu.cfs_quota_us": "-1\n",
    "cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000\n",
    "cgroup/cpu,cpuacct/job/cpu.cfs_quota_us": "600000\n",
    "cgroup/cpu,cpuacct/job/cpu.cfs_period_us": "100000\n",
    "cgroup/memory/job/memory.limit_in_bytes": f"{2**30}\n",
    "cgroup/memory/job/memory.stat": f"total_rss {2**28}\n",
}


@pytest.mark.parametrize("cgroup", [VERSION_1, VERSION_2])
def test_the_least_limit_holds(machine, monkeypatch, cgroup):
    assert (resources.usable_cores(), resources.usable_memory()) == (64, 2**31)
    machine(cgroup)
    assert (resources.usable_cores(), resources.usable_memory()) == (6, 3 * 2**28)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "3")
    assert resources.usable_cores() == 3
    with pytest.raises(InputError, match=r"this needs about 1.0 GiB of memory, and 0.8 GiB is free; do that"):
        resources.require_memory(2**30, "this", "do that")


def test_the_map_is_ordered_and_bounded_and_does_not_nest():
    import faiss  # noqa: F401  # which brings OpenMP, and a BLAS that runs on it

    drawn = []

    def task(item):
        inner = parallel.map_all(lambda _: threading.get_ident(), range(3))
        assert set(inner) == {threading.get_ident()} != {threading.main_thread().ident}
        assert {library["num_threads"] for library in threadpool_info()} == {1}
        return item

    with parallel.use_threads(3):
        for number, answer in enumerate(parallel.ordered_map(task, (drawn.append(i) or i for i in range(40)), 40)):
            assert answer == number
            assert len(drawn) <= number + 6
