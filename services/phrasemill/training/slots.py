"""Decides how many training jobs run at once, and reserves GPUs and CPU threads for each."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from phrasemill.core import cpus, gpus
from phrasemill.core.errors import InvalidInput
from phrasemill.rpc.ray_launcher import cluster
from phrasemill.v1.jobs_pb2 import Job

_ON_A_CLUSTER = 4  # Ray holds back those that it has no room for, but each takes memory on its head node.


def jobs_at_once() -> int:
    if not (given := os.environ.get("PHRASEMILL_TRAINING_JOBS")):
        return _ON_A_CLUSTER if cluster.address() else max(1, len(gpus.visible()))
    if not given.isdecimal() or not 1 <= int(given) <= 100:
        raise InvalidInput(f"PHRASEMILL_TRAINING_JOBS must be a whole number from 1 to 100, not {given!r}")
    return int(given)


def hardware(job_under: Callable[[list[str]], Job]) -> list[str]:
    """The hardware behind `device: auto`, for the job's key, as a preset trains longer on a GPU. Empty for a CPU.

    What a cluster has shows only when a job runs. So the key is its address, unless the job under that key ran on
    CPUs, and the cluster has GPUs by now.
    """
    if not (address := cluster.address()):
        return ["cuda"] if gpus.visible() else []
    if (device := cluster.device()) != "auto":
        ran_on = job_under([address]).training.options.device
        return [address] if ran_on == device else [address, device]
    ran_on_cpus = job_under([address]).training.options.device == "cpu"
    return [address, "cuda"] if ran_on_cpus and cluster.has_had_gpus(address) else [address]


@contextmanager
def reserved(workers: int, device: str, waiting: Callable[[], None]) -> Iterator[dict[str, str]]:
    """Reserve devices, and yield the environment that limits a child to them. `waiting` is polled, and may raise."""
    jobs = jobs_at_once()
    threads = {"OMP_NUM_THREADS": str(cpus.threads_for_each(jobs))} if jobs > 1 else {}
    if device == "cpu" or not gpus.visible():
        yield threads
        return
    with gpus.reserved(workers, waiting) as mine:
        yield threads | {"CUDA_VISIBLE_DEVICES": ",".join(mine)}
