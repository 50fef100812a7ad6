"""Starts the training entry point, as a child process or as a job on a Ray cluster, and follows it to its outcome."""

import shutil
import signal
from collections.abc import Mapping

from phrasemill.core import errors, processes
from phrasemill.core.store import Store
from phrasemill.core.workspace import Workspace
from phrasemill.rpc import launching
from phrasemill.rpc.jobs import JobContext
from phrasemill.rpc.ray_launcher import cluster
from phrasemill.training import slots
from phrasemill.v1.training_pb2 import TrainRequest
from phrasemill.v1.training_result_pb2 import TrainingResult

ENTRY_POINT = "phrasemill.training.worker"
# glibc otherwise hands every large tensor back to the system, and each update pays for its pages again.
TUNING = {
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(2**40),
    "MALLOC_TOP_PAD_": str(2**26),
}


def run(request: TrainRequest, store: Store, job: JobContext) -> TrainingResult:
    workspace = launching.workspace_for(request, store, job)
    if address := cluster.address():
        launch = cluster.ClusterJob(address, workspace, ENTRY_POINT, [*workspace.address, "--cluster"], TUNING)
        return launching.follow(launch, workspace, job).training
    workers, device = request.options.workers or 1, request.options.device
    with slots.reserved(workers, device, lambda: job.progress(0, note="waiting for a GPU")) as variables:
        return launching.follow(ChildProcess(workspace, variables), workspace, job).training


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
