"""A run that loses much of its corpus fails and says why. One that loses single sources goes on."""

import pytest
from fixtures.models import made_up_pairs
from fixtures.stack import settings, write_rows

from phrasemill.core import errors
from phrasemill.synthesis.online import CONTROL_SOURCE
from phrasemill.synthesis.orders import MIN_FAILURES

LOW_BALANCE = "Your credit balance is too low to access the API."
FLAGGED = {"error": {"code": 403, "message": "This model requires moderation, and your input was flagged"}}


def after(teacher, count, answer):
    teacher.script = lambda *_: answer if len(teacher.requests) > count else None


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (400, {"error": {"type": "invalid_request_error", "message": LOW_BALANCE}}),
        (400, {"error": {"message": "You have reached your specified API usage limits."}}),
        (403, {"error": {"code": 403, "message": "Key limit exceeded (total limit)."}}),
        (429, {"error": "Your team has either used all available credits or reached its monthly spending limit."}),
        (200, {"error": {"code": 402, "message": "Pay up"}}),
        (200, {"choices": [{"message": {"content": "How"}, "error": {"code": 402, "message": "Pay up"}}]}),
    ],
)
def test_a_dry_account_stops_the_run_at_once_and_a_rerun_buys_the_rest(
    client, teacher, questions, stored, status, body
):
    after(teacher, 4, teacher.raw(status, body))
    with pytest.raises(errors.Exhausted, match="has no credit"):
        client.synthesize(questions(20), teacher.options(concurrency=1))
    assert (len(teacher.requests), len(stored())) == (5, 4)
    teacher.script = lambda *_: None
    assert (client.synthesize(questions(20), teacher.options()).kept, len(teacher.requests)) == (40, 41)


@pytest.mark.parametrize("status", [400, 403, 422])
@pytest.mark.parametrize("good", [0, 4, 94])
def test_a_teacher_that_turns_to_refusing_in_unknown_words_fails_every_try_with_its_reason(
    client, teacher, questions, stored, status, good
):
    after(teacher, good, teacher.error(status, message="Konto gesperrt"))
    for _ in range(2):
        with pytest.raises(errors.PhrasemillError, match="Konto gesperrt"):
            client.synthesize(questions(50), teacher.options(concurrency=4))
    assert len(stored()) == good and len(teacher.requests) <= good + 2 * (MIN_FAILURES + 4)


@pytest.mark.parametrize("status", [400, 500])
def test_the_reason_for_failing_every_request_is_shown_with_no_key_or_source(
    client, teacher, questions, monkeypatch, status
):
    monkeypatch.setenv("OPENAI_BASE_URL", teacher.url)
    monkeypatch.setenv("OPENAI_API_KEY", "open-sesame")
    teacher.script = lambda source, *_: teacher.error(
        status, message=f"System role not supported: open-sesame {source}"
    )
    with pytest.raises(errors.PhrasemillError, match=r"System role not supported: \[key\]") as raised:
        client.synthesize(questions(2), teacher.options(retries=0))
    assert "fix error" not in str(raised.value)


@pytest.mark.parametrize("row", [1, 30])
def test_a_flagged_source_is_reported_and_the_rest_go_on(client, teacher, questions, rejects, row):
    teacher.script = lambda source, *_: teacher.raw(403, FLAGGED) if f" {row}?" in source else None
    for _ in range(2):
        result = client.synthesize(questions(50), teacher.options())
        assert (result.groups, {each["row"] for each in rejects(result)}) == (49, {row})
    assert "your input was flagged" in rejects(result)[0]["detail"]


def test_a_key_that_is_refused_with_403_costs_two_requests(client, teacher, questions):
    teacher.script = lambda *_: teacher.error(403)
    with pytest.raises(errors.Unauthenticated):
        client.synthesize(questions(50), teacher.options())
    assert list(teacher.tries.items()) == [("How do I fix error 1?", 1), (CONTROL_SOURCE, 1)]


def test_a_quoted_source_about_credit_is_not_taken_for_a_dry_account(client, teacher, tmp_path):
    path = write_rows(tmp_path / "bank.txt", ["My credit balance is too low.", "My card is lost."])
    teacher.script = lambda source, *_: teacher.error(400, message=f"Flagged: {source}") if "credit" in source else None
    assert client.synthesize(path, teacher.options()).groups == 1


def test_a_working_teacher_that_refuses_most_sources_fails_the_job_unless_that_is_allowed(client, teacher, questions):
    teacher.script = lambda source, *_: teacher.error(400) if source[-2] in "123456" else None
    with pytest.raises(errors.CannotProceed, match=r"refused 24 requests .*16 of 40 replies .*max_failed=1"):
        client.synthesize(questions(20), teacher.options())
    assert client.synthesize(questions(20), teacher.options(max_failed=1)).groups == 8


def test_a_run_whose_filters_leave_a_small_fraction_fails_unless_that_is_allowed(client, teacher, questions):
    teacher.script = lambda source, *_: None if "7?" in source and len(source) > 21 else source
    with pytest.raises(errors.CannotProceed, match=r"only 4 of 50 sources .* as copy .*min_yield=0"):
        client.synthesize(questions(50), teacher.options())
    assert (client.synthesize(questions(50), teacher.options(min_yield=0)).groups, len(teacher.requests)) == (4, 100)
    with pytest.raises(errors.CannotProceed, match="only 4 of 50"):
        client.synthesize(questions(50), teacher.options())


@pytest.mark.parametrize("text", [None, "<think>They want"])
@pytest.mark.parametrize("written", [False, True])
def test_a_model_that_reasons_past_the_token_cap_is_stopped_after_a_few(client, teacher, questions, text, written):
    teacher.script = lambda *_: teacher.reply(text, "length")
    for _ in range(2):
        with pytest.raises(errors.CannotProceed, match=r"raise max_tokens, as to 4096, or lower reasoning_effort"):
            client.synthesize(None if written else questions(500), teacher.options(write_sources=500 * written or None))
    assert len(teacher.requests) == MIN_FAILURES


def test_raising_the_token_cap_as_advised_finishes_the_run(client, teacher, questions):
    teacher.script = lambda source, tries, body: teacher.reply("", "MAX_TOKENS") if body["max_tokens"] < 999 else None
    with pytest.raises(errors.CannotProceed, match="4096"):
        client.synthesize(questions(10), teacher.options())
    assert client.synthesize(questions(10), teacher.options(max_tokens=4096)).kept == 20


@pytest.mark.slow
def test_a_flow_trains_nothing_after_its_teachers_account_runs_dry(client, phrasemill, teacher, stored, tmp_path):
    pairs, out = made_up_pairs(60), tmp_path / "out"
    train, test = write_rows(tmp_path / "train.tsv", pairs[5:]), write_rows(tmp_path / "test.tsv", pairs[:5])
    flags = settings({"teacher": teacher.options(), "training.model": "transformer-tiny", "scoring.metrics": "bleu"})
    after(teacher, 4, teacher.error(400, message=LOW_BALANCE))
    run = phrasemill("run", "paraphrase", "--train", train, "--test", test, *flags, "--out", out, check=False)
    assert run.returncode and "has no credit" in run.stderr.splitlines()[-1]
    assert (len(stored()), client.jobs("training"), (out / "model").exists()) == (4, [], False)
