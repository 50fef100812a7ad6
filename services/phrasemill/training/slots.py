"""Decides how many training jobs run at once, and reserves GPUs and CPU threads for each."""

import functools
import os
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from phrasemill.core import cpus
from phrasemill.core.errors import InvalidInput

_ON_A_CLUSTER = 4  # Ray holds back those that it has no room for, but each takes memory on its head node.
_freed = threading.Condition()
_taken: set[str] = set()


def jobs_at_once() -> int:
    if not (given := os.environ.get("PHRASEMILL_TRAINING_JOBS")):
        return _ON_A_CLUSTER if os.environ.get("PHRASEMILL_RAY_ADDRESS") else max(1, len(_gpus()))
    if not given.isdecimal() or not 1 <= int(given) <= 100:
        raise InvalidInput(f"PHRASEMILL_TRAINING_JOBS must be a whole number from 1 to 100, not {given!r}")
    return int(given)


def hardware() -> list[str]:
    """The hardware behind `device: auto`, for the job's key, as a preset trains longer on a GPU. Empty for a CPU."""
    if address := os.environ.get("PHRASEMILL_RAY_ADDRESS"):
        return [address]
    return ["cuda"] if _gpus() else []


@contextmanager
def reserved(workers: int, device: str, waiting: Callable[[], None]) -> Iterator[dict[str, str]]:
    """Reserve devices, and yield the environment that limits a child to them. `waiting` is polled, and may raise."""
    if (jobs := jobs_at_once()) == 1:
        yield {}
        return
    threads = {"OMP_NUM_THREADS": str(cpus.threads_for_each(jobs))}
    if device == "cpu" or not (gpus := _gpus()):
        yield threads
        return
    with _freed:
        while len(mine := [gpu for gpu in gpus if gpu not in _taken][:workers]) < min(workers, len(gpus)):
            waiting()
            _freed.wait(0.5)
        _taken.update(mine)
    try:
        yield threads | {"CUDA_VISIBLE_DEVICES": ",".join(mine)}
    finally:
        with _freed:
            _taken.difference_update(mine)
            _freed.notify_all()


def _gpus() -> list[str]:
    """The GPUs' names for CUDA_VISIBLE_DEVICES, found without torch, which the service does not load."""
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return _installed_gpus()
    return [name for name in visible.replace(" ", "").split(",") if name and not name.startswith("-")]


@functools.cache
def _installed_gpus() -> list[str]:
    try:
        command = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
        return subprocess.run(command, capture_output=True, text=True, timeout=30, check=True).stdout.split()
    except (OSError, subprocess.SubprocessError):
        return []
