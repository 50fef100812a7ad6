"""A Ray cluster as a service sees it, through its dashboard: the settings that name it, and jobs on it."""

import os
import shlex
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from phrasemill.core import cpus
from phrasemill.core.errors import CannotProceed, InvalidInput, PhrasemillError, Unavailable
from phrasemill.core.workspace import Workspace
from phrasemill.rpc.ray_launcher import NO_REPORTS
from phrasemill.v1.jobs_pb2 import Progress

_DEVICE = "PHRASEMILL_RAY_DEVICE"
_RESTARTS = 3
_POLL_SECONDS = 2
_REPLY_SECONDS = 30
_OUTAGE_SECONDS = 600
_STOP_SECONDS = 30


def address() -> str | None:
    """The address of the cluster's dashboard, if work is to go to one."""
    return os.environ.get("PHRASEMILL_RAY_ADDRESS") or None


def device() -> str:
    """What the device `auto` means on the cluster. Ray does not tell a job which nodes its autoscaler can start."""
    if (given := os.environ.get(_DEVICE) or "auto") not in ("auto", "cpu", "cuda"):
        raise InvalidInput(f"{_DEVICE} must be auto, cpu or cuda, not {given!r}")
    return given


def has_had_gpus(address: str) -> bool:
    """Whether the cluster knows of a node with a GPU, alive or not. False if it does not answer."""
    with suppress(PhrasemillError), _talking_to(address):
        from ray.util.state import list_nodes

        nodes = list_nodes(address, limit=10_000, timeout=_REPLY_SECONDS, raise_on_missing_output=False)
        return any(node.resources_total.get("GPU") for node in nodes)
    return False


class ClusterJob:
    """`python -m MODULE ARGUMENTS` through Ray's Jobs API. A job that outlived its service is picked up again."""

    def __init__(
        self, address: str, workspace: Workspace, module: str, arguments: Sequence[str], variables: Mapping[str, str]
    ) -> None:
        self._address, self._workspace = address, workspace
        self._command = shlex.join(["python", "-P", "-m", module, *arguments])
        self._variables = {**NO_REPORTS, **cpus.SHORT_SPIN, _DEVICE: device(), **variables}
        self._record = workspace.folder / "ray-job"
        self._restarts = 0
        self._progress: Progress | None = None
        with _talking_to(address):
            from ray.job_submission import JobSubmissionClient

            class TimedClient(JobSubmissionClient):
                """Ray's client has no setting for a timeout, and sends its first request as it is made."""

                def _do_request(self, *arguments: Any, **more: Any) -> Any:
                    return super()._do_request(*arguments, **more, timeout=_REPLY_SECONDS)

            self._client = TimedClient(address)
            if not self._record.exists() or self._has_ended():
                self._submit()
        self._checked = self._heard = time.monotonic()

    def check(self) -> None:
        """Submit the job again if it died. A failed poll is passed over, unless the job has long been silent too."""
        if time.monotonic() - self._checked < _POLL_SECONDS:
            return
        try:
            with _talking_to(self._address):
                self._restart_if_dead()
            self._heard = time.monotonic()
        except Unavailable:
            if (progress := self._workspace.read("progress", Progress)) != self._progress:
                self._progress, self._heard = progress, time.monotonic()
            if time.monotonic() - self._heard > _OUTAGE_SECONDS:
                raise
        self._checked = time.monotonic()

    def stop(self, finished: bool) -> None:
        deadline = time.monotonic() + _STOP_SECONDS
        while time.monotonic() < deadline:
            with suppress(PhrasemillError), _talking_to(self._address):
                if self._has_ended():
                    return
                if not finished:
                    self._client.stop_job(self._record.read_text())
            time.sleep(0.5)

    def _restart_if_dead(self) -> None:
        if not self._has_ended() or self._workspace.has("outcome"):
            return
        if self._restarts == _RESTARTS:
            raise CannotProceed(
                f"Ray job {self._record.read_text()} keeps failing; see its log. Every node needs Phrasemill "
                f"installed, and the store at {self._workspace.store.uri}",
                "RAY_JOB_FAILED",
            )
        self._submit()
        self._restarts += 1

    def _submit(self) -> None:
        name = f"{self._workspace.name}-{uuid.uuid4().hex[:8]}"
        self._record.write_text(name)
        self._client.submit_job(entrypoint=self._command, submission_id=name, runtime_env={"env_vars": self._variables})

    def _has_ended(self) -> bool:
        try:
            return bool(self._client.get_job_status(self._record.read_text()).is_terminal())
        except RuntimeError as error:
            if "status code 404" in str(error):  # The cluster was restarted, and has forgotten the job.
                return True
            raise


@contextmanager
def _talking_to(address: str) -> Iterator[None]:
    if not address.startswith(("http://", "https://")):  # With any other, Ray's client would call `ray.init` here.
        raise InvalidInput(f"PHRASEMILL_RAY_ADDRESS must be the dashboard's http://HOST:8265, not {address!r}")
    os.environ.update(NO_REPORTS, RAY_API_SERVER_ADDRESS=address)  # Or RAY_ADDRESS would win over the argument.
    from ray.exceptions import RayError
    from ray.util.state.exception import RayStateApiException

    try:
        yield
    except (OSError, RuntimeError, RayError, RayStateApiException) as error:
        cause = (str(error).splitlines() or [""])[0][:200]
        raise Unavailable(
            f"cannot use the Ray cluster at {address} ({cause}); check PHRASEMILL_RAY_ADDRESS and Ray's token"
        ) from None
