"""A streamed request waits for a server as a single one does."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest
from fixtures.servers import wait_until
from hypothesis import given
from hypothesis import strategies as st

from phrasemill.client import Client
from phrasemill.core import errors
from phrasemill.rpc import serving
from phrasemill.rpc.replay import Replay
from phrasemill.v1.assessment_pb2 import AssessResponse


@pytest.fixture
def starting(serve, monkeypatch):
    """The address and the middleware of an evaluation server that is not ready yet."""
    made, real = [], serving.Middleware
    monkeypatch.setattr(serving, "Middleware", lambda *given: made.append(real(*given)) or made[0])
    address = serve("evaluation")
    made[0].ready = False
    return address, made[0]


def refusals(middleware):
    lines = middleware.metrics.page().decode().splitlines()
    return sum(float(line.split()[-1]) for line in lines if line.startswith('phrasemill_calls_total{code="UNAV'))


def test_a_large_call_from_a_generator_waits_for_a_server_that_is_starting(starting, monkeypatch):
    def assess(requests, host, call):
        received.extend(text for request in requests for text in request.generated)
        return AssessResponse(generated_count=len(received))

    monkeypatch.setattr("phrasemill.evaluation.assessment.calls.assess", assess)
    (address, middleware), received = starting, []
    texts = [f"{number} {'x' * 500}" for number in range(20_000)]
    with Client(address) as client, ThreadPoolExecutor() as pool:
        answer = pool.submit(client.assess, iter(texts), ["real"])
        wait_until(lambda: refusals(middleware) >= 2 or answer.done(), 30)
        middleware.ready = True
        assert answer.result().generated_count == len(texts) and received == texts


def test_scoring_in_parts_waits_too_but_no_longer_than_it_may(starting):
    (address, middleware), texts = starting, ["a b c d"] * 9000
    with Client(address, retry_seconds=0) as hasty, pytest.raises(errors.Unavailable, match="is starting"):
        hasty.score(texts, texts, ["chrf"])
    with Client(address) as client, ThreadPoolExecutor() as pool:
        answer = pool.submit(client.score, iter(texts), texts, ["chrf"], segments=True)
        wait_until(lambda: refusals(middleware) >= 2 or answer.done(), 30)
        middleware.ready = True
        assert list(answer.result()["chrf"].segments) == [100] * len(texts)


@given(st.lists(st.binary(max_size=3), max_size=8), st.lists(st.integers(0, 9), max_size=4), st.integers(0, 12))
def test_every_attempt_that_is_allowed_gives_the_whole_stream(payloads, lengths, limit):
    replay, most = Replay(iter(payloads), limit), 0
    for length in lengths:
        attempt, most = replay.attempt(), max(most, length)
        assert list(itertools.islice(attempt, length)) == payloads[:length]
        if not replay.rewind():
            assert sum(map(len, payloads[:most])) > limit
            return
        assert list(attempt) == []
    assert list(replay.attempt()) == payloads


def test_a_source_that_failed_does_not_pass_for_one_that_ended():
    def source():
        yield b"first"
        raise errors.InvalidInput("bad line")

    replay = Replay(source(), 100)
    for _ in range(2):
        with pytest.raises(errors.InvalidInput, match="bad line"):
            list(replay.attempt())
        replay.rewind()
