"""The Prefect API that flows report to: the user's, if PREFECT_API_URL names one, and else a private one."""

import os
import secrets
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock

from phrasemill.core import lifeline, settings
from phrasemill.core.errors import CannotProceed, Unavailable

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
    os.environ.update(_PRIVATE)
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")  # The API still gets the logs.
    os.environ.setdefault("PREFECT_HOME", str(settings.home("prefect")))
    with ExitStack() as stack:
        if url := os.environ.get("PREFECT_API_URL"):
            _check(url)
        else:
            _start_private_server(stack)
        stack.callback(_flush)
        yield


def _check(url: str) -> None:
    import httpx
    from prefect.client.orchestration import get_client

    try:
        with get_client(sync_client=True) as client:
            client.read_flows(limit=1)
    except (httpx.HTTPError, RuntimeError, ValueError) as error:
        raise Unavailable(
            f"cannot use Prefect at {url} ({type(error).__name__}); check PREFECT_API_URL and "
            "PREFECT_API_AUTH_STRING, or unset them"
        ) from None


def _start_private_server(stack: ExitStack) -> None:
    home, password = settings.home("prefect"), f"owner:{secrets.token_urlsafe(24)}"
    variables = {
        "PREFECT_HOME": str(home),
        "PREFECT_SERVER_API_AUTH_STRING": password,
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": "http://127.0.0.1",
        "PREFECT_SERVER_UI_ENABLED": "false",
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    }
    deadline = time.monotonic() + _START_SECONDS
    # One at a time, since the first to start creates the database.
    with FileLock(home / "starting.lock"), tempfile.NamedTemporaryFile("r", dir=home) as port_file:
        server = lifeline.Child("phrasemill.flows.prefect_server", [port_file.name], home / "server.log", variables)
        stack.callback(server.stop)
        failure = CannotProceed(f"Prefect's server did not start; see {server.log}", "PREFECT_FAILED")
        while not (port := Path(port_file.name).read_text()).endswith("\n"):
            if server.process.poll() is not None or time.monotonic() > deadline:
                raise failure
            time.sleep(0.01)
        url = f"http://127.0.0.1:{int(port)}/api"
        os.environ["NO_PROXY"] = ",".join(filter(None, [os.environ.get("NO_PROXY"), "127.0.0.1"]))
        from prefect.settings import PREFECT_API_AUTH_STRING, PREFECT_API_URL, temporary_settings

        stack.enter_context(temporary_settings({PREFECT_API_URL: url, PREFECT_API_AUTH_STRING: password}))
        import prefect.flow_engine  # noqa: F401  While the server starts.

        try:  # The request waits in the socket's queue until the server answers.
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                f"{url}/health", timeout=_START_SECONDS
            ).close()
        except OSError:
            raise failure from None


def _flush() -> None:
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all(timeout=10)
    EventsWorker.drain_all(timeout=10)
