"""`phrasemill jobs` and `phrasemill prune`."""

import json
import subprocess
import sys
import time

import pytest
from fixtures.servers import wait_until

from phrasemill.core import pruning
from phrasemill.core.store import Store
from phrasemill.v1.cleaning_pb2 import CleanQueriesRequest
from phrasemill.v1.cleaning_pb2_grpc import CleaningServiceStub

DIE_IN_A_DRAFT = """
import os
from phrasemill.core.store import Store
with Store().draft() as draft:
    (draft / "half").write_bytes(bytes(1000))
    os._exit(1)
"""


@pytest.fixture
def log(tmp_path):
    (path := tmp_path / "log.txt").write_text("red shoes\nweather in oslo\n")
    return path


def test_another_process_lists_and_cancels_a_job(client, log, phrasemill, monkeypatch):
    monkeypatch.setattr("phrasemill.cleaning.pipeline.clean_queries", lambda request, store, job: wait_until(job.check))
    request = CleanQueriesRequest(inputs=[client.provide("cleaning", log)])
    job = client.stub("cleaning", CleaningServiceStub).CleanQueries(request).job
    assert phrasemill("jobs").stdout.split()[:2] == [job.id, "running"]
    assert phrasemill("jobs", "cancel", job.id).stdout.split()[1] == "cancelled"
    assert "was cancelled" in phrasemill("jobs", "watch", job.id, check=False).stderr
    assert "there is no job" in phrasemill("jobs", "watch", "nonsense", check=False).stderr


def test_prune_takes_litter_and_only_the_artifacts_that_it_is_told_to(client, log, phrasemill):
    def prune(*flags):
        return json.loads(phrasemill("prune", "--json", *flags).stdout)

    corpus = client.clean_queries([log]).corpus
    subprocess.run([sys.executable, "-c", DIE_IN_A_DRAFT])
    with Store().draft() as live:
        (live / "mine").write_bytes(bytes(50))
        assert prune("--dry-run") == prune("--kind", "file") == {"bytes": 1000, "artifacts": []}
        assert prune("--days", 0, "--kind", "file") == {"bytes": 26, "artifacts": list(corpus.inputs)}
        assert (live / "mine").exists()
    assert corpus.id in Store() and not list((Store().root / "work").iterdir())


@pytest.mark.slow
def test_pruning_a_bucket_takes_local_copies_and_broken_uploads(s3, log, monkeypatch):
    for name, value in s3.items():
        monkeypatch.setenv(name, value)
    artifact = (store := Store()).add("file", [log])
    store.bucket.put(f"artifacts/file-{'0' * 24}/files/log.txt", log)
    assert pruning.sweep(store, 0, False) == 0  # Either could still be in use.
    monkeypatch.setattr(
        pruning, "time", type("Later", (), {"time": lambda: time.time() + 2e5, "time_ns": time.time_ns})
    )
    assert pruning.sweep(store, 1, False) > 2 * 26
    assert len(store.bucket.under("artifacts")) == 2 and not list(store.root.glob("artifacts/*"))
    assert (store.folder(artifact.id) / "log.txt").read_text() == log.read_text()
