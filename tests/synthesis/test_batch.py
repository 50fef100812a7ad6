"""The Batch API, against the mock."""

import re

import pytest

from phrasemill.client import Client
from phrasemill.core import errors


@pytest.fixture
def options(teacher):
    return lambda **more: teacher.options(**{"batch": True, "poll_seconds": 0.01, "rewrites": 1, **more})


def sizes(teacher):
    return [len(batch.lines) for batch in teacher.batches.values()]


def test_unordered_results_are_joined_at_half_price_and_the_files_removed(client, teacher, questions, options, groups):
    result = client.synthesize(questions(10), options(batch_requests=4, input_price=1e6, output_price=2e6))
    assert groups(result) == [[f"How do I fix error {n}?", f"Well, how do I fix error {n}?"] for n in range(1, 11)]
    assert (sizes(teacher), result.spend.cost, teacher.files) == ([4, 4, 2], 10 * (30 + 2 * 10) / 2, {})
    assert teacher.requests[0]["max_completion_tokens"] == 256


@pytest.mark.parametrize("status", ["expired", "cancelled"])
def test_a_batch_that_ends_with_seven_of_ten_has_three_sent_again(client, teacher, questions, options, status):
    teacher.batch_script = lambda number, size: ("completed", size) if number else (status, 7)
    assert client.synthesize(questions(10), options()).kept == 10
    assert (sizes(teacher), set(teacher.tries.values())) == ([10, 3], {1})


def test_cut_replies_and_errors_in_a_batch(client, teacher, questions, options, rejects):
    answers = {
        "2": teacher.reply("How do", "length"),
        "3": teacher.error(400, "invalid_prompt"),
        "4": teacher.error(500),
    }
    teacher.script = lambda source, tries, body: None if tries else answers.get(source[-2])
    result = client.synthesize(questions(6), options())
    assert (result.kept, sizes(teacher)) == (4, [6, 1])
    assert [(row["row"], row["reason"]) for row in rejects(result)] == [(2, "truncated"), (3, "bad_request")]
    assert "raise max_tokens" in rejects(result)[0]["detail"]


def test_batches_that_never_answer_fail_the_job(client, teacher, questions, options):
    teacher.batch_script = lambda number, size: ("expired", 0)
    with pytest.raises(errors.Unavailable, match="batch_expired"):
        client.synthesize(questions(5), options(retries=1))
    assert sizes(teacher) == [5, 5]


def test_a_completed_batch_with_no_files_is_sent_again(client, teacher, questions, options):
    finish = teacher._finish_batch
    teacher._finish_batch = lambda batch, done: finish(batch, done) if batch.number else None
    assert (client.synthesize(questions(5), options()).kept, sizes(teacher)) == (5, [5, 5])


@pytest.mark.parametrize("batch", [True, False])
def test_an_open_batch_is_collected_by_the_next_run_in_either_mode(client, teacher, questions, options, batch):
    teacher.batch_script = lambda number, size: None
    first = Client(on_progress=lambda job: teacher.batches and first.cancel("synthesis", job.id))
    with first, pytest.raises(errors.Cancelled):
        first.synthesize(questions(10), options())
    teacher.batch_script = lambda number, size: ("completed", size)
    assert client.synthesize(questions(10), options(batch=batch)).kept == 10
    assert (sizes(teacher), len(teacher.requests)) == ([10], 10)


def test_a_batch_whose_creation_was_not_confirmed_is_found_and_not_bought_twice(client, teacher, questions, options):
    teacher.after_batch_created = lambda: teacher.raw(None, b"")
    assert (client.synthesize(questions(10), options()).kept, sizes(teacher)) == (10, [10])


def test_batches_shrink_to_the_accounts_queue(client, teacher, questions, options):
    teacher.batch_script = lambda number, size: ("failed", "token_limit_exceeded") if size > 3 else ("completed", size)
    assert client.synthesize(questions(12), options()).kept == 12
    assert len(teacher.requests) == 12


@pytest.mark.parametrize(("code", "reason"), [("invalid_request", "BATCH_FAILED"), ("insufficient_quota", "NO_CREDIT")])
def test_a_refused_batch_stops_the_run(client, teacher, questions, options, code, reason):
    teacher.batch_script = lambda number, size: ("failed", code)
    with pytest.raises(errors.PhrasemillError, match=code) as raised:
        client.synthesize(questions(5), options())
    assert (raised.value.reason, sizes(teacher)) == (reason, [5])


def test_a_cap_that_leaves_room_for_only_tiny_batches_is_refused_with_one_that_works(
    client, teacher, questions, options
):
    with pytest.raises(errors.Exhausted, match="too few fit under the cap") as raised:
        client.synthesize(questions(100), options(cap_tokens=5000))  # The replies would take 4,000.
    assert not teacher.headers
    enough = int(re.search(r"set cap_tokens=(\d+)", str(raised.value))[1])
    assert (client.synthesize(questions(100), options(cap_tokens=enough)).kept, sizes(teacher)) == (100, [99])


@pytest.mark.parametrize("cap", [{"cap_tokens": 20_000}, {"cap_cost": 10, "input_price": 1000, "output_price": 1000}])
def test_a_run_stops_under_its_cap_before_its_batches_grow_tiny(client, teacher, questions, options, stored, cap):
    teacher.script = lambda source, *_: teacher.reply(teacher.rewrite(source), usage=(60, 200))
    with pytest.raises(errors.Exhausted, match=f"set {min(cap)}="):
        client.synthesize(questions(100), options(**cap))
    assert len(sizes(teacher)) == 1 and sizes(teacher)[0] > 33
    assert teacher.tokens <= 20_000 and len(stored()) == len(teacher.requests)


def test_a_cap_with_room_for_half_of_the_reservations_takes_two_batches(client, teacher, questions, options):
    assert client.synthesize(questions(100), options(cap_tokens=28_000)).kept == 100
    assert len(sizes(teacher)) == 2


def test_a_large_run_is_probed_online_and_the_probe_is_kept(client, teacher, questions, options):
    assert client.synthesize(questions(30), options()).kept == 30
    assert (sizes(teacher), len(teacher.requests)) == ([29], 30)


@pytest.mark.parametrize("fault", ["cut", "refused"])
def test_no_batch_is_sent_with_settings_that_fail_the_probe(client, teacher, questions, options, fault):
    answer = teacher.reply(None, "length") if fault == "cut" else teacher.error(400, message="no system role")
    teacher.script = lambda *_: answer
    with pytest.raises(errors.CannotProceed, match="raise max_tokens" if fault == "cut" else "no system role"):
        client.synthesize(questions(200), options())
    assert not teacher.batches and len(teacher.requests) < 10


@pytest.mark.parametrize(
    ("words", "reason"), [("Your credit balance is too low", "NO_CREDIT"), ("Konto leer", "BAD_REQUESTS")]
)
def test_an_account_that_runs_dry_inside_a_batch_fails_the_job(
    client, teacher, questions, options, stored, words, reason
):
    teacher.script = lambda *_: teacher.error(400, message=words) if len(teacher.requests) > 12 else None
    with pytest.raises(errors.PhrasemillError) as raised:
        client.synthesize(questions(16), options())
    assert (raised.value.reason, len(stored())) == (reason, 12)


def test_a_flagged_source_in_a_batch_is_reported(client, teacher, questions, options):
    teacher.script = lambda source, *_: teacher.error(403, 403, "Input was flagged") if " 3?" in source else None
    assert dict(client.synthesize(questions(10), options()).rejected) == {"bad_request": 1}
