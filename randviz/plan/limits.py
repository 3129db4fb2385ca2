"""The cores and the memory that this process may use, within its container or its Slurm job."""

import math
import os
from collections.abc import Iterator
from functools import cache
from itertools import takewhile
from pathlib import Path

import psutil

MEMBERSHIP, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def core_count() -> int:
    limits = [psutil.cpu_count(logical=False) or os.cpu_count() or 1, *_cpu_quotas()]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    return min(limits + _from_slurm("SLURM_CPUS_ON_NODE"))


def free_host_bytes() -> int:
    limits = [*_memory_limits(), *(mib * 2**20 for mib in _from_slurm("SLURM_MEM_PER_NODE"))]
    used = psutil.Process().memory_info().rss
    return min([psutil.virtual_memory().available, *(limit - used for limit in limits)])


def _from_slurm(variable: str) -> list[int]:
    """Not every cluster enforces a job's share with cgroups. 0 means the whole node."""
    text = os.environ.get(variable, "")
    return [int(text)] if text.isdigit() and int(text) else []


@cache
def _cpu_quotas() -> list[int]:
    # A quota and its period: in one file in cgroup v2, and in two in v1.
    names = "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"
    pairs = (_numbers(folder, *names) for folder in _cgroups("cpu"))
    return [math.ceil(pair[0] / pair[1]) for pair in pairs if pair]


@cache
def _memory_limits() -> list[int]:
    names = "memory.max", "memory.limit_in_bytes"
    return [limit for folder in _cgroups("memory") for limit in _numbers(folder, *names)]


def _cgroups(controller: str) -> Iterator[Path]:
    """This process's group and those above it. Slurm sets its limits on one of the latter."""
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else ():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):  # v2 names none
            mount, group = CGROUPS / (controllers and controller), Path(path.lstrip("/"))
            yield from (mount / part for part in (group, *group.parents))


def _numbers(folder: Path, *names: str) -> list[int]:
    """Empty where there is no limit, which reads "max" in v2 and -1 in v1."""
    files = [folder / name for name in names if os.access(folder / name, os.R_OK)]
    words = (word for file in files for word in file.read_text().split())
    return [int(word) for word in takewhile(str.isdigit, words)]
