"""The Prefect API that flows report to: the user's, if PREFECT_API_URL names one, and else a private one."""

import hmac
import os
import re
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from filelock import FileLock, Timeout

from phrasemill.core import processes, settings
from phrasemill.core.errors import Unavailable
from phrasemill.rpc import auth

if TYPE_CHECKING:
    from prefect.client.orchestration import SyncPrefectClient

_START_SECONDS = 300
# Prefect's server and its SDK both send analytics unless told not to.
_PRIVATE = {
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "DO_NOT_TRACK": "1",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}


@contextmanager
def orchestrated() -> Iterator[None]:
    """Import Prefect only inside this block: it reads its settings once, at import."""
    os.environ.update(_PRIVATE | _no_proxy())
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")  # The API still gets the logs.
    os.environ.setdefault("PREFECT_HOME", str(settings.home("prefect")))
    with ExitStack() as stack:
        if url := os.environ.get("PREFECT_API_URL"):
            _check(url)
        else:
            _start_private_server(stack)
        stack.callback(flush_logs)
        yield


def api() -> "SyncPrefectClient":
    from prefect.client.orchestration import get_client

    return get_client(sync_client=True)


def join_up() -> None:
    """Use the Prefect of `phrasemill up`, if it runs and no other is named. A private one has the same database."""
    if os.environ.get("PREFECT_API_URL") or not (file := settings.home("up") / "env").exists():
        return
    try:
        with FileLock(file.with_name("lock"), blocking=False):
            return  # It was killed.
    except Timeout:
        os.environ.update(re.findall(r"^export (PREFECT_\w+)=(.*)", file.read_text(), re.MULTILINE))


def _no_proxy() -> dict[str, str]:
    """Keeps loopback from any proxy, under both spellings, since the lower-case one wins."""
    hosts = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""
    if hosts != "*":  # Which means every host only when it stands alone.
        hosts = ",".join(dict.fromkeys(filter(None, [*hosts.split(","), "127.0.0.1"])))
    return {"NO_PROXY": hosts, "no_proxy": hosts}


def _check(url: str) -> None:
    import httpx

    try:
        with api() as client:
            client.read_flows(limit=1)
    except (httpx.HTTPError, RuntimeError, ValueError) as error:
        raise Unavailable(
            f"cannot use Prefect at {url} ({type(error).__name__}); check PREFECT_API_URL and "
            "PREFECT_API_AUTH_STRING, or unset them"
        ) from None


class PrefectServer(NamedTuple):
    child: processes.Child
    url: str
    password: str


@contextmanager
def starting_server(stack: ExitStack, port: int = 0, *, lasting: bool = False) -> Iterator[PrefectServer]:
    """Start Prefect on loopback while the block runs. It answers when the block ends, and stops with `stack`.

    A `lasting` one also runs schedules and shows its pages.
    """
    home = settings.home("prefect")
    password = "owner:" + hmac.new(auth.owner_token().encode(), b"prefect", "sha256").hexdigest()[:32]
    variables = _PRIVATE | {
        "PREFECT_HOME": str(home),
        "PREFECT_SERVER_API_AUTH_STRING": password,
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": "http://127.0.0.1",
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
        "PREFECT_SERVER_UI_ENABLED": str(lasting),
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "pages"),
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    }
    deadline = time.monotonic() + _START_SECONDS
    # One at a time, since the first to start creates the database.
    with FileLock(home / "starting.lock"), tempfile.NamedTemporaryFile("r", dir=home) as port_file:
        arguments = [port_file.name, str(port), "lasting" if lasting else "ephemeral"]
        child = processes.Child("phrasemill.flows.running.prefect_server", arguments, home / "server.log", variables)
        stack.callback(child.stop)
        while not (bound := Path(port_file.name).read_text()).endswith("\n"):
            if child.process.poll() is not None or time.monotonic() > deadline:
                raise child.failure("Prefect's server did not start", "PREFECT_FAILED")
            time.sleep(0.01)
        yield PrefectServer(child, url := f"http://127.0.0.1:{int(bound)}/api", password)
        try:  # The request waits in the socket's queue until the server answers.
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            opener.open(f"{url}/health", timeout=_START_SECONDS).close()
        except OSError:
            raise child.failure("Prefect's server did not start", "PREFECT_FAILED") from None


def _start_private_server(stack: ExitStack) -> None:
    with starting_server(stack) as (_, url, password):
        from prefect.settings import PREFECT_API_AUTH_STRING, PREFECT_API_URL, temporary_settings

        stack.enter_context(temporary_settings({PREFECT_API_URL: url, PREFECT_API_AUTH_STRING: password}))
        import prefect.flow_engine  # noqa: F401  While the server starts.


def flush_logs() -> None:
    """Send the logs and events that Prefect still has queued."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all(timeout=10)
    EventsWorker.drain_all(timeout=10)
