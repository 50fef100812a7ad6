"""One training job on one worker: prepare, run the loop, and publish the model."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
import torch.distributed as dist
from filelock import FileLock

from phrasemill.core import gpus
from phrasemill.core.errors import Exhausted
from phrasemill.core.workspace import Workspace
from phrasemill.nn import devices
from phrasemill.training import prepare
from phrasemill.training.loop import Loop
from phrasemill.training.privacy import protection
from phrasemill.training.update import Updater
from phrasemill.v1.jobs_pb2 import Job
from phrasemill.v1.training_pb2 import TrainRequest

_PREPARATION = timedelta(hours=6)


def train_on_worker(address: list[str], device: str) -> None:
    """Train as a Ray Train worker. A lost peer is raised to Ray, which restarts; any other error ends the job."""
    workspace = Workspace(*address)
    try:
        train(workspace, device)
    except Exception as error:
        if isinstance(error, dist.DistError) or "gloo" in str(error).lower():
            raise
        with workspace.reporting_failure():
            raise


def train(workspace: Workspace, device: str) -> None:
    request = workspace.read("request", TrainRequest)
    assert request is not None
    if request.privacy.HasField("epsilon"):
        devices.limit_kernel_cache()
    place = gpus.reserved_device(device)
    try:
        with _leader_first(), FileLock(workspace.folder / "prepare.lock"):
            start, examples, dev, result = prepare.prepare(request, workspace, device)
        model = start.model.to(place)
        if result.privacy.HasField("guarantee"):
            from phrasemill.training.privacy.dp_sgd import PrivateUpdater

            # Weights that were chosen on the dev corpus would depend on it outside the guarantee.
            update: Updater = PrivateUpdater(model, result.options, result.privacy.guarantee)
            result = (loop := Loop(model, examples, None, result, workspace, update)).run()
            if loss := loop.loss_on(dev):
                result.dev_loss.CopyFrom(loss)
        else:
            update = Updater(model, result.options)
            result = (loop := Loop(model, examples, dev, result, workspace, update)).run()
    except RuntimeError as error:
        if not isinstance(error, torch.OutOfMemoryError) and "can't allocate memory" not in str(error):
            raise
        message = "training ran out of memory; raise `accumulate` to resume in smaller parts, or choose a smaller model"
        raise Exhausted(message, "OUT_OF_MEMORY") from None
    if not loop.is_leader:
        return
    del loop, update, examples, dev
    workspace.report(note="saving the model")
    store = workspace.store
    with store.draft() as draft:
        start.save(draft)
        if result.HasField("privacy"):
            protection.finish(start, result, workspace, draft)
            if result.options.profile:
                from phrasemill.training import profiling

                workspace.report(note="measuring the log's profile")
                profiling.write(start, result, workspace.folder, draft)
            _release_memory()
            protection.fit_traffic(request, start, result, workspace, draft)
        inputs = filter(None, [request.corpus, request.dev, request.initial, request.searches, *request.catalog])
        counts = {"parameters": result.parameters, "steps": result.steps}
        result.model.CopyFrom(store.publish(draft, "model", inputs=inputs, options=result.options, counts=counts))
    workspace.write("outcome", Job(training=result))


def _release_memory() -> None:
    """Return the heap that training freed. `launcher.TUNING` keeps it, but polars has another allocator."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


@contextmanager
def _leader_first() -> Iterator[None]:
    """Let rank 0 run the block before the others, so that they reuse its plan, its tokenizer and its tokens.

    Tokenising can take hours, so these waits have a process group of their own, and the loop's keep a short timeout.
    """
    if not dist.is_initialized():
        yield
        return
    patient = dist.new_group(timeout=_PREPARATION)
    if dist.get_rank() > 0:
        dist.barrier(patient)
    yield
    if dist.get_rank() == 0:
        dist.barrier(patient)
    dist.barrier(patient)  # A worker on another node tokenises for itself.
