"""A child ends with its parent, and takes its own children along."""

import subprocess
import sys

import psutil
import pytest
from fixtures.servers import wait_until

from phrasemill.core import processes

CHILD = """
import os, subprocess, sys, time
from phrasemill.core import processes
processes.end_with_parent()
print(subprocess.Popen(["sleep", "600"]).pid if sys.argv[1:] else os.getpid(), flush=True)
time.sleep(600)
"""
PARENT = """
import pathlib, sys, time
from phrasemill.core import processes
child = processes.Child("sleeper", [], pathlib.Path(sys.argv[1]), {})
time.sleep(600)
"""


@pytest.fixture
def log(tmp_path, monkeypatch):
    (tmp_path / "sleeper.py").write_text(CHILD)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    (path := tmp_path / "log").touch()
    return path


def printed_process(log):
    wait_until(lambda: log.read_text().endswith("\n"))
    return psutil.Process(int(log.read_text()))


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_child_ends_when_its_parent_is_killed(log):
    with subprocess.Popen([sys.executable, "-c", PARENT, log]) as parent:
        child = printed_process(log)
        assert not is_gone(child)
        parent.kill()
    wait_until(lambda: is_gone(child), 30)


def test_a_stop_ends_what_the_child_started(log):
    child = processes.Child("sleeper", ["with a child"], log, {})
    grandchild = printed_process(log)
    child.stop()
    wait_until(lambda: is_gone(grandchild), 30)


def test_a_failure_quotes_this_childs_error_and_not_an_earlier_one(log):
    for arguments, words in ((["nonsense"], "failed: No such command"), (["--version"], f"failed; see {log}")):
        child = processes.Child("phrasemill.cli", arguments, log, {})
        child.stop(ask=False)
        assert words in str(child.failure("failed", "WHY"))
