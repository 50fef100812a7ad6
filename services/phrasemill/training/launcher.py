"""Starts the training entry point, as a child process or as a job on a Ray cluster, and follows it to its outcome."""

import os
import shutil
import signal
import time
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Protocol

from phrasemill.core import errors, processes
from phrasemill.core.store import Store
from phrasemill.rpc.jobs import JobContext
from phrasemill.training import slots
from phrasemill.training.workspace import Workspace
from phrasemill.v1.jobs_pb2 import Job, Progress
from phrasemill.v1.training_pb2 import TrainRequest
from phrasemill.v1.training_result_pb2 import TrainingResult

ENTRY_POINT = "phrasemill.training.worker"
_POLL_SECONDS = 0.2
# glibc otherwise hands every large tensor back to the system, and each update pays for its pages again.
TUNING = {
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(2**40),
    "MALLOC_TOP_PAD_": str(2**26),
}


class Launch(Protocol):
    def check(self) -> None:
        """Raise if the entry point has ended for good."""

    def stop(self, finished: bool) -> None: ...


def run(request: TrainRequest, store: Store, job: JobContext) -> TrainingResult:
    workspace = Workspace(store.uri, job.folder.name)
    workspace.write("request", request)
    if (outcome := workspace.read("outcome", Job)) and outcome.HasField("failure"):
        workspace.remove("outcome")
    outcome = None
    with ExitStack() as stack:
        launch: Launch
        if address := os.environ.get("PHRASEMILL_RAY_ADDRESS"):
            from phrasemill.training.ray_launcher import ClusterJob

            launch = ClusterJob(address, workspace)
        else:
            wanted = request.options
            reservation = slots.reserved(
                wanted.workers or 1, wanted.device, lambda: job.progress(0, note="waiting for a GPU")
            )
            launch = ChildProcess(workspace, stack.enter_context(reservation))
        try:
            outcome = _follow(launch, workspace, job)
        finally:
            launch.stop(finished=outcome is not None and outcome.HasField("training"))
    if outcome.HasField("failure"):
        raise errors.from_code(outcome.failure.code, outcome.failure.message, outcome.failure.reason)
    return outcome.training


def _follow(launch: Launch, workspace: Workspace, job: JobContext) -> Job:
    while (outcome := workspace.read("outcome", Job)) is None:
        progress = workspace.read("progress", Progress) or Progress(note="starting")
        job.progress(progress.done, progress.total, progress.unit, progress.note)
        try:
            launch.check()
        except errors.PhrasemillError:
            if not workspace.has("outcome"):
                raise
        time.sleep(_POLL_SECONDS)
    return outcome


class ChildProcess:
    def __init__(self, workspace: Workspace, variables: Mapping[str, str]) -> None:
        log = workspace.folder / "worker.log"
        self._child = processes.Child(ENTRY_POINT, workspace.address, log, {**TUNING, **variables})

    def check(self) -> None:
        if (status := self._child.process.poll()) is None:
            return
        if self._child.ran_out_of_memory():
            raise errors.Exhausted(
                "training ran out of memory; run it again to resume, with more memory or a higher `accumulate`",
                "OUT_OF_MEMORY",
            )
        if status == -signal.SIGKILL:
            raise errors.Exhausted(
                "training was killed, most likely for want of memory; run it again to resume, with a higher "
                "`accumulate` if it recurs",
                "KILLED",
            )
        if shutil.disk_usage(self._child.log).free < 2**20:
            raise errors.Exhausted("the disk is full; free some space and run this again", "DISK_FULL")
        how = f"by the signal {-status} ({signal.strsignal(-status)})" if status < 0 else f"with status {status}"
        how += errors.memory_limit_hint()
        raise errors.PhrasemillError(f"training ended {how}; see {self._child.log}, and run it again to resume")

    def stop(self, finished: bool) -> None:
        self._child.stop(ask=not finished)
