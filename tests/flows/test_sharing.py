import pytest

from phrasemill.core import options
from phrasemill.flows.reports import sharing
from phrasemill.v1.audit_pb2 import AuditResponse
from phrasemill.v1.cleaning_result_pb2 import Reading
from phrasemill.v1.privacy_pb2 import PrivacyResult
from phrasemill.v1.recipes_pb2 import QueryRecipe
from phrasemill.v1.traffic_pb2 import TrafficSummary

PASSED, FAILED = AuditResponse(passed=True), AuditResponse()
TRAFFIC = TrafficSummary(
    fitted=True, head_queries=206, head_share=0.78, threshold=25, user_kind="device", noisy_users=26_169,
    first_day="2024-01-01", last_day="2024-02-01",
)  # fmt: skip


def statement(
    mode="rules",
    audit=PASSED,
    recipe=None,
    column="user_id",
    files=("queries.txt",),
    is_rejected=False,
    traffic=TRAFFIC,
):
    privacy = PrivacyResult(mode=mode, has_users=True, user_kind="device", min_users=25)
    if mode == "epsilon":
        options.update(privacy.guarantee, {"epsilon": 8, "unit": "device", "noisy_units": 1_234})
    recipe, readings = options.build(QueryRecipe, recipe), [Reading(user=column, user_kind="device")] * 2
    return sharing.statement(recipe, privacy, readings, traffic, files=files, audit=audit, is_rejected=is_rejected)


@pytest.mark.parametrize(
    ("mode", "audit", "is_rejected", "start", "private", "released"),
    [
        ("rules", PASSED, False, "May be shared: queries.txt and this report.", False, True),
        ("rules", FAILED, False, "Share nothing.", True, False),
        ("rules", PASSED, True, "Nothing was released", False, False),
        ("public", FAILED, False, "Share queries.txt and this report only with", False, True),
        ("epsilon", None, False, "May be shared: queries.txt and this report.", False, True),
        ("epsilon", PASSED, False, "Do not share this report", True, False),
    ],
)
def test_the_first_line_says_what_may_be_shared(mode, audit, is_rejected, start, private, released):
    found = statement(mode, audit, is_rejected=is_rejected)
    assert found["text"].startswith(start) and (found["private"], found["released"]) == (private, released)
    assert (found["tone"] == "good") == start.startswith("May")


def test_the_facts_name_the_column_the_thresholds_the_users_and_the_period():
    facts = statement(recipe={"traffic.requests": 5})["facts"]
    assert facts["User column"] == "“user_id”, taken for ids of cookies or devices."
    assert "fewer than 25 cookies" in facts["Thresholds"] and "206 queries" in facts["Real queries in the traffic"]
    assert facts["Users"].startswith("About 26,200") and facts["Period"].startswith("2024-01-01 to 2024-02-01")
    assert statement("epsilon", None, traffic=TrafficSummary())["facts"]["Users"].startswith("About 1,230 were trained")


def test_a_name_that_may_be_a_cell_is_not_shown_unless_the_recipe_has_it():
    assert "jane" not in str(statement(column="jane.doe"))
    assert "“jane.doe”" in str(statement(column="jane.doe", recipe={"cleaning.read.user_column": "jane.doe"}))


@pytest.mark.parametrize(
    "setting", [{"privacy.min_devices": 2}, {"privacy.head_users": 5}, {"audit.max_advantage": 0.5}]
)
def test_a_looser_recipe_is_named_in_the_first_line(setting):
    found = statement(recipe=setting)
    assert found["tone"] == "warn" and found["text"].endswith(f"{next(iter(setting))}.")


def test_files_that_hold_the_users_headers_are_named():
    assert statement(files=["queries.txt", "k6.js"])["text"].endswith("headers that you gave are in k6.js.")
