"""Clients that open calls and then neither send nor read keep nobody else out."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from http.client import HTTPResponse

import grpc
import pytest
from fixtures.servers import wait_until
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from phrasemill.core import errors
from phrasemill.evaluation.service import EvaluationService
from phrasemill.rpc import load, middleware
from phrasemill.rpc.load import LIMITS, Load
from phrasemill.v1.evaluation_pb2_grpc import EvaluationServiceStub
from phrasemill.v1.scoring_pb2 import ScoreRequest, ScoreResponse, ScoreStreamRequest, ScoreStreamResponse

SCORE = "/phrasemill.v1.EvaluationService/Score"
STREAM = "/phrasemill.v1.EvaluationService/ScoreStream"


class Scene:
    """An evaluation server with trivial handlers, and silent calls to it."""

    def __init__(self, addresses, used, channel):
        self.addresses, self.used, self.channel, self.speak = addresses, used, channel, threading.Event()

    def silent(self, path, *payloads):
        """A call that sends `payloads` and then nothing, until `speak` is set."""

        def requests():
            yield from payloads
            self.speak.wait()

        return self.channel.stream_stream(path)(requests())

    def reach(self, **amounts):
        wait_until(lambda: amounts.items() <= self.used.items(), 30)

    def score(self, request=None):
        """The code of a plain call, which is not retried."""
        return EvaluationServiceStub(self.channel).Score.future(request or ScoreRequest()).code().name


@pytest.fixture
def scene(servers, monkeypatch):
    def score_stream(self, requests, call):
        for request in requests:
            while request.options.segments:  # Far more than the client's buffers take.
                yield ScoreStreamResponse(total={"scores": {"x" * 2**18: {}}})
        yield ScoreStreamResponse()

    watched = Load()
    monkeypatch.setattr(EvaluationService, "score", lambda *_: ScoreResponse())
    monkeypatch.setattr(EvaluationService, "score_stream", score_stream)
    monkeypatch.setattr(middleware, "Load", lambda: watched)
    addresses = servers("evaluation", drain=0)
    with grpc.insecure_channel(addresses[0]) as channel:
        yield (made := Scene(addresses, watched.used, channel))
        made.speak.set()


@pytest.fixture
def no_grace(monkeypatch):
    monkeypatch.setattr(load, "STALL_SECONDS", 0)


@pytest.mark.parametrize(("path", "sent"), [(SCORE, []), (STREAM, []), (STREAM, [b""])])
def test_as_many_silent_streams_as_calls_keep_nobody_out(scene, remote, path, sent):
    calls = []
    for _ in range(2):  # In halves, so that they are never all at work at once.
        calls += [scene.silent(path, *sent) for _ in range(LIMITS["calls"] // 2)]
        scene.reach(streams=len(calls), calls=0)
    for transport in ("grpc", "json"):
        assert EvaluationServiceStub(remote(transport, scene.addresses)).Score(ScoreRequest()) == ScoreResponse()
    assert not any(call.done() for call in calls)


def test_on_a_full_server_the_longest_silent_gives_way(scene, no_grace, remote, monkeypatch):
    def requests():
        scene.speak.wait()
        yield ScoreStreamRequest()

    monkeypatch.setitem(LIMITS, "streams", 1)
    with ThreadPoolExecutor() as pool:
        dropped = pool.submit(list, EvaluationServiceStub(remote("grpc", scene.addresses)).ScoreStream(requests()))
        scene.reach(streams=1)
        wait_until(lambda: scene.score() == "OK", 30)
        assert isinstance(dropped.exception(30), errors.Exhausted) and dropped.exception().reason == "STALLED"
    scene.reach(streams=0, calls=0)


def test_a_short_pause_is_no_reason_to_drop_a_call(scene, monkeypatch):
    monkeypatch.setitem(LIMITS, "streams", 1)
    monkeypatch.setattr(load, "STALL_SECONDS", 3600)
    slow = scene.silent(STREAM, b"")
    scene.reach(streams=1)
    assert scene.score() == "RESOURCE_EXHAUSTED"
    scene.speak.set()
    assert list(slow) == [b""]


def test_a_client_that_does_not_read_gives_way(scene, no_grace, monkeypatch):
    monkeypatch.setitem(LIMITS, "streams", 1)
    deaf = scene.silent(STREAM, ScoreStreamRequest(options={"segments": True}).SerializeToString())
    next(deaf)
    wait_until(lambda: scene.score() == "OK", 30)
    with pytest.raises(grpc.RpcError):
        list(deaf)


def test_a_silent_stream_gives_up_the_budget_of_its_last_message(scene, no_grace, monkeypatch):
    monkeypatch.setitem(LIMITS, "bytes", 3 * 2**20)
    large = {"hypotheses": ["x" * 2**21]}
    small, holder = scene.silent(STREAM), scene.silent(STREAM, ScoreStreamRequest(segments=large).SerializeToString())
    wait_until(lambda: scene.used["bytes"], 30)
    wait_until(lambda: scene.score(ScoreRequest(segments=large)) == "OK", 30)
    assert holder.code().name == "CANCELLED" and not small.done()
    scene.reach(bytes=0)


def test_a_json_body_that_never_comes_gives_way(scene, no_grace, monkeypatch):
    monkeypatch.setitem(LIMITS, "streams", 1)
    with socket.create_connection(("127.0.0.1", int(scene.addresses[1].rpartition(":")[2])), 30) as caller:
        caller.sendall(f"POST {SCORE} HTTP/1.1\r\nHost: x\r\nContent-Type: json\r\nContent-Length: 9\r\n\r\n".encode())
        scene.reach(streams=1, calls=0)
        wait_until(lambda: scene.score() == "OK", 30)
        with closing(HTTPResponse(caller)) as response:
            response.begin()
            assert response.status == 429 and b"STALLED" in response.read()


@pytest.mark.parametrize(
    "path",
    [
        "/grpc.health.v1.Health/Check",
        "/grpc.health.v1.Health/Watch",
        "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
    ],
)
def test_silent_probes_are_bounded_and_give_way_to_new_ones(scene, monkeypatch, path):
    monkeypatch.setitem(LIMITS, "probes", 1)
    silent = scene.silent(path)
    scene.reach(probes=1)
    health = health_pb2_grpc.HealthStub(scene.channel)
    assert health.Check(health_pb2.HealthCheckRequest()).status == health_pb2.HealthCheckResponse.SERVING
    assert silent.code().name == "CANCELLED"
    assert health.Check.future(health_pb2.HealthCheckRequest(service="other")).code().name == "NOT_FOUND"
    watch = health.Watch(health_pb2.HealthCheckRequest())
    assert next(watch).status == health_pb2.HealthCheckResponse.SERVING
    mirror = reflection_pb2_grpc.ServerReflectionStub(scene.channel)
    (listing,) = mirror.ServerReflectionInfo(iter([reflection_pb2.ServerReflectionRequest(list_services="")]))
    assert len(listing.list_services_response.service) == 6 and watch.code().name == "CANCELLED"


def test_the_caller_with_the_most_stalled_calls_loses_its_oldest(monkeypatch):
    monkeypatch.setitem(LIMITS, "streams", 4)
    server, dropped = Load(), []
    with ExitStack() as stack:
        for name, stalls_at in [("busy", float("inf")), ("ann", -3), ("bob", -1), ("bob", -2), ("new", float("inf"))]:
            claim = stack.enter_context(server.claim(name, partial(dropped.append, (name, stalls_at))))
            claim.holds("streams", 1)
            claim.stalls_at = stalls_at
        assert (dropped, server.used["streams"]) == ([("bob", -2)], 4)
    assert not any(server.used.values())
