"""What a user is told when the process that trains dies."""

import resource

import pytest
from fixtures.servers import wait_until

from phrasemill.core.errors import PhrasemillError, explain
from phrasemill.core.store import Store
from phrasemill.core.workspace import Workspace
from phrasemill.training import launcher

NO_CORE_DUMP = "import os, resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"


@pytest.mark.parametrize(
    ("last_words", "message"),
    [
        ("memory allocation of 4096 bytes failed", "ran out of memory"),
        ("terminate called after throwing an instance of 'std::bad_alloc'", "ran out of memory"),
        ("something else", r"by the signal 6 \(Abort"),
    ],
)
def test_an_abort_is_explained(last_words, message, tmp_path, monkeypatch):
    (tmp_path / "aborting.py").write_text(f"{NO_CORE_DUMP}print({last_words!r}, flush=True); os.abort()")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(launcher, "ENTRY_POINT", "aborting")
    child = launcher.ChildProcess(Workspace(Store().uri, "job"), {})
    with pytest.raises(PhrasemillError, match=message):
        wait_until(child.check)
    child.stop(finished=False)


def test_an_unknown_failure_under_a_memory_limit_names_the_limit(monkeypatch):
    monkeypatch.setattr(resource, "getrlimit", lambda _: (2 * 10**9, 2 * 10**9))
    assert "`ulimit -v` limits to 2.0 GB" in str(explain(RuntimeError("could not create a primitive")))
