"""`phrasemill jobs` and `phrasemill prune`."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from fixtures.servers import wait_until
from fixtures.stores import overwrite

from phrasemill.client import Client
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
DIE_WITH_A_LEASE = """
import os, sys
from phrasemill.core.leases import Lease
from phrasemill.core.store import Store
(lease := Lease(Store())).add(sys.argv[1:])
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

    corpus = client.clean_queries([client.provide("cleaning", log)]).corpus
    subprocess.run([sys.executable, "-c", DIE_IN_A_DRAFT])
    with Store().draft() as live:
        (live / "mine").write_bytes(bytes(50))
        assert prune("--dry-run") == prune("--kind", "file") == {"bytes": 1000, "artifacts": []}
        assert prune("--days", 0, "--kind", "file") == {"bytes": 26, "artifacts": list(corpus.inputs)}
        assert (live / "mine").exists()
    assert corpus.id in Store() and not list((Store().root / "work").iterdir())


def test_what_a_running_job_reads_is_neither_pruned_nor_removed(store, client, log, phrasemill, monkeypatch):
    corpus = client.clean_queries([log]).corpus.id
    monkeypatch.setattr("phrasemill.cleaning.pipeline.clean_queries", lambda request, store, job: wait_until(job.check))
    job = client.stub("cleaning", CleaningServiceStub).CleanQueries(CleanQueriesRequest(inputs=[corpus])).job
    assert f"{corpus} is in use" in phrasemill("prune", "--days", 0, "--kind", "queries").stderr
    assert f"{corpus} is in use" in phrasemill("data", "remove", corpus, check=False).stderr
    assert corpus in store
    phrasemill("jobs", "cancel", job.id)
    client.remove(corpus)
    assert corpus not in store


def test_pruning_takes_the_old_records_of_the_clients_evaluation_jobs(home, phrasemill):
    shutil.copytree(Path(__file__).parents[1] / "formats/v1/home/jobs/own", folder := home / "jobs/own")
    os.utime(folder)
    phrasemill("prune")
    assert folder.exists()
    phrasemill("prune", "--days", 0)
    assert not list(home.glob("jobs/own*"))


def test_a_server_prunes_only_old_artifacts_of_the_given_kinds(client, log, serve):
    corpus = client.clean_queries([client.provide("cleaning", log)]).corpus
    with Client(serve("cleaning")) as remote:
        assert remote.prune_artifacts(["file", "queries"], 1) == []
        planned = remote.prune_artifacts(["file"], 0, dry_run=True)
        assert [each.artifact.id for each in planned] == corpus.inputs and len(Store().ids()) == 2
        assert remote.prune_artifacts(["file"], 0) == planned and Store().ids() == [corpus.id]


def test_a_killed_process_holds_nothing(store, client, log):
    held = client.provide("cleaning", log)
    subprocess.run([sys.executable, "-c", DIE_WITH_A_LEASE, held])
    assert list(store.root.glob("leases/*"))
    client.remove(held)
    pruning.sweep(store, 7, False)
    assert not list(store.root.glob("leases/*"))


def test_old_curves_and_the_work_of_a_home_that_is_gone_are_pruned():
    store, (first, second) = Store(), (f"train-0123456789abcdef.{owner * 8}" for owner in "ab")
    ages = {f"tensorboard/{first}": 8, f"tensorboard/{second}": 6, f"work/{first}": 31, f"work/{second}": 29}
    for name, days in ages.items():
        (store.root / name).mkdir(parents=True)
        os.utime(store.root / name, (0, time.time() - days * pruning.DAY))
    pruning.sweep(store, 7, False)
    assert [name for name in ages if (store.root / name).exists()] == [f"tensorboard/{second}", f"work/{second}"]


def test_pruning_spares_a_users_own_files_in_the_folder_of_the_store_or_the_home(home):
    store = Store()
    own = [store.root / name for name in ("work/thesis/draft.tex", "tensorboard/resnet/events", "leases/flat.pdf")]
    own += [home / "downloads/invoices/may.pdf", home / "downloads/photo.jpg"]
    for file in own:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(b"\xff mine")
        for each in (file, file.parent):
            os.utime(each, (0, 0))
    assert pruning.sweep(store, 7, False) == 0
    assert all(file.exists() for file in own)


@pytest.mark.slow
def test_an_empty_manifest_stops_no_command(client, log, phrasemill, tmp_path):
    corpus = client.clean_queries([client.provide("cleaning", log)]).corpus
    for each in (corpus.id, *corpus.inputs):
        overwrite(Store(), f"artifacts/{each}/manifest.json", b"")
    assert phrasemill("data", "list").stdout.count("DAMAGED") == 2
    phrasemill("prune", "--kind", "model")
    phrasemill("data", "remove", corpus.id)
    assert "kept 2" in phrasemill("clean", "queries", log, "--out", tmp_path / "out.txt").stdout
    client.provide("cleaning", log)
    assert [each.damage for each in client.artifacts()] == ["", ""]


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
