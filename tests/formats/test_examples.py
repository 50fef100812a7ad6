"""Every stored format opens as it was saved, also without its version, and a newer one is refused."""

import json
import pkgutil
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from fixtures.models import made_up_pairs, made_up_queries, train_here
from formats.examples import PROMPT, loss_of
from google.protobuf import json_format
from safetensors import numpy as safetensors
from safetensors import safe_open

from phrasemill.client import Client
from phrasemill.core import integrity
from phrasemill.core.errors import CannotProceed
from phrasemill.core.store import Store
from phrasemill.core.workspace import Workspace
from phrasemill.flows import scheduled
from phrasemill.text import fingerprints
from phrasemill.training.privacy import ledger
from phrasemill.training.update import Updater
from phrasemill.v1.artifacts_pb2 import Artifact
from phrasemill.v1.jobs_pb2 import JOB_STATE_SUCCEEDED
from phrasemill.v1.privacy_pb2 import PrivacyOptions
from phrasemill.v1.review_pb2 import ReviewKey

QUERIES = made_up_queries(240)


@pytest.fixture(params=sorted(Path(__file__).parent.glob("v*")), ids=lambda path: path.name)
def saved(request, tmp_path, monkeypatch):
    """A copy of one version's examples. Its home is this test's."""
    shutil.copytree(request.param, tmp_path / "saved")
    monkeypatch.setenv("PHRASEMILL_HOME", str(tmp_path / "saved/home"))
    return tmp_path / "saved"


def open_artifacts(saved, client):
    kinds = {"file", "queries", "groups", "rejects", "model", "lsa_index", "spending"}
    assert {each.kind for each in client.artifacts()} == kinds
    for each in client.artifacts():
        client.download(each, saved / "copies" / each.id)  # It checks the hashes.


def open_corpora(saved, client):
    by_columns = {}
    for each in (*client.artifacts("queries"), *client.artifacts("groups")):
        rows = list(client.rows(each))
        assert len(rows) == each.counts["rows"]
        by_columns[" ".join(pq.read_schema(Store().folder(each.id) / "rows.parquet").names)] = each, rows
    assert by_columns.keys() == {"text", "texts", "text count users user", "text count users user unit"}
    corpus, rows = by_columns["text count users user"]
    assert {text for (text,) in rows} <= set(QUERIES) and client.clean_queries([corpus]).kept == len(rows)
    assert sorted(made_up_pairs(60)[:5]) in [sorted(client.rows(each)) for each in client.artifacts("groups")]


def open_models(saved, client):
    losses = json.loads((saved / "losses.json").read_text())
    assert {model: loss_of(Store().folder(model)) for model in losses} == pytest.approx(losses, rel=1e-4)
    hashes = fingerprints.load(Store().folder(client.resolve("queries@current")))
    assert fingerprints.contains(hashes, fingerprints.of_queries(QUERIES)).mean() > 0.8  # The rest was held out.


def open_names(saved, client):
    assert [each.name for each in client.names()] == ["queries@current"]
    assert len(set(client.generate("queries@current", 5))) == 5


def open_jobs(saved, client):
    jobs = client.jobs("training")
    assert [job.state for job in jobs] == [JOB_STATE_SUCCEEDED] * 4
    assert all(job.training.model.id in Store() for job in jobs)


def open_workspace(saved, client):
    steps, update = [], Updater.__call__
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Updater, "__call__", lambda *arguments: steps.append(arguments[-1]) or update(*arguments))
        result = train_here(Workspace(Store().uri, "stopped"))
    assert steps == [3] and result.model.id in Store()


def open_replies(saved, client):
    (job,) = client.jobs("synthesis")
    teacher = {"base_url": "http://127.0.0.1:8080/v1", "model": "mock", "prompt": PROMPT, "min_similarity": 0}
    result = client.synthesize(job.synthesis.corpus.inputs[0], {**teacher, "max_sources": 3, "stored_only": True})
    assert result.reused == 6 and list(client.rows(result.corpus)) == list(client.rows(job.synthesis.corpus))


def open_index(saved, client):
    options = {"index": client.artifacts("lsa_index")[0].id, "classifier_size": 0}
    figures = client.assess(QUERIES[:20], QUERIES[20:40], options=options).figures
    assert {each.name: each.generated for each in figures}["lsa_above_0"] > 0


def open_ledger(saved, client):
    assert ledger.charge(Store(), PrivacyOptions(ledger="default", epsilon=1, delta=1e-7)).total_epsilon == 9


def open_schedule(saved, client):
    parameters = json.loads((saved / "schedule.json").read_text())
    recipe = scheduled.stored_plan(parameters["recipe"], parameters.get("format_version", 1)).recipe
    assert (
        pkgutil.resolve_name("phrasemill.flows.scheduled.scheduled_flow").name == "phrasemill-scheduled"
    )  # As stored.
    assert recipe.promotion.name == "queries@current"


def open_review(saved, client):
    key = json_format.Parse((saved / "review/key.json").read_text(), ReviewKey())
    sheet = (saved / "review/review.csv").read_text("utf-8-sig").replace(",,,", ",good,tester,model")
    (system,) = client.tally_review(key, {"sheet": sheet}).panels[0].systems
    assert (system.rated, system.good) == (4, 1)


def open_reports(saved, client):
    """Phrasemill reads none. Their recipes must still run, and tests/e2e/test_guides.py holds their keys."""
    reports = [json.loads(path.read_text()) for path in sorted(saved.glob("reports/*.json"))]
    recipes = [scheduled.stored_plan(report["recipe"], 1).recipe for report in reports]
    assert [recipe.training.model for recipe in recipes] == ["transformer-tiny", "lstm"]


VERSIONED = {
    "home/store/artifacts/*/manifest.json": open_artifacts,
    "home/store/artifacts/queries-*/manifest.json": open_corpora,
    "home/store/artifacts/model-*/files/model.json": open_models,
    "home/store/artifacts/lsa_index-*/files/vectors.safetensors": open_index,
    "home/store/artifacts/spending-*/files/spending.json": open_ledger,
    "home/store/names/*/*.json": open_names,
    "home/store/work/stopped/checkpoint.safetensors": open_workspace,
    "home/store/work/stopped/train/counts.json": open_workspace,
    "home/jobs/training/jobs.sqlite": open_jobs,
    "home/replies/replies.sqlite": open_replies,
    "schedule.json": open_schedule,
    "review/key.json": open_review,
}


def set_version(path, version):
    """None takes it out."""

    def changed(values, value=version):
        assert values.pop("format_version")
        return values | ({"format_version": value} if version else {})

    if path.suffix == ".json":
        path.write_text(json.dumps(changed(json.loads(path.read_text()))))
    elif path.suffix == ".sqlite":
        with closing(sqlite3.connect(path)) as database:
            database.execute(f"PRAGMA user_version = {version or 0}")
    else:
        with safe_open(path, "np") as file:
            notes = file.metadata()
        if "state" in notes:
            notes["state"] = json.dumps(changed(json.loads(notes["state"])))
        else:
            notes = changed(notes, str(version))
        safetensors.save_file(safetensors.load(path.read_bytes()), path, notes or None)
    if path.parent.name == "files":  # Or the store would take the change for damage.
        manifest = json_format.Parse((listing := path.parent.with_name("manifest.json")).read_text(), Artifact())
        next(file for file in manifest.files if file.name == path.name).CopyFrom(integrity.hashed(path))
        listing.write_text(json_format.MessageToJson(manifest, preserving_proto_field_name=True))


@pytest.mark.parametrize("check", [*dict.fromkeys(VERSIONED.values()), open_reports], ids=lambda check: check.__name__)
def test_it_opens(check, saved, client):
    check(saved, client)


@pytest.mark.parametrize("pattern", VERSIONED)
def test_it_opens_without_a_version(pattern, saved, client):
    for path in saved.glob(pattern):
        set_version(path, None)
    VERSIONED[pattern](saved, client)


@pytest.mark.parametrize("pattern", VERSIONED)
def test_a_newer_version_is_refused(pattern, saved, client):
    for path in saved.glob(pattern):
        set_version(path, 99)
    with pytest.raises(CannotProceed, match="written by a newer Phrasemill; upgrade"):
        VERSIONED[pattern](saved, client)


def test_a_server_refuses_a_newer_upload(serve, tmp_path, monkeypatch):
    (file := tmp_path / "log.txt").write_text("tea\n")
    with Client(serve("cleaning")) as remote, pytest.raises(CannotProceed, match="upload was written by a newer"):
        monkeypatch.setattr("phrasemill.core.store.FORMAT_VERSION", 99)  # The server has read its own already.
        remote.provide("cleaning", file)
