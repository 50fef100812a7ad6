"""Everything that touches Ray: submitting the entry point to a cluster, and running the loop on Ray Train."""

import functools
import os
import shlex
import site
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from phrasemill.core import cpus, settings
from phrasemill.core.errors import CannotProceed, InvalidInput, PhrasemillError, Unavailable
from phrasemill.training import launcher
from phrasemill.training.workspace import Workspace

_RESTARTS = 3
_POLL_SECONDS = 2
_STOP_SECONDS = 30
_PREPARATION_SECONDS = 6 * 3600  # The other workers wait while the first tokenises.
_NO_REPORTS = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_USAGE_STATS_REPORT_URL": "disabled:"}


class ClusterJob:
    """The entry point as a job of Ray's Jobs API. A job that outlived its service is picked up, not started again."""

    def __init__(self, address: str, workspace: Workspace) -> None:
        if not address.startswith(("http://", "https://")):  # With any other, Ray's client would call `ray.init` here.
            raise InvalidInput(f"PHRASEMILL_RAY_ADDRESS must be the dashboard's http://HOST:8265, not {address!r}")
        os.environ.update(_NO_REPORTS, RAY_API_SERVER_ADDRESS=address)  # Or RAY_ADDRESS would win over the argument.
        from ray.job_submission import JobSubmissionClient

        self._address, self._workspace = address, workspace
        self._record = workspace.folder / "ray-job"
        self._restarts, self._checked = 0, time.monotonic()
        with self._mapping_errors():
            self._client = JobSubmissionClient(address)
            if not self._record.exists() or self._has_ended():
                self._submit()

    def check(self) -> None:
        if time.monotonic() - self._checked < _POLL_SECONDS:
            return
        self._checked = time.monotonic()
        with self._mapping_errors():
            if not self._has_ended() or self._workspace.has("outcome"):
                return
            if self._restarts == _RESTARTS:
                raise CannotProceed(
                    f"Ray job {self._record.read_text()} keeps failing; see its log. Every node needs Phrasemill "
                    f"installed, and the store at {self._workspace.store.uri}",
                    "RAY_JOB_FAILED",
                )
            self._restarts += 1
            self._submit()

    def stop(self, finished: bool) -> None:
        deadline = time.monotonic() + _STOP_SECONDS
        with suppress(PhrasemillError), self._mapping_errors():
            if not finished:
                self._client.stop_job(self._record.read_text())
            while not self._has_ended() and time.monotonic() < deadline:
                time.sleep(0.5)

    def _submit(self) -> None:
        name = f"{self._workspace.name}-{uuid.uuid4().hex[:8]}"
        self._record.write_text(name)
        command = shlex.join(["python", "-P", "-m", launcher.ENTRY_POINT, *self._workspace.address, "--cluster"])
        variables = _NO_REPORTS | launcher.TUNING | cpus.SHORT_SPIN
        self._client.submit_job(entrypoint=command, submission_id=name, runtime_env={"env_vars": variables})

    def _has_ended(self) -> bool:
        try:
            return bool(self._client.get_job_status(self._record.read_text()).is_terminal())
        except RuntimeError as error:
            if "404" in str(error):  # The cluster was restarted, and has forgotten the job.
                return True
            raise

    @contextmanager
    def _mapping_errors(self) -> Iterator[None]:
        from ray.exceptions import RayError

        try:
            yield
        except (OSError, RuntimeError, RayError) as error:
            cause = (str(error).splitlines() or [""])[0][:200]
            raise Unavailable(
                f"cannot use the Ray cluster at {self._address} ({cause}); check PHRASEMILL_RAY_ADDRESS and Ray's token"
            ) from None


@contextmanager
def connected(cluster: bool, workers: int) -> Iterator[bool]:
    """Join the cluster that runs this job, or start a private Ray on this machine. Yields whether it has GPUs."""
    # Ray's sockets lie below it, and their paths must be short.
    with tempfile.TemporaryDirectory(prefix="ray-", dir="/tmp", ignore_cleanup_errors=True) as scratch:
        if not cluster:
            _keep_to_this_machine(Path(scratch))
        import ray

        if cluster:
            ray.init("auto")
        else:
            cores = max(workers, cpus.count())
            ray.init("local", num_cpus=cores, include_dashboard=False, object_store_memory=2**27, _temp_dir=scratch)
        try:
            yield ray.cluster_resources().get("GPU", 0) > 0
        finally:
            ray.shutdown()


def resources_per_worker(workers: int, gpu: bool) -> dict[str, float]:
    """What each worker reserves. Ray would wait in silence for resources that the cluster does not have."""
    import ray

    resource = "GPU" if gpu else "CPU"
    sizes = [int(node["Resources"].get(resource, 0)) for node in ray.nodes() if node["Alive"]]
    if sum(sizes) < workers:
        raise CannotProceed(
            f"{workers} workers need a {resource} each, and Ray has {sum(sizes)}; ask for fewer, or add nodes",
            "NOT_ENOUGH_DEVICES",
        )
    if gpu:
        return {"GPU": 1, "CPU": 0}
    # A worker gets as many torch threads as the CPUs that it reserves.
    return {"CPU": max(each for each in range(1, max(sizes) + 1) if sum(size // each for size in sizes) >= workers)}


def run_workers(work: Callable[[], None], workers: int, gpu: bool, workspace: Workspace, *, cluster: bool) -> None:
    """Run `work` on every worker, in one process group. If one dies, all start again, and the loop resumes."""
    from ray.train import FailureConfig, RunConfig, ScalingConfig
    from ray.train.torch import TorchConfig, TorchTrainer

    scaling = ScalingConfig(num_workers=workers, use_gpu=gpu, resources_per_worker=resources_per_worker(workers, gpu))
    # Ray would hand a reused name the old run's state. Ours is in the loop's own checkpoint.
    run = RunConfig(uuid.uuid4().hex, str(workspace.folder / "ray"), failure_config=FailureConfig(_RESTARTS))
    backend = (TorchConfig if cluster else _config_for_one_machine(workspace.folder))(timeout_s=_PREPARATION_SECONDS)
    TorchTrainer(work, scaling_config=scaling, run_config=run, torch_config=backend).fit()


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


def _keep_to_this_machine(home: Path) -> None:
    """Stop a private Ray from reaching the network. By default it probes cloud metadata, and binds the LAN."""
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    os.environ.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))  # Where the hub's models are.
    os.environ.update(
        _NO_REPORTS,
        PHRASEMILL_HOME=str(settings.home("logs").parent),
        PYTHONUSERBASE=site.getuserbase(),
        HOME=str(home),
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
        GLOO_SOCKET_IFNAME="lo0" if sys.platform == "darwin" else "lo",
        NCCL_SOCKET_IFNAME="lo",
    )
