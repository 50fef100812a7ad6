"""Runs the training loop on Ray Train."""

import functools
import uuid
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any

from phrasemill.core.workspace import Workspace
from phrasemill.rpc.ray_launcher import nodes

COLLECTIVE_SECONDS = 900
"""How long a worker waits for a peer before all are restarted. The first worker writes a checkpoint within it."""
_RESTARTS = 3


def run_workers(work: Callable[[], None], workers: int, gpu: bool, workspace: Workspace, *, cluster: bool) -> None:
    """Run `work` on every worker, in one process group. If one dies, all start again, and the loop resumes."""
    from ray.train import FailureConfig, RunConfig, ScalingConfig
    from ray.train.torch import TorchConfig, TorchTrainer

    scaling = ScalingConfig(num_workers=workers, use_gpu=gpu, resources_per_worker=_resources_per_worker(workers, gpu))
    # Ray would hand a reused name the old run's state. Ours is in the loop's own checkpoint.
    run = RunConfig(uuid.uuid4().hex, str(workspace.folder / "ray"), failure_config=FailureConfig(_RESTARTS))
    backend = (TorchConfig if cluster else _config_for_one_machine(workspace.folder))(timeout_s=COLLECTIVE_SECONDS)
    TorchTrainer(work, scaling_config=scaling, run_config=run, torch_config=backend).fit()


def _resources_per_worker(workers: int, gpu: bool) -> dict[str, float]:
    """One GPU, or an equal share of the CPUs. A worker gets as many torch threads as the CPUs that it reserves."""
    if gpu:
        return {"GPU": 1, "CPU": 0}
    sizes = nodes.sizes("CPU")
    shares = range(1, max(sizes, default=0) + 1)
    return {"CPU": max((each for each in shares if sum(size // each for size in sizes) >= workers), default=1)}


def _config_for_one_machine(folder: Path) -> type[Any]:
    """Rendezvous through a file. Ray's default opens a port without a token on every interface, and asks DNS."""
    import ray
    import torch.distributed as dist
    from ray.train.backend import Backend
    from ray.train.torch import TorchConfig

    class FileRendezvous(Backend):
        share_cuda_visible_devices = True

        def on_start(self, worker_group: Any, backend_config: Any) -> None:
            size, gpu = len(worker_group), worker_group.get_resources_per_worker().get("GPU")
            place = f"file://{folder / uuid.uuid4().hex}"
            join = functools.partial(
                dist.init_process_group,
                "nccl" if gpu else "gloo",
                place,
                timedelta(seconds=backend_config.timeout_s),
                size,
            )
            ray.get([worker_group.execute_single_async(rank, lambda rank=rank: join(rank)) for rank in range(size)])

    class Config(TorchConfig):
        @property
        def backend_cls(self) -> type[Backend]:
            return FileRendezvous

    return Config
