"""The cores and memory that this process may really use, on a laptop, in a container or in a cluster job."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tightframe_cli.errors import InputError

PROC = Path("/proc")
CGROUP = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    """The least of the CPU affinity, the cgroup quota and `SLURM_CPUS_PER_TASK`."""
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    for group in _cgroups("cpu"):
        quota = _text(group / "cpu.max") or _text(group / "cpu.cfs_quota_us") + _text(group / "cpu.cfs_period_us")
        if found := re.match(r"(\d+)\s+(\d+)", quota):
            limits.append(math.ceil(int(found[1]) / int(found[2])))
    if (granted := os.environ.get("SLURM_CPUS_PER_TASK", "")).isdecimal():
        limits.append(int(granted))
    return max(1, min(limits))


def usable_memory() -> float:
    """The bytes that can still be allocated: the least that the machine, the cgroups and `ulimit -v` leave."""
    limits = [1024 * _number(PROC / "meminfo", "MemAvailable:", math.inf)]
    with suppress(AttributeError, ValueError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for group in _cgroups("memory"):
        limit = min(_number(group / name, "", math.inf) for name in ("memory.max", "memory.limit_in_bytes"))
        held = (
            "(?:anon|total_rss) ",
            "(?:total_)?shmem ",
        )  # files in a tmpfs cannot be dropped as other cached files can
        limits.append(limit - sum(_number(group / "memory.stat", label, 0) for label in held))
    address_space = _number(PROC / "self/limits", "Max address space", math.inf)
    limits.append(address_space - 1024 * _number(PROC / "self/status", "VmSize:", 0))
    return max(0, min(limits))


def require_memory(size: float, purpose: str, remedy: str) -> None:
    """Refuse, before allocating them, `size` bytes that would not fit."""
    if size > 2**24 and size > (usable := usable_memory()):
        raise InputError(f"{purpose} needs about {_in_gib(size)} of memory, and {_in_gib(usable)} is free; {remedy}")


def _in_gib(size: float) -> str:
    return f"{size / 2**30:,.1f} GiB"


def _cgroups(controller: str) -> Iterator[Path]:
    """The folders of this process's cgroup and its ancestors, in version 2 or 1."""
    for line in _text(PROC / "self/cgroup").splitlines():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = Path(name.lstrip("/"))
            yield from (CGROUP / controllers / ancestor for ancestor in (group, *group.parents))


def _number(path: Path, label: str, default: float) -> float:
    found = re.search(rf"^{label}\s*(\d+)", _text(path), re.MULTILINE)
    return int(found[1]) if found else default


def _text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
