import random

import pytest

from phrasemill.client import Client
from phrasemill.core.errors import InvalidInput
from phrasemill.v1.audit_pb2 import AuditRequest
from phrasemill.v1.evaluation_pb2_grpc import EvaluationServiceStub
from phrasemill.v1.privacy_pb2 import Canary


def queries(count, seed):
    chance = random.Random(seed)
    return [" ".join(f"w{chance.randrange(150)}" for _ in range(3)) for _ in range(count)]


MEMBERS, HELD_OUT, UNRELATED = queries(2000, 1), queries(500, 2), queries(10_000, 3)


def pairs(query):
    words = query.split()
    return [" ".join(words[:2]), " ".join(words[1:])]


def failed(result):
    return {test.name: round(test.auc, 1) for test in result.membership if test.failed}


def test_a_release_that_owes_nothing_to_the_log_passes_here_and_over_grpc(client, serve):
    result = client.audit(UNRELATED, MEMBERS, HELD_OUT)
    assert result.passed and not result.findings
    assert [test.auc for test in result.membership] == pytest.approx([0.5] * 4, abs=0.03)
    assert (result.released_count, result.member_count, result.held_out_count) == (10_000, 2000, 500)
    assert "w1" not in str(result)
    with Client(serve("evaluation")) as remote:
        assert remote.audit(UNRELATED, MEMBERS, HELD_OUT) == result


def test_copies_are_counted_and_fail(client):
    result = client.audit([query.upper() for query in MEMBERS[:800]], MEMBERS, HELD_OUT)
    assert [result.member_copy_rate, result.held_out_copy_rate] == pytest.approx([0.4, 0], abs=0.01)
    assert not result.passed and "train for fewer steps" in result.findings[0]


def test_word_pairs_show_members_when_no_query_is_copied(client):
    result = client.audit([f"{pairs(query)[0]} x" for query in MEMBERS], MEMBERS, HELD_OUT)
    assert result.member_copy_rate == 0
    assert failed(result) == {"pairs": 0.9}


def test_a_filter_that_shows_members_by_their_absence_fails(client):
    blocked = {pair for query in MEMBERS for pair in pairs(query)}
    result = client.audit([query for query in UNRELATED if not blocked & set(pairs(query))], MEMBERS, HELD_OUT)
    assert failed(result)["pairs"] < 0.4
    assert "by their absence" in result.findings[0]


def test_a_canary_fails_if_it_is_released_or_is_exposed_with_nothing_to_hold_it_back(client):
    def findings(released, **canary):
        planted = [Canary(kind="name", text="vex moor", **canary)]
        return " ".join(client.audit([*UNRELATED[:50], released], MEMBERS, HELD_OUT, canaries=planted).findings)

    assert findings("convex moors", exposure=7, held_back=True) == ""
    assert findings("who is Vex-Moor", held_back=True).startswith("1 of 1 planted secrets were released")
    assert "exposure 6.0 bits" in findings("other", exposure=6)


def test_a_log_with_nothing_held_out_cannot_pass(client):
    assert "hold out more" in client.audit(UNRELATED, MEMBERS, HELD_OUT[:5]).findings[0]


def test_bad_requests_are_named(client):
    with pytest.raises(InvalidInput, match="released has no queries"):
        client.audit([], MEMBERS, HELD_OUT)
    with pytest.raises(InvalidInput, match="released must come last"):
        parts = [AuditRequest(released=["a"]), AuditRequest(members=["b"])]
        client.stub("evaluation", EvaluationServiceStub).Audit(iter(parts))


@pytest.mark.parametrize(("members", "held_out", "advice"), [(0, 0, "nothing was tested"), (50, 3, "hold out more")])
def test_an_audit_that_tested_nothing_does_not_pass(client, members, held_out, advice):
    result = client.audit(UNRELATED, MEMBERS[:members], HELD_OUT[:held_out])
    assert not result.passed and advice in result.findings[0]
