"""The cores and the memory that this process may use, which on a shared host are not all."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from math import ceil
from pathlib import Path

WORKER_BYTES = 2**30
"""This much is allowed for each worker, and for the process that starts them."""

_CGROUPS = Path("/sys/fs/cgroup")
_OWN_CGROUPS = Path("/proc/self/cgroup")


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    quotas = [*_limits("", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min([cores, *(ceil(quota / period) for quota, period in quotas)])


def usable_bytes() -> int:
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limits = [*_limits("", "memory.max"), *_limits("memory", "memory.limit_in_bytes")]
    return min([installed, *(limit for [limit] in limits)])


def default_workers() -> int:
    """Return one for each core, or as many as the memory holds if that is fewer."""
    return max(min(usable_cores(), usable_bytes() // WORKER_BYTES - 1), 1)


def _limits(controller: str, *files: str) -> Iterator[list[int]]:
    """Yield the numbers in these files, for each control group around this process that sets them.

    Containers and job schedulers limit a process this way. Version 2 has no `controller`.
    """
    lines = _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else []
    for _, controllers, path in (line.split(":", 2) for line in lines):
        if controller in controllers.split(","):
            own = Path(path.lstrip("/"))
            for folder in (_CGROUPS / controller / group for group in (own, *own.parents)):
                # No limit is written as "max", or as -1.
                with suppress(OSError, ValueError):
                    words = " ".join((folder / file).read_text() for file in files).split()
                    if min(numbers := list(map(int, words))) > 0:
                        yield numbers
