"""The process that trains, alone or on Ray: `python -m phrasemill.training.worker STORE JOB [--cluster]`."""

import functools
import sys

from filelock import FileLock

from phrasemill.core import gpus, processes
from phrasemill.training import node_cache
from phrasemill.training.workspace import Workspace
from phrasemill.v1.training_pb2 import TrainRequest


def main(workspace: Workspace, cluster: bool) -> None:
    with processes.starting():
        from phrasemill.training import ray_launcher, run

    # The lock keeps this process out until one that is being stopped has gone.
    with FileLock(workspace.folder / "worker.lock"), workspace.reporting_failure():
        request = workspace.read("request", TrainRequest)
        assert request is not None
        workers, device = request.options.workers or 1, request.options.device or "auto"
        if not cluster and workers == 1:
            run.train(workspace, gpus.choose_device(device).type)
            return
        workspace.report(note="starting Ray")
        with ray_launcher.connected(cluster, workers) as has_gpus:
            gpu = gpus.wants_gpu(device, has_gpus)
            train = functools.partial(node_cache.run, run.train_on_worker) if cluster else run.train_on_worker
            work = functools.partial(train, workspace.address, "cuda" if gpu else "cpu")
            ray_launcher.run_workers(work, workers, gpu, workspace, cluster=cluster)


if __name__ == "__main__":
    if "--cluster" in sys.argv[3:]:
        with node_cache.opened(sys.argv[1:3]) as address:
            main(Workspace(*address), cluster=True)
    else:
        processes.end_with_parent()
        main(Workspace(*sys.argv[1:3]), cluster=False)
