"""How many CPUs this process may use, and the OpenMP settings that let processes share them."""

import math
import os
from contextlib import suppress
from pathlib import Path

CGROUP = Path("/sys/fs/cgroup")
SHORT_SPIN = {"OMP_WAIT_POLICY": "PASSIVE", "GOMP_SPINCOUNT": "500"}
"""An idle OpenMP thread spins for microseconds, and then sleeps.

By default it spins for milliseconds, on a core that another process's thread needs to reach its own barrier, and two
trainings at once take ten times as long as one. The short spin spares a lone process the cost of waking its threads.
"""


def count() -> int:
    """The CPUs that this process may run on, or its container's quota if that is lower."""
    return min(_visible(), _quota() or _visible())


def configure_threads() -> None:
    """Set the OpenMP variables that the user has not. Call it before importing torch, which reads them once."""
    if SHORT_SPIN.keys().isdisjoint(os.environ):
        os.environ.update(SHORT_SPIN)
    if count() < _visible():  # torch would start a thread for each core of the host.
        os.environ.setdefault("OMP_NUM_THREADS", str(count()))


def threads_for_each(jobs: int) -> int:
    """Threads for each of several jobs that run side by side. A number that the user set holds for each job."""
    given = os.environ.get("OMP_NUM_THREADS", "")
    is_set_by_user = given.isdecimal() and int(given) not in (0, count())  # `configure_threads` may set `count()`.
    return int(given) if is_set_by_user else max(1, count() // jobs)


def _visible() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _quota() -> int | None:
    """The container's CPU quota, rounded up, from cgroup v2 or v1. None if it has no limit (`max` or -1)."""
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):
            quota, period = map(int, " ".join((CGROUP / name).read_text() for name in names).split())
            return math.ceil(quota / period) if quota > 0 else None
    return None
