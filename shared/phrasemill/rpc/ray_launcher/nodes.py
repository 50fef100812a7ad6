"""Ray as a job's driver sees it: joining or starting it, and waiting for the nodes that the job needs."""

import os
import site
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from phrasemill.core import cpus, gpus, settings
from phrasemill.core.errors import CannotProceed
from phrasemill.rpc.ray_launcher import NO_REPORTS

START_SECONDS = 1800
"""How long a cluster has to bring up the nodes that a job needs."""
_POLL_SECONDS = 0.5


@contextmanager
def connected(cluster: bool, workers: int = 1) -> Iterator[None]:
    """Join the cluster that runs this job, or start a private Ray on this machine."""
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
            yield
        finally:
            ray.shutdown()


def wait_for(workers: int, device: str, seconds: float, waiting: Callable[[str], None]) -> bool:
    """Wait until the live nodes have a device for each worker, and return whether the devices are GPUs.

    `auto` takes GPUs if any node has or had one. Meanwhile, a placement group shows the demand to an autoscaler.
    """
    import ray
    from ray.util import placement_group, remove_placement_group

    deadline, demanded = time.monotonic() + seconds, None
    with ExitStack() as demand:
        while True:
            gpu = gpus.wants_gpu(device, any(node["Resources"].get("GPU") for node in ray.nodes()))
            resource = "GPU" if gpu else "CPU"
            if (present := sum(sizes(resource))) >= workers:
                return gpu
            if time.monotonic() >= deadline:
                raise CannotProceed(
                    f"the job needs {workers} of Ray's {resource}s, and Ray has {present}; add nodes, or ask for "
                    "fewer workers or another device",
                    "NOT_ENOUGH_DEVICES",
                )
            if resource != demanded:
                demand.close()
                demand.callback(remove_placement_group, placement_group([{resource: 1}] * workers))
                demanded = resource
            waiting(f"waiting for Ray's nodes: {present} of {workers} {resource}s are up")
            time.sleep(_POLL_SECONDS)


def sizes(resource: str) -> list[int]:
    """How much of a resource each live node has, of those that have any."""
    import ray

    return [size for node in ray.nodes() if node["Alive"] and (size := int(node["Resources"].get(resource, 0)))]


def _keep_to_this_machine(home: Path) -> None:
    """Stop a private Ray from reaching the network. By default it probes cloud metadata, and binds the LAN."""
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    os.environ.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))  # Where the hub's models are.
    os.environ.update(
        NO_REPORTS,
        PHRASEMILL_HOME=str(settings.home("logs").parent),
        PYTHONUSERBASE=site.getuserbase(),
        HOME=str(home),
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
        GLOO_SOCKET_IFNAME="lo0" if sys.platform == "darwin" else "lo",
        NCCL_SOCKET_IFNAME="lo",
    )
