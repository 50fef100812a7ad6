"""What a caller sees is the same in-process, over gRPC and over JSON."""

import errno
import hashlib
import os

import pytest
from fixtures.models import store_corpus

from phrasemill.core import errors
from phrasemill.evaluation.service import EvaluationService
from phrasemill.v1 import artifacts_pb2 as pb
from phrasemill.v1 import cleaning_pb2, jobs_pb2, scoring_pb2
from phrasemill.v1.artifacts_pb2_grpc import ArtifactServiceStub
from phrasemill.v1.cleaning_pb2_grpc import CleaningServiceStub
from phrasemill.v1.corpus_evaluation_pb2 import ScoreCorpusRequest
from phrasemill.v1.corpus_evaluation_pb2_grpc import CorpusEvaluationServiceStub
from phrasemill.v1.evaluation_pb2_grpc import EvaluationServiceStub
from phrasemill.v1.jobs_pb2_grpc import JobServiceStub

TEXTS = ["Où est la gare ?", "book a table for two tonight 🍽"]


def upload(stub, sizes, chunks, **manifest):
    files = [{"name": name, "size": size} for name, size in sizes.items()]
    parts = [pb.UploadArtifactRequest(chunk={"name": name, "data": data}) for name, data in chunks]
    first = pb.UploadArtifactRequest(manifest={"kind": "file", "files": files} | manifest)
    return stub.UploadArtifact(iter([first, *parts])).artifact


def test_a_call_gets_its_defaults_and_leaves_the_request_alone(channel):
    request = scoring_pb2.ScoreRequest(segments={"hypotheses": TEXTS, "references": TEXTS})
    scores = EvaluationServiceStub(channel("evaluation")).Score(request).scores
    assert {name: round(each.score) for name, each in scores.items()} == {"bleu": 100, "chrf": 100, "ter": 0}
    assert not request.HasField("options")


def test_files_go_up_and_come_down(channel):
    stub, data = ArtifactServiceStub(channel("cleaning")), os.urandom(2**20 + 5)
    artifact = upload(stub, {"a": len(data), "b": 0}, [("a", data[:9]), ("a", data[9:]), ("b", b"")])
    assert [file.sha256 for file in artifact.files] == [hashlib.sha256(each).hexdigest() for each in (data, b"")]
    chunks = [each.chunk for each in stub.DownloadArtifact(pb.DownloadArtifactRequest(id=artifact.id))]
    assert [chunk.name for chunk in chunks] == ["a", "a", "b"] and b"".join(each.data for each in chunks) == data
    assert [each.artifact for each in stub.ListArtifacts(pb.ListArtifactsRequest())] == [artifact]
    stub.DeleteArtifact(pb.DeleteArtifactRequest(id=artifact.id))
    assert not list(stub.ListArtifacts(pb.ListArtifactsRequest()))


def test_a_bad_upload_leaves_nothing(channel, home):
    stub = ArtifactServiceStub(channel("cleaning"))
    for sizes, chunks, manifest in [
        ({"../a": 1}, [("../a", b"x")], {}),
        ({"a": 2}, [("a", b"x")], {}),
        ({"a": 1}, [("a", b"xx")], {}),
        ({"a": 1}, [("a", b"x"), ("b", b""), ("a", b"")], {}),
        ({"a": 1}, [("a", b"x")], {"kind": "../up"}),
        ({"a": 1}, [("a", b"x")], {"inputs": ["x" * 2**20]}),
        ({}, [("a", b"x")], {"files": [{"name": "a", "size": 1, "sha256": hashlib.sha256(b"y").hexdigest()}]}),
        ({"a": 2**50}, [], {}),
        ({str(number): 0 for number in range(101)}, [], {}),
        ({}, [], {}),
    ]:
        with pytest.raises(errors.InvalidInput):
            upload(stub, sizes, chunks, **manifest)
    assert not list((home / "store").glob("*/*"))


def test_a_job_is_started_watched_and_found_again(channel):
    to = channel("cleaning")
    log = upload(ArtifactServiceStub(to), {"log.txt": 26}, [("log.txt", b"red shoes\nweather in oslo\n")])
    request = cleaning_pb2.CleanQueriesRequest(inputs=[log.id])
    started = CleaningServiceStub(to).CleanQueries(request).job
    *_, last = JobServiceStub(to).WatchJob(jobs_pb2.WatchJobRequest(id=started.id))
    assert last.job.state == jobs_pb2.JOB_STATE_SUCCEEDED and last.job.cleaning.corpus.counts["rows"] == 2
    assert CleaningServiceStub(to).CleanQueries(request).job == last.job
    assert JobServiceStub(to).ListJobs(jobs_pb2.ListJobsRequest()).jobs == [last.job]
    with pytest.raises(errors.InvalidInput, match="limit must be at least 1"):
        JobServiceStub(to).ListJobs(jobs_pb2.ListJobsRequest(limit=0))


def test_a_path_is_not_an_artifact(channel, tmp_path):
    (log := tmp_path / "log.txt").write_text("red shoes\n")
    with pytest.raises(errors.NotFound):
        CleaningServiceStub(channel("cleaning")).CleanQueries(cleaning_pb2.CleanQueriesRequest(inputs=[str(log)]))


def test_stored_corpora_are_scored_as_a_job(channel):
    to = channel("evaluation")
    request = ScoreCorpusRequest(
        hypotheses=store_corpus([["a b c d"]]),
        test=store_corpus([["a source", "a b c e"]]),
        options={"metrics": ["ter"], "meaning": False},
    )
    started = CorpusEvaluationServiceStub(to).ScoreCorpus(request).job
    *_, last = JobServiceStub(to).WatchJob(jobs_pb2.WatchJobRequest(id=started.id))
    assert last.job.scoring.scores["ter"].score == 25


def test_every_error_keeps_its_class_reason_and_words(channel, monkeypatch, home):
    class Panic(BaseException):
        pass

    def score(self, request, call):
        raise raised

    monkeypatch.setattr(EvaluationService, "score", score)
    stub = EvaluationServiceStub(channel("evaluation"))
    for raised, cls, reason, words in [  # noqa: B007
        *((cls("né\n100%", "WHY"), cls, "WHY", "né 100%") for cls in errors.PhrasemillError.__subclasses__()),
        (errors.InvalidInput("\ud800" + "🍽" * 9000), errors.InvalidInput, "INVALID_ARGUMENT", "🍽" * 200),
        (MemoryError(), errors.Exhausted, "OUT_OF_MEMORY", "memory"),
        (OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)), errors.Exhausted, "DISK_FULL", "disk is full"),
        (RuntimeError("No space left on device (os error 28)"), errors.Exhausted, "DISK_FULL", "disk is full"),
        (Panic("a private query"), errors.PhrasemillError, "INTERNAL", "errors.log"),
        (KeyError("a private query"), errors.PhrasemillError, "INTERNAL", "errors.log"),
    ]:
        with pytest.raises(errors.PhrasemillError) as caught:
            stub.Score(scoring_pb2.ScoreRequest())
        assert (type(caught.value), caught.value.reason) == (cls, reason)
        assert words in str(caught.value) and "private" not in str(caught.value)
    assert "a private query" in (home / "logs/errors.log").read_text()


def test_an_error_half_way_through_a_stream_arrives_after_the_parts(channel):
    parts = [{"hypotheses": TEXTS, "references": TEXTS}, {"hypotheses": TEXTS, "references": TEXTS[:1]}]
    requests = [scoring_pb2.ScoreStreamRequest(segments=part, options={"segments": True}) for part in parts]
    responses = EvaluationServiceStub(channel("evaluation")).ScoreStream(iter(requests))
    assert len(next(responses).part.scores["bleu"].segments) == 2
    with pytest.raises(errors.InvalidInput):
        next(responses)
