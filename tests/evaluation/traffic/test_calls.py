from collections import Counter
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from phrasemill.core import corpus, options
from phrasemill.core.errors import InvalidInput
from phrasemill.evaluation.traffic import calls
from phrasemill.v1.assessment_pb2 import AssessOptions
from phrasemill.v1.traffic_assessment_pb2 import TrafficFigure


def made_up_log(users, seed, days=4):
    """By day, each user searches for a query of a Zipf curve, and a third of them do so three times."""
    random = np.random.default_rng(seed)
    starts = random.integers(days, size=users) * 86_400 + random.normal(14, 3, users).clip(0, 23) * 3_600
    rows = [
        (f"query {rank}", user, datetime(2024, 1, 1) + timedelta(seconds=start + 20 * step))
        for user, (start, rank) in enumerate(zip(starts, random.zipf(1.2, users), strict=True))
        for step in range(1 if user % 3 else 3)
    ]
    return pl.DataFrame(rows, ["text", "user", "time"], orient="row").cast({"time": pl.Datetime("ms")}).sort("time")


REAL = made_up_log(6_000, 0)


@pytest.fixture
def assess(tmp_path):
    def run(generated, real, kind="person", **given):
        for name, rows in {"generated": generated, "real": real}.items():
            rows.write_parquet(tmp_path / name, metadata={corpus.USER_KIND: kind})
        return calls.assess(tmp_path / "generated", tmp_path / "real", AssessOptions(**given), lambda *_: None)

    return run


def figures(result):
    return {each.name: each for each in result.figures}


def flagged(result):
    return {each.name for each in result.figures if each.flagged}


def test_a_log_equals_itself_in_any_row_order_and_letter_case(assess):
    result = assess(REAL, REAL.sort("user", "time").with_columns(pl.col("text").str.to_uppercase()))
    assert list(figures(result)) == options.choices(TrafficFigure, "name")
    assert result.generated == result.real and (result.findings, result.notes) == ([], [])
    assert figures(result)["top_100_overlap"].generated == 1
    assert figures(result)["session_length"].real == 1.67
    assert [(each.searches, each.share) for each in result.real.sessions if each.share] == [(1, 0.667), (3, 0.333)]
    assert np.argmax(result.real.hours) in (13, 14)


def test_another_draw_of_the_same_users_is_not_flagged(assess):
    assert assess(made_up_log(6_000, 1), REAL).findings == []


def test_each_fault_is_flagged_in_plain_words(assess):
    shuffled = assess(REAL.with_columns(pl.col("text").shuffle(0)), REAL)
    assert flagged(shuffled) == {"hit_rate_gap"} and "too few hits" in shuffled.findings[0]
    assert flagged(assess(REAL.with_columns(pl.col("time") + timedelta(hours=6)), REAL)) == {"daily_distance"}
    strangers = assess(REAL.with_columns(user=pl.int_range(pl.len())), REAL)
    assert strangers.findings == ["Sessions are shorter than real ones: 1.0 searches, not 1.67."]
    even = REAL.with_columns(text=pl.int_range(pl.len()).shuffle(0).mod(200).cast(pl.String))
    assert flagged(assess(even.with_columns(pl.col("text") + "!"), even)) == {"top_100_overlap"}


def test_a_low_overlap_says_how_few_real_queries_may_be_released(assess):
    most = REAL.group_by("text").agg(pl.col("user").n_unique())["user"].max()
    result = assess(REAL.with_columns(pl.col("text") + "!"), REAL, head_users=most)
    assert result.findings[0].endswith("share 0%. Only 1% of the real top 100 have enough users to be released.")


@pytest.mark.parametrize(("kind", "given", "least"), [("person", None, 15), ("device", None, 25), ("device", 3, 3)])
def test_the_head_is_the_requests_for_queries_of_enough_users(assess, kind, given, least):
    result = assess(REAL, REAL, kind, head_users=given)
    head = REAL.filter(pl.col("user").n_unique().over("text") >= least)
    assert (result.head_users, result.head_share) == (least, round(len(head) / len(REAL), 2))
    assert result.head == assess(head, head).real


@pytest.mark.parametrize(
    ("users", "days", "period"), [(30_000, 20, "its first 4 days"), (30_000, 4, "its whole period")]
)
def test_a_longer_log_is_cut_by_time_and_then_by_whole_users(assess, users, days, period):
    for result in (assess(longer := made_up_log(users, 2, days), REAL), assess(REAL, longer)):
        assert result.requests == len(REAL) and result.findings == []
        assert f"{len(REAL):,} requests" in result.notes[0] and result.notes[1].endswith(f"{period}.")
        assert figures(result)["session_length"].generated == pytest.approx(
            figures(result)["session_length"].real, 0.03
        )


@pytest.mark.parametrize("scale", [1, 10**7])
def test_totals_are_drawn_in_random_order(assess, scale):
    totals = REAL.group_by("text", maintain_order=True).agg(count=pl.len() * pl.lit(scale, pl.Int64), users=pl.len())
    result = assess(REAL.select(pl.col("text").shuffle(0)), totals)
    assert figures(result)["hit_rate_10"].real == pytest.approx(figures(result)["hit_rate_10"].generated, abs=0.02)
    assert any("has totals" in note for note in result.notes) and result.HasField("head")
    assert not {"session_length", "daily_distance"} & figures(result).keys()


def test_bare_queries_are_in_file_order_unless_they_are_sorted(assess):
    assert assess(REAL, REAL.select("text")).real.hit_rates == assess(REAL, REAL).real.hit_rates
    result = assess(REAL, REAL.select("text").sort("text"))
    assert any("sorted by query" in note for note in result.notes) and not result.HasField("head")
    assert figures(result)["hit_rate_10"].real < figures(result)["hit_rate_10"].generated


def test_a_list_of_distinct_queries_gives_nothing_to_compare_with(assess):
    result = assess(REAL, REAL.select("text").unique())
    assert not result.HasField("real") and not result.findings
    assert not any(each.HasField("real") for each in result.figures) and "hit_rate_gap" not in figures(result)


def test_missing_users_and_times_and_tiny_logs_are_taken(assess):
    holes = REAL.with_columns(pl.when(pl.int_range(pl.len()) % 10 > 0).then(pl.col(each)) for each in ("user", "time"))
    assert figures(assess(REAL, holes))["hit_rate_gap"].generated == 0
    assert assess(REAL.head(1), REAL.head(2)).requests == 1
    with pytest.raises(InvalidInput, match="the real log has no searches"):
        assess(REAL, REAL.head(0))


def test_the_result_has_no_query_and_no_count_of_a_single_one(assess):
    result, counts = assess(REAL, REAL), [count for _, count in Counter(REAL["text"]).most_common()]
    assert "query 1" not in str(result)
    assert all(each.last - each.first >= 2 for each in [*result.real.ranks, *result.head.ranks])
    assert result.real.ranks[0].share == float(f"{sum(counts[:3]) / 3 / len(REAL):.2g}")


def test_it_is_a_job_on_cleaned_logs(client, tmp_path):
    rows = REAL.filter(pl.col("text").str.len_chars() < 9).head(500)
    rows.select("time", query="text", user_id=pl.col("user") % 50).write_csv(log := tmp_path / "log.csv")
    cleaned = client.clean_queries([log], {"searches": True})
    result = client.assess_traffic(cleaned.searches, cleaned.searches, {"head_users": 5})
    assert (result.requests, result.head_users, figures(result)["hit_rate_gap"].generated) == (500, 5, 0)
    with pytest.raises(InvalidInput, match="searches"):
        client.assess_traffic(cleaned.corpus, cleaned.searches)
