"""Faults of a live server."""

import random
import signal
import socket
import subprocess
import sys
import threading
import time

import pytest

from phrasemill.client import Client
from phrasemill.core import errors
from phrasemill.synthesis.orders import MIN_FAILURES


def test_one_bad_request_in_fifty_is_reported_and_only_it_is_sent_again(client, teacher, questions, rejects, stored):
    teacher.script = lambda source, *_: teacher.error(400, "invalid_prompt", "no") if " 17?" in source else None
    result = client.synthesize(questions(50), teacher.options())
    assert (result.groups, dict(result.rejected), result.unanswered, len(stored())) == (49, {"bad_request": 2}, 2, 98)
    assert rejects(result)[0] == {
        "row": 17,
        "source": "How do I fix error 17?",
        "rewrite": "",
        "reason": "bad_request",
        "detail": "HTTP 400, invalid_prompt, invalid_request_error: no",
    }
    assert client.synthesize(questions(50), teacher.options()).groups == 49
    teacher.script = lambda *_: None
    assert client.synthesize(questions(50), teacher.options()).groups == 50
    assert len(teacher.requests) == 104


def test_a_rerun_with_nothing_left_but_many_bad_requests_still_finishes(client, teacher, questions):
    teacher.script = lambda source, *_: teacher.error(400) if "2" in source else None
    assert [client.synthesize(questions(60), teacher.options()).groups for _ in range(2)] == [45, 45]


def test_a_server_that_refuses_everything_stops_the_run_early(client, teacher, questions):
    teacher.script = lambda *_: teacher.error(400, "unsupported_value", param="temperature")
    with pytest.raises(errors.CannotProceed, match=r"refuses every request \(HTTP 400, unsupported_value.*temperature"):
        client.synthesize(questions(500), teacher.options())
    assert len(teacher.requests) == MIN_FAILURES + 1


@pytest.mark.parametrize(
    ("status", "code", "reason"),
    [
        (429, "insufficient_quota", "NO_CREDIT"),
        (429, "credit_balance_exhausted", "NO_CREDIT"),
        (429, "billing_not_active", "NO_CREDIT"),
        (429, "project_spend_limit_exceeded", "NO_CREDIT"),
        (402, None, "NO_CREDIT"),
        (401, "invalid_api_key", "NO_KEY"),
        (404, "model_not_found", "NO_SUCH_MODEL"),
    ],
)
def test_a_fatal_error_stops_at_once_and_keeps_the_work(client, teacher, questions, stored, status, code, reason):
    teacher.script = lambda *_: teacher.error(status, code) if len(teacher.requests) > 30 else None
    with pytest.raises(errors.PhrasemillError) as raised:
        client.synthesize(questions(100), teacher.options(concurrency=4))
    assert (raised.value.reason, len(stored())) == (reason, 30)
    assert len(teacher.requests) <= 34
    teacher.script = lambda *_: None
    teacher.requests.clear()
    result = client.synthesize(questions(100), teacher.options())
    assert (len(teacher.requests), result.spend.requests, result.groups) == (170, 200, 100)


def test_replies_in_flight_at_a_fatal_error_are_stored(client, teacher, questions, stored):
    def script(source, tries, body):
        number = len(teacher.requests)
        return teacher.error(401) if number >= 9 else teacher.reply("Fine?", delay=0.4 if number > 1 else 0)

    teacher.script = script
    with pytest.raises(errors.Unauthenticated):
        client.synthesize(questions(50), teacher.options(concurrency=8))
    assert len(stored()) == 8


def test_passing_faults_are_tried_again(client, teacher, questions, stored):
    faults = [
        teacher.error(500),
        teacher.error(408),
        teacher.raw(502, b"<html>Bad gateway</html>"),
        teacher.raw(200, b'{"choices": [{"mess'),
        teacher.raw(200, {"error": {"code": "server_error"}}),
        teacher.raw(200, {"choices": []}),
        teacher.raw(None, b""),
        teacher.error(429, "rate_limit_exceeded", headers={"retry-after-ms": "10"}),
        teacher.reply("too late", delay=30),
    ]
    teacher.script = lambda source, tries, body: None if tries else faults[int(source[-2]) - 1]
    result = client.synthesize(questions(9), teacher.options(timeout=1))
    assert (result.kept, len(stored()), len(teacher.requests)) == (18, 18, 27)


def test_a_few_lasting_failures_are_reported_and_many_fail_the_job(client, teacher, questions):
    teacher.script = lambda source, *_: teacher.error(500) if " 7?" in source else None
    result = client.synthesize(questions(50), teacher.options(retries=2))
    assert (dict(result.rejected), teacher.tries["How do I fix error 7?"]) == ({"failed": 2}, 6)
    with pytest.raises(errors.Unavailable, match=r"2 requests ran out of tries .*18 of 20 replies are stored"):
        client.synthesize(questions(10), teacher.options())
    assert client.synthesize(questions(10), teacher.options(max_failed=1)).groups == 9


def test_a_server_that_breaks_midway_fails_the_job_and_a_rerun_finishes_it(client, teacher, questions):
    teacher.script = lambda *_: teacher.error(500) if len(teacher.requests) > 40 else None
    with pytest.raises(errors.Unavailable, match="40 of 2,000 replies are stored"):
        client.synthesize(questions(1000), teacher.options(concurrency=8, retries=1))
    assert len(teacher.requests) < 120
    teacher.script = lambda *_: None
    assert client.synthesize(questions(1000), teacher.options()).groups == 1000


def test_a_closed_port_fails_at_once(client, questions):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        options = {"base_url": f"http://127.0.0.1:{held.getsockname()[1]}/v1", "model": "mock", "retries": 100}
        with pytest.raises(errors.Unavailable, match=r"cannot connect.*check base_url"):
            client.synthesize(questions(3), options)


def test_the_cap_is_renamed_for_a_reasoning_model(client, teacher, questions):
    message = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    teacher.script = lambda source, tries, body: teacher.error(400, message=message) if "max_tokens" in body else None
    assert client.synthesize(questions(10), teacher.options()).kept == 20
    assert [body.get("max_completion_tokens") for body in teacher.requests] == [None] + [256] * 20


def test_concurrency_settles_near_what_the_server_allows(client, teacher, questions):
    teacher.delay = 0.02
    teacher.script = lambda *_: teacher.error(429, "rate_limit_exceeded") if teacher.in_flight > 10 else None
    assert client.synthesize(questions(200), teacher.options()).kept == 400
    assert len(teacher.requests) < 400 * 1.25
    assert teacher.most_in_flight >= 8


def test_concurrency_grows_to_its_limit_and_no_further(client, teacher, questions):
    teacher.delay = 0.3
    client.synthesize(questions(60), teacher.options(concurrency=40))
    assert teacher.most_in_flight == 40


@pytest.mark.parametrize("spent", [False, True])
def test_the_wait_that_a_server_asks_for_is_obeyed(client, teacher, questions, spent):
    limit = {"x-ratelimit-remaining-requests": "0", "x-ratelimit-reset-requests": "300ms"}
    first = teacher.reply("Fine?", headers=limit) if spent else teacher.error(429, headers={"retry-after": "0.3"})
    times = []
    teacher.script = lambda *_: times.append(time.monotonic()) or (first if len(times) == 1 else None)
    client.synthesize(questions(3), teacher.options())
    assert times[1] - times[0] >= 0.3


@pytest.mark.parametrize("headers", [{}, {"retry-after": "86400"}])
def test_a_rate_limit_that_does_not_lift_ends_the_run(client, teacher, questions, headers):
    teacher.script = lambda *_: teacher.error(429, "rate_limit_exceeded", headers=headers)
    with pytest.raises(errors.Exhausted, match="rate limit"):
        client.synthesize(questions(50), teacher.options(retries=2))
    assert len(teacher.requests) <= 7


def test_cancelling_keeps_every_reply_that_was_asked_for(teacher, questions, stored):
    teacher.delay = 0.1
    notes = []

    def cancel(job):
        notes.append(job.progress.note)
        if job.progress.unit == "replies" and job.progress.done:
            client.cancel("synthesis", job.id)

    with Client(on_progress=cancel) as client, pytest.raises(errors.Cancelled):
        client.synthesize(questions(2000), teacher.options(concurrency=8))
    assert 0 < len(stored()) == len(teacher.requests) < 4000
    assert any(" tokens" in note and "in flight" in note for note in notes)


@pytest.mark.slow
def test_killing_the_run_at_random_points_loses_no_stored_reply(teacher, questions, stored, tmp_path):
    out, in_flight, kills = tmp_path / "out.tsv", 4, 6
    command = [sys.executable, "-m", "phrasemill.cli", "synthesize", questions(300), "--out", out, "--model", "mock"]
    command += ["--base-url", teacher.url, "--set", "min_similarity=0", "--set", f"concurrency={in_flight}"]
    before, reached = {}, threading.Event()
    for number, point in enumerate(sorted(random.Random(7).sample(range(1, 560), kills)), 1):
        reached.clear()
        teacher.script = lambda *_, point=point: reached.set() if len(teacher.requests) >= point else None
        teacher.delay = 0.01
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            assert reached.wait(120)
            process.kill()
        assert process.returncode == -signal.SIGKILL
        now = stored()
        assert before.items() <= now.items()
        assert len(teacher.requests) - len(now) <= number * in_flight
        assert not out.exists()
        before = now
    while teacher.in_flight:
        time.sleep(0.01)
    sent = len(teacher.requests)
    subprocess.run(command, check=True, capture_output=True)
    assert len(teacher.requests) - sent == 600 - len(before)
    assert before.items() <= stored().items()
    assert len(out.read_text().splitlines()) == 300
