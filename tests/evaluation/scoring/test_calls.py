"""The contract, as a caller with generated stubs or plain JSON sees it."""

import json
import urllib.request

import pytest

from phrasemill.client import Client
from phrasemill.client.wiring import serving
from phrasemill.core.errors import Cancelled, InvalidInput
from phrasemill.core.options import resolve
from phrasemill.evaluation.scoring import calls
from phrasemill.rpc.dispatch import Call
from phrasemill.rpc.serving import Listening
from phrasemill.v1.evaluation_pb2_grpc import EvaluationServiceStub
from phrasemill.v1.scoring_pb2 import ScoreOptions, ScoreRequest, ScoreStreamRequest, Segments

FIRST = Segments(hypotheses=["book a table for two"], references=["book a table for two"])
SECOND = Segments(hypotheses=["zzz yyy xxx www"], references=["play some jazz music"])


@pytest.fixture(params=["embedded", "grpc"])
def stub(request, serve):
    with Client(serve("evaluation") if request.param == "grpc" else None) as client:
        yield client.stub("evaluation", EvaluationServiceStub)


def test_a_stream_gives_segment_scores_as_it_goes_and_then_the_total(stub):
    options = ScoreOptions(metrics=["ter"], segments=True)
    requests = [ScoreStreamRequest(options=options), *(ScoreStreamRequest(segments=each) for each in (FIRST, SECOND))]
    *parts, last = stub.ScoreStream(iter(requests))
    assert [list(each.part.scores["ter"].segments) for each in parts] == [[0], [100]]
    assert list(last.total.scores) == ["ter"]
    assert last.total.scores["ter"].score == pytest.approx(400 / 9)


@pytest.mark.parametrize(
    ("parts", "reason"),
    [
        ([], "NO_SEGMENTS"),
        ([Segments()], "NO_SEGMENTS"),
        ([FIRST, Segments(hypotheses=["a"], references=["a"], sources=["a"])], "COUNT_MISMATCH"),
        ([FIRST, Segments(hypotheses=["a", "b"], references=["a"])], "COUNT_MISMATCH"),
        ([Segments(hypotheses=["a" * 50_001], references=["a"])], "SEGMENT_TOO_LONG"),
    ],
)
def test_errors_keep_their_reason(stub, parts, reason):
    with pytest.raises(InvalidInput) as raised:
        list(stub.ScoreStream(ScoreStreamRequest(segments=part) for part in parts))
    assert raised.value.reason == reason


def test_a_message_with_too_many_texts_is_refused(stub, monkeypatch):
    monkeypatch.setattr(calls, "MAX_TEXTS", 1)
    with pytest.raises(InvalidInput, match="2 texts, over the limit of 1; stream them in parts"):
        stub.Score(ScoreRequest(segments=FIRST))


def test_json_over_http():
    segments = {"hypotheses": ["play jazz"], "references": ["play some jazz", "play jazz"], "reference_counts": [2]}
    body = json.dumps({"segments": segments, "options": {"metrics": ["chrf"], "segments": True}}).encode()
    with serving("evaluation", Listening(http_port=0, token="t"), warm=False) as (_, address):
        headers = {"Content-Type": "application/json", "Authorization": "Bearer t"}
        request = urllib.request.Request(f"{address}/phrasemill.v1.EvaluationService/Score", body, headers)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            result = json.load(response)["scores"]["chrf"]
    assert (result["score"], result["segments"], result["signature"][:7]) == (100, [100], "nrefs:2")


@pytest.mark.parametrize("test", ["bootstrap", "randomization"])
def test_a_cancelled_call_stops_even_while_it_resamples(test):
    segments = Segments(hypotheses=["a"], references=["a"], rivals=[{"hypotheses": ["b"]}])
    answers = iter([True, False])
    with pytest.raises(Cancelled):
        calls.score(resolve(ScoreRequest(segments=segments, options={"test": test})), Call(lambda: next(answers)))
