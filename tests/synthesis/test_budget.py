"""Caps, and the counting of spend."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phrasemill.core.errors import Exhausted
from phrasemill.synthesis.budget import Budget
from phrasemill.synthesis.endpoint import Endpoint
from phrasemill.v1.synthesis_pb2 import SynthesisOptions


@given(st.integers(1, 3000), st.lists(st.tuples(st.booleans(), st.integers(1, 200), st.floats(0, 1))))
def test_spend_never_passes_the_cap_however_replies_interleave(cap, events):
    budget, flying = Budget(SynthesisOptions(cap_tokens=cap), remote=False), []
    for send, size, share in events:
        if send and (hold := budget.hold(size, size)):
            flying.append(hold)
        elif not send and flying:
            hold = flying.pop(size % len(flying))
            budget.charge(int(share * hold.input_tokens), int(share * hold.output_tokens))
            budget.release(hold)
        assert budget.spent.tokens + budget.held.tokens <= cap
    assert budget.held.requests == len(flying)


@pytest.mark.parametrize("cap", [{"cap_tokens": 4000}, {"cap_cost": 8, "input_price": 2000, "output_price": 2000}])
def test_requests_in_flight_are_reserved_and_a_cap_covers_all_tries(client, teacher, questions, stored, cap):
    teacher.delay = 0.02
    teacher.script = lambda source, *_: teacher.reply(teacher.rewrite(source), usage=(40, 60))
    for _ in range(2):
        with pytest.raises(Exhausted, match="36 of 200 replies are stored"):
            client.synthesize(questions(100), teacher.options(**cap))
    assert (teacher.tokens, len(stored())) == (3600, 36)
    partial = client.synthesize(questions(100), teacher.options(stored_only=True))
    assert (partial.kept, dict(partial.rejected), teacher.tokens) == (36, {"not_bought": 164}, 3600)
    assert client.synthesize(questions(100), teacher.options(cap_tokens=10**6)).kept == len(teacher.requests) == 200


def test_a_server_that_ignores_the_token_cap_is_counted_by_its_usage(client, teacher, questions):
    teacher.script = lambda source, *_: teacher.reply(teacher.rewrite(source), usage=(30, 970))
    assert client.synthesize(questions(2), teacher.options(max_tokens=16)).spend.output_tokens == 4 * 970
    teacher.tokens = 0
    with pytest.raises(Exhausted):
        client.synthesize(questions(50), teacher.options(max_tokens=16, cap_tokens=10_000))
    assert 8000 <= teacher.tokens <= 10_000


def test_a_server_that_reports_no_usage_still_reaches_the_cap(client, teacher, questions):
    teacher.script = lambda source, *_: teacher.reply(teacher.rewrite(source), usage=None)
    with pytest.raises(Exhausted):
        client.synthesize(questions(100), teacher.options(cap_tokens=3000))
    assert 20 < len(teacher.requests) < 60


def test_a_teacher_on_another_machine_has_a_cap_by_default(client, teacher, questions, monkeypatch):
    teacher.script = lambda source, *_: teacher.reply(teacher.rewrite(source), usage=(50_000, 50_000))
    assert client.synthesize(questions(20), teacher.options()).kept == 40
    monkeypatch.setattr(Endpoint, "on_this_machine", False)
    teacher.tokens = 0
    assert client.estimate_synthesis(questions(20), teacher.options()).cap_tokens == 1_000_000
    with pytest.raises(Exhausted, match="default cap for a teacher on another machine"):
        client.synthesize(questions(20), teacher.options())
    assert 900_000 <= teacher.tokens <= 1_000_000
