"""Fixtures for every test: a private home, the public corpora, the command, and real servers."""

import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

os.environ.update(GRPC_ENABLE_FORK_SUPPORT="0", DO_NOT_TRACK="1", HF_HUB_DISABLE_TELEMETRY="1")
if "PYTEST_XDIST_WORKER" in os.environ:  # Each core has a worker.
    os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest
from hypothesis import HealthCheck, settings

from phrasemill.client import Client
from phrasemill.client.wiring import serving
from phrasemill.rpc.serving import Listening

pytest_plugins = [
    "fixtures.browser",
    "fixtures.gpus",
    "fixtures.models",
    "fixtures.servers",
    "fixtures.s3",
    "fixtures.skips",
    "fixtures.stores",
    "fixtures.teachers",
    "fixtures.flows",
]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """No test sees the user's state, servers or keys."""
    for name in list(os.environ):
        if name.startswith(("PHRASEMILL_", "PREFECT_", "OPENAI_", "RAY_")) and name != "PHRASEMILL_TEST_DATA":
            monkeypatch.delenv(name)
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("PHRASEMILL_HOME", str(folder))
    return folder


@pytest.fixture(scope="session")
def data():
    if not (folder := os.environ.get("PHRASEMILL_TEST_DATA")):
        pytest.skip("PHRASEMILL_TEST_DATA does not name the folder of public corpora")
    return Path(folder).absolute()


@pytest.fixture
def client():
    with Client() as embedded:
        yield embedded


@pytest.fixture
def phrasemill():
    """Runs the command in a new process. Unless `check` is false, it must succeed."""

    def run(*arguments, input=None, check=True):
        command = [sys.executable, "-m", "phrasemill.cli", *map(str, arguments)]
        result = subprocess.run(command, input=input or "", capture_output=True, encoding="utf-8")
        assert not check or result.returncode == 0, result.stderr
        return result

    return run


@pytest.fixture
def serve():
    """Starts a real gRPC server for a service in this process, and returns its address."""
    with ExitStack() as stack:
        yield lambda name, **how: stack.enter_context(serving(name, Listening(**how), warm=False))[0]
