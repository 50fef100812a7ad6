"""Load limits, cancellation, draining, request ids, metrics and the log."""

import json
import socket
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import grpc
import pytest
from fixtures.servers import wait_until
from grpc_health.v1 import health_pb2, health_pb2_grpc
from prometheus_client.parser import text_string_to_metric_families

from phrasemill.client import Client
from phrasemill.client.wiring import serving
from phrasemill.core import errors
from phrasemill.evaluation.service import EvaluationService
from phrasemill.rpc.load import LIMITS
from phrasemill.rpc.serving import Listening
from phrasemill.v1.evaluation_pb2_grpc import EvaluationServiceStub
from phrasemill.v1.scoring_pb2 import ScoreRequest, ScoreResponse

SCORE = "/phrasemill.v1.EvaluationService/Score"


@pytest.fixture
def held(monkeypatch):
    """Score now waits until it is released or cancelled."""
    state = SimpleNamespace(calls=[], release=threading.Event())

    def score(self, request, call):
        state.calls.append(call)
        try:
            while not state.release.wait(0.05):
                call.check()
        finally:
            state.calls.remove(call)
        return ScoreResponse()

    monkeypatch.setattr(EvaluationService, "score", score)
    yield state
    state.release.set()


def metrics(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}/metrics") as page:
        families = text_string_to_metric_families(page.read().decode())
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def test_a_full_server_refuses_at_once_and_is_still_healthy(held, servers, remote):
    addresses = servers("evaluation")
    with grpc.insecure_channel(addresses[0]) as channel:
        waiting = [EvaluationServiceStub(channel).Score.future(ScoreRequest()) for _ in range(LIMITS["calls"])]
        wait_until(lambda: len(held.calls) == len(waiting))
        for transport in ("grpc", "json"):
            with pytest.raises(errors.Exhausted) as caught:
                EvaluationServiceStub(remote(transport, addresses)).Score(ScoreRequest())
            assert caught.value.reason == "QUEUE_FULL"
        assert health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=30).status == 1
        assert metrics(addresses[1])["phrasemill_load", "calls"] == len(waiting)
        threading.Timer(0.2, held.release.set).start()
        with Client(addresses[0]) as patient:
            assert patient.jobs("evaluation") == []
        assert [each.result() for each in waiting] == [ScoreResponse()] * len(waiting)
    assert metrics(addresses[1])["phrasemill_load", "calls"] == 0


def test_large_messages_share_a_budget_that_small_ones_ignore(held, servers, monkeypatch):
    monkeypatch.setitem(LIMITS, "bytes", 5 * 2**20)
    address, url = servers("evaluation")
    large = ScoreRequest(segments={"hypotheses": ["x" * 2**21]})
    with grpc.insecure_channel(address) as channel:
        score = EvaluationServiceStub(channel).Score
        waiting = [score.future(request) for request in (large, large, ScoreRequest(), ScoreRequest())]
        wait_until(lambda: len(held.calls) == 4)
        assert score.future(large).code() == grpc.StatusCode.RESOURCE_EXHAUSTED
        held.release.set()
        assert all(each.code() == grpc.StatusCode.OK for each in waiting)
    assert metrics(url)["phrasemill_load", "bytes"] == 0


@pytest.mark.parametrize("is_remote", [False, True])
def test_a_deadline_stops_the_work(held, servers, is_remote):
    with Client(servers("evaluation")[0] if is_remote else None, timeout=0.2) as client:
        with pytest.raises(errors.DeadlineExceeded):
            client.stub("evaluation", EvaluationServiceStub).Score(ScoreRequest())
        wait_until(lambda: not held.calls, 30)


def test_hanging_up_on_http_stops_the_work(held, servers):
    _, url = servers("evaluation")
    with socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2]))) as caller:
        caller.sendall(f"POST {SCORE} HTTP/1.1\r\nHost: x\r\nContent-Type: application/json\r\n\r\n".encode())
        wait_until(lambda: held.calls, 30)
    wait_until(lambda: metrics(url).get(("phrasemill_calls_total", "CANCELLED", "Score")), 30)
    assert not held.calls


@pytest.mark.parametrize("transport", ["grpc", "json"])
def test_a_stop_lets_calls_finish_and_refuses_new_ones(held, remote, transport):
    def release_once_closed():
        def is_closed():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", int(addresses[transport == "json"].rpartition(":")[2])))

        wait_until(is_closed, 30)
        held.release.set()

    with ThreadPoolExecutor() as pool:
        with serving("evaluation", Listening(http_port=0), warm=False) as addresses:
            under_way = pool.submit(EvaluationServiceStub(remote(transport, addresses)).Score, ScoreRequest())
            wait_until(lambda: held.calls)
            closed = pool.submit(release_once_closed)
        assert under_way.result() == ScoreResponse() and closed.exception() is None


@pytest.mark.parametrize("transport", ["grpc", "json"])
def test_a_stop_cuts_off_calls_that_outlast_the_drain(held, remote, transport):
    with ThreadPoolExecutor() as pool:
        with serving("evaluation", Listening(http_port=0, drain=0), warm=False) as addresses:
            under_way = pool.submit(EvaluationServiceStub(remote(transport, addresses)).Score, ScoreRequest())
            wait_until(lambda: held.calls)
        assert isinstance(under_way.exception(), errors.Unavailable)
    wait_until(lambda: not held.calls, 30)


def test_a_web_page_cannot_post_without_asking(servers, post):
    _, url = servers("evaluation")
    for kind in ("text/plain", "text/plain;json", "application/x-www-form-urlencoded"):
        with post(url, SCORE, "{}", headers={"Content-Type": kind}) as response:
            assert response.status == 400 and b"Content-Type" in response.read()
            assert not response.getheader("access-control-allow-origin")


@pytest.mark.slow
def test_each_call_is_counted_and_logged_with_its_id_and_without_its_text(start_server, post):
    server = start_server("evaluation", "--http-port", 0)
    body = {"segments": {"hypotheses": ["a private query"], "references": ["a private query"]}}
    with post(server.url, SCORE, json.dumps(body), headers={"X-Request-Id": "mine-1"}) as response:
        assert (response.status, response.getheader("x-request-id")) == (200, "mine-1") and response.read()
    with grpc.insecure_channel(server.address) as channel:
        request = ScoreRequest(**body, options={"metrics": ["private"]})
        failed = EvaluationServiceStub(channel).Score.future(request, metadata=[("x-request-id", 'not "plain"')])
        given = dict(failed.trailing_metadata())["x-request-id"]
    counts = metrics(server.url)
    assert [counts["phrasemill_calls_total", code, "Score"] for code in ("OK", "INVALID_ARGUMENT")] == [1, 1]
    assert counts["phrasemill_call_seconds_count", "Score"] == 2
    assert server.stop() == 0
    lines = [json.loads(line) for line in server.log.read_text().splitlines()]
    assert [(line["request_id"], line["code"]) for line in lines] == [("mine-1", "OK"), (given, "INVALID_ARGUMENT")]
    assert "private" not in server.log.read_text() and "plain" not in given
