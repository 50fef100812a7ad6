"""Addresses, retries, and moving artifacts between stores."""

import contextlib
import shutil
import threading

import pytest
from fixtures.servers import free_ports, wait_until

from phrasemill.client import Client
from phrasemill.client.wiring import serving
from phrasemill.core import errors
from phrasemill.core.store import Store
from phrasemill.evaluation.service import EvaluationService
from phrasemill.rpc.serving import Listening
from phrasemill.v1.evaluation_pb2_grpc import EvaluationServiceStub
from phrasemill.v1.scoring_pb2 import ScoreRequest, ScoreResponse


@pytest.fixture
def log(tmp_path):
    (path := tmp_path / "log.txt").write_text("red shoes\nweather in oslo\n")
    return path


@pytest.mark.parametrize("address", ["localhost", "7461", ":7461", "ftp://localhost:1", {"scoring": "localhost:1"}])
def test_a_malformed_address_is_refused(address):
    with pytest.raises(errors.InvalidInput):
        Client(address).jobs("cleaning")


@pytest.mark.timeout(30)
def test_an_address_that_never_answered_is_not_retried(monkeypatch):
    monkeypatch.setenv("PHRASEMILL_CLEANING_ADDRESS", f"127.0.0.1:{free_ports(1)[0]}")
    with Client(retry_seconds=3600) as client, pytest.raises(errors.Unavailable, match="phrasemill serve"):
        client.jobs("cleaning")


def test_a_server_that_has_answered_is_retried_for_a_while():
    where = Listening(port=free_ports(1)[0])
    with Client(f"127.0.0.1:{where.port}") as patient, Client(patient.addresses, retry_seconds=0.2) as hasty:
        with serving("cleaning", where, warm=False):
            assert patient.jobs("cleaning") == hasty.jobs("cleaning") == []
        answers = []
        threading.Thread(target=lambda: answers.append(patient.jobs("cleaning"))).start()
        with pytest.raises(errors.Unavailable):
            hasty.jobs("cleaning")
        with serving("cleaning", where, warm=False):
            assert wait_until(lambda: answers) == [[]]


@pytest.mark.parametrize(
    ("error", "tries"),
    [(errors.Exhausted("", "QUEUE_FULL"), 3), (errors.Exhausted("", "DISK_FULL"), 1), (errors.InvalidInput(""), 1)],
)
def test_only_errors_that_pass_are_retried(serve, monkeypatch, error, tries):
    calls = []

    def score(self, request, call):
        calls.append(request)
        if len(calls) < 3:
            raise error
        return ScoreResponse()

    monkeypatch.setattr(EvaluationService, "score", score)
    with Client(serve("evaluation")) as client, contextlib.suppress(type(error)):
        client.stub("evaluation", EvaluationServiceStub).Score(ScoreRequest())
    assert len(calls) == tries


@pytest.mark.parametrize("is_remote", [False, True])
def test_a_job_may_outlast_the_timeout_and_ctrl_c_cancels_it(serve, log, monkeypatch, is_remote):
    monkeypatch.setattr("phrasemill.cleaning.pipeline.clean_queries", lambda request, store, job: wait_until(job.check))
    seen = []

    def interrupt_after_two_timeouts(job):
        seen.append(job)
        if len(seen) == 4:
            raise KeyboardInterrupt

    with Client(
        serve("cleaning") if is_remote else None, timeout=1, on_progress=interrupt_after_two_timeouts
    ) as client:
        with pytest.raises(KeyboardInterrupt):
            client.clean_queries([log])
        with pytest.raises(errors.Cancelled):
            client.wait("cleaning", seen[0])


def test_an_artifact_travels_between_services_with_stores_of_their_own(serve, log, monkeypatch, tmp_path):
    addresses = {}
    for name in ("cleaning", "training"):
        with monkeypatch.context() as patch:
            patch.setenv("PHRASEMILL_STORE", str(tmp_path / name))
            addresses[name] = serve(name)
    with Client(addresses) as client:
        corpus = client.clean_queries([log]).corpus
        assert client.provide("training", corpus) == client.provide("generation", corpus.id) == corpus.id
    for store in (Store(tmp_path / "training"), Store()):
        assert (store.get(corpus.id).counts, store.get(corpus.id).options) == (corpus.counts, corpus.options)


def test_a_file_has_one_id_embedded_and_remote(serve, client, log, monkeypatch, tmp_path):
    embedded = client.provide("cleaning", log)
    monkeypatch.setenv("PHRASEMILL_STORE", str(tmp_path / "other"))
    with Client(serve("cleaning")) as remote:
        assert remote.provide("cleaning", log) == embedded


def test_a_file_that_grows_while_it_is_stored_is_refused(client, log, monkeypatch):
    def copy_a_live_log(source, target, copy=shutil.copyfile):
        source.write_text(source.read_text() + "one more\n")
        copy(source, target)

    monkeypatch.setattr(shutil, "copyfile", copy_a_live_log)
    with pytest.raises(errors.InvalidInput, match="changed while"):
        client.provide("cleaning", log)
    assert not list(Store())
