import os
import subprocess
import sys

import pytest

from phrasemill.core import cpus

SETTINGS = ("OMP_NUM_THREADS", *cpus.SHORT_SPIN)


@pytest.fixture
def container(tmp_path, monkeypatch):
    """A host with 64 cores, and a way to write its cgroup files."""
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(cpus, "CGROUP", tmp_path)
    (tmp_path / "cpu").mkdir()
    return lambda files: [(tmp_path / name).write_text(f"{text}\n") for name, text in files.items()]


@pytest.mark.parametrize(
    ("files", "threads"),
    [
        ({}, None),
        ({"cpu.max": "max 100000"}, None),
        ({"cpu.max": "250000 100000"}, "3"),
        ({"cpu.max": "10000 100000"}, "1"),
        ({"cpu.max": "9900000 100000"}, None),
        ({"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, None),
        ({"cpu/cpu.cfs_quota_us": 400000, "cpu/cpu.cfs_period_us": 100000}, "4"),
    ],
)
def test_threads_follow_the_quota(container, files, threads):
    container(files)
    cpus.configure_threads()
    assert os.environ.get("OMP_NUM_THREADS") == threads
    assert cpus.count() == int(threads or 64)
    assert cpus.threads_for_each(2) == max(1, cpus.count() // 2)


def test_the_users_settings_win(container):
    container({"cpu.max": "400000 100000"})
    os.environ.update(given := {"OMP_NUM_THREADS": "3", "OMP_WAIT_POLICY": "ACTIVE"})
    cpus.configure_threads()
    assert {name: os.environ[name] for name in SETTINGS if name in os.environ} == given
    assert cpus.threads_for_each(2) == 3


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only GNU OpenMP counts spins")
def test_openmp_takes_the_short_spin_in_an_embedded_service():
    code = "from phrasemill.client import Client; Client().jobs('generation'); import torch"
    variables = {name: value for name, value in os.environ.items() if name not in SETTINGS}
    ended = subprocess.run(
        [sys.executable, "-c", code], env=variables | {"OMP_DISPLAY_ENV": "VERBOSE"}, capture_output=True, text=True
    )
    assert "GOMP_SPINCOUNT = '500'" in ended.stderr
