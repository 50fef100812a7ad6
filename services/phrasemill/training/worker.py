"""The process that trains, alone or on Ray: `python -m phrasemill.training.worker STORE JOB [--cluster]`."""

import functools
import sys

from filelock import FileLock

from phrasemill.core import gpus, node_cache, processes
from phrasemill.core.workspace import Workspace
from phrasemill.rpc.ray_launcher import cluster, nodes, train
from phrasemill.v1.training_pb2 import TrainRequest
from phrasemill.v1.training_result_pb2 import TrainingResult


def main(workspace: Workspace, on_cluster: bool) -> None:
    with processes.starting():
        from phrasemill.training import run

    # The lock keeps this process out until one that is being stopped has gone.
    with FileLock(workspace.folder / "worker.lock"), workspace.reporting_failure():
        request = workspace.read("request", TrainRequest)
        assert request is not None
        workers, device = request.options.workers or 1, _device(request, workspace, on_cluster)
        if not on_cluster and workers == 1:
            run.train(workspace, device)
            return
        workspace.report(note="starting Ray")
        with nodes.connected(on_cluster, workers):
            patience = nodes.START_SECONDS if on_cluster else 0
            gpu = nodes.wait_for(workers, device, patience, lambda note: workspace.report(note=note))
            each = functools.partial(node_cache.run, run.train_on_worker) if on_cluster else run.train_on_worker
            work = functools.partial(each, workspace.address, "cuda" if gpu else "cpu")
            train.run_workers(work, workers, gpu, workspace, cluster=on_cluster)


def _device(request: TrainRequest, workspace: Workspace, on_cluster: bool) -> str:
    """The kind of device. It is `auto` only on a cluster, whose nodes then decide."""
    if plan := workspace.read("plan", TrainingResult):  # A job goes on as it began.
        return plan.options.device
    if (device := request.options.device or "auto") == "auto" and on_cluster:
        return cluster.device()
    import torch

    # A GPU that torch cannot use counts too, and is then an error: the job's key says that a GPU trained it.
    has_gpu = not on_cluster and (bool(gpus.visible()) or torch.cuda.is_available())
    return "cuda" if gpus.wants_gpu(device, has_gpu) else "cpu"


if __name__ == "__main__":
    if "--cluster" in sys.argv[3:]:
        with node_cache.opened(sys.argv[1:3]) as address:
            main(Workspace(*address), on_cluster=True)
    else:
        processes.end_with_parent()
        main(Workspace(*sys.argv[1:3]), on_cluster=False)
