import polars as pl
import pytest
from fixtures.traffic import drawn, fitted, hit_rates, shop_log

from phrasemill.core.errors import InvalidInput
from phrasemill.core.traffic_model import TrafficModel
from phrasemill.generation.traffic import schedule

LOG = shop_log()


def test_zipf_gives_rank_r_its_share():
    found = drawn(TrafficModel.zipf(50, 1, "A test"), 20_000)["text"].cast(pl.Int64).value_counts().sort("text")
    shares = [1 / rank / sum(1 / each for each in range(1, 51)) for rank in range(1, 51)]
    assert found["count"].to_list() == pytest.approx([20_000 * share for share in shares], abs=1)


@pytest.mark.parametrize("requests", [700, 70_000])
def test_the_rate_is_the_logs_own_or_the_one_asked_for(requests):
    model = fitted(LOG)
    assert drawn(model, requests)["time"].dt.date().value_counts()["count"].max() == pytest.approx(
        len(LOG) / 10, rel=0.2
    )
    times = drawn(model, requests, rate=50)["time"]
    assert (times.max() - times.min()).total_seconds() == pytest.approx(
        requests / 50, rel=0.1 if requests > 1000 else 0.7
    )


def test_traffic_in_segments_is_like_traffic_in_one(monkeypatch):
    whole = drawn(model := fitted(LOG), 30_000)
    monkeypatch.setattr(schedule, "_SEGMENT_REQUESTS", 4000)
    parts = drawn(model, 30_000)
    assert len(parts) == 30_000 and parts["time"].is_sorted()
    assert hit_rates(parts) == pytest.approx(hit_rates(whole), abs=1.5)
    assert parts["user"].n_unique() == pytest.approx(whole["user"].n_unique(), rel=0.02)


def test_the_seed_decides():
    model = fitted(LOG)
    assert drawn(model, 500).equals(drawn(model, 500)) and not drawn(model, 500).equals(drawn(model, 500, seed=1))


def test_too_many_distinct_queries_are_refused_at_once():
    with pytest.raises(InvalidInput, match="limit is 50,000,000"):
        schedule.Schedule(fitted(LOG), 9 * 10**8, None, 0)


def test_a_given_rate_skips_the_hours_when_the_shop_is_shut():
    seconds = drawn(fitted(LOG), 30_000, rate=100)["time"].dt.truncate("1s").value_counts()["count"]
    assert len(seconds) >= 295 and seconds.max() < 200


def test_totals_in_the_billions_cost_no_memory_and_give_each_request_its_own_user():
    traffic = drawn(fitted(pl.DataFrame({"text": ["tea", "jam"], "count": [3 * 10**10, 10**10]})), 400)
    assert sorted(traffic["text"].value_counts()["count"]) == [100, 300] and traffic["user"].n_unique() == 400
