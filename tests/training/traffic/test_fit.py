"""What a traffic model keeps of logs of each shape, as its traffic shows."""

from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from fixtures.traffic import as_log, drawn, fitted, hit_rates, shop_log, top, typed_by
from hypothesis import given, settings
from hypothesis import strategies as st

from phrasemill.core import corpus, secret_key, traffic_model
from phrasemill.core.errors import InvalidInput, PhrasemillError
from phrasemill.core.traffic_model import TrafficModel
from phrasemill.training.traffic import noise
from phrasemill.training.traffic.shrinkage import apportion

LOG = shop_log()
EXAMPLE = Path(__file__).parents[2] / "formats/traffic-v1"


@pytest.fixture(autouse=True)
def seeded_noise(monkeypatch):
    monkeypatch.setattr(secret_key, "of", lambda store: bytes(32))
    monkeypatch.setattr(noise.secure, "gaussian", np.random.default_rng(0).standard_normal)


@pytest.fixture
def real(client, data):
    def read(name):
        searches = client.clean_queries([data / f"logs/{name}.tsv.gz"], {"searches": True}).searches
        return pl.concat(client.frames(searches))

    return read


@pytest.mark.parametrize(
    ("name", "privacy", "points"), [("bestbuy", {}, 3), ("excite_shape", {}, 3), ("bestbuy", {"epsilon": 8}, 6)]
)
def test_a_cache_is_hit_as_in_a_real_log(real, name, privacy, points):
    log = real(name)
    traffic = drawn(fitted(log, **privacy), len(log))
    assert hit_rates(traffic) == pytest.approx(hit_rates(log), abs=points)
    assert name != "bestbuy" or len(top(traffic) & top(log)) >= 90


def test_two_nights_that_differ_by_a_quiet_day_share_their_head(real):
    log = real("bestbuy")
    nights = [log.filter(pl.col("time") < datetime(2011, 10, day)) for day in (29, 30)]
    before, after = (top(drawn(fitted(each), len(each), seed=seed)) for seed, each in enumerate(nights))
    assert len(before & after) >= 90


@pytest.mark.parametrize("privacy", [{}, {"epsilon": 8}], ids=["rules", "epsilon"])
def test_a_query_that_surges_on_the_last_day_surges_in_the_traffic(privacy):
    log = pl.concat([LOG, typed_by(range(200), "eclipse glasses", day=9)])
    days = drawn(fitted(log, **privacy), len(log)).filter(text="eclipse glasses")["time"].dt.day()
    assert len(days) > 200 and (days >= 9).mean() > 0.8


def test_one_users_run_of_popular_queries_is_no_likelier_than_a_strangers():
    popular = ["tea", "jam", "oats", "figs", "rice", "nuts"]
    own, other, chance = popular[:3], popular[2::-1], np.random.default_rng(0)
    crowd = [typed_by([9 + user], text, user % 10) for user in range(600) for text in chance.permutation(popular)[:3]]
    habit = [typed_by([1], text, day) for day in range(10) for text in own * 30]
    traffic = drawn(fitted(pl.concat([*crowd, *habit])), 90_000)
    runs = traffic.group_by("user", pl.col("time").dt.date()).agg(pl.col("text").str.join(","))["text"]
    mine, theirs = (runs.str.contains(",".join(run) + "(,|$)").sum() for run in (own, other))
    assert theirs > 20 and mine == pytest.approx(theirs, abs=3 * np.sqrt(2 * theirs))


def test_traffic_keeps_the_hours_the_days_and_the_pauses():
    traffic = drawn(fitted(LOG), len(LOG))
    assert traffic["time"].is_sorted() and traffic["time"].dt.hour().is_between(9, 16).mean() > 0.97
    assert traffic["time"].dt.day().value_counts()["count"].to_list() == pytest.approx([len(LOG) / 10] * 10, rel=0.15)
    pauses = traffic.select(pl.col("time").diff().over("user").dt.total_seconds()).to_series().drop_nulls()
    assert len(pauses) == pytest.approx(len(LOG) / 4, rel=0.05) and pauses.is_between(8, 11).mean() > 0.95


def test_a_log_of_ten_minutes_keeps_its_rate_however_many_requests_follow_it():
    step = pl.duration(milliseconds=pl.int_range(pl.len()) * 600_000 // len(LOG))
    model = fitted(LOG.with_columns(time=(datetime(2024, 3, 1, 14, 55) + step).cast(pl.Datetime("ms"))))
    times = drawn(model, 10 * len(LOG))["time"]
    assert (times.max() - times.min()).total_seconds() == pytest.approx(6000, rel=0.1)
    assert times.min().hour == 14 and "about 10 minutes" in " ".join(model.summary.assumptions)


@pytest.mark.parametrize(("users", "day"), [([1] * 20, -3), (range(15), -4000)], ids=["one user", "wrong clocks"])
def test_a_stray_date_does_not_show(users, day):
    summary = fitted(pl.concat([LOG, typed_by(users, "tea", day)])).summary
    assert (summary.first_day, summary.last_day) == ("2024-03-01", "2024-03-10")


@pytest.mark.parametrize(
    ("log", "assumed"),
    [
        (LOG.drop("time"), "no times"),
        (LOG.drop("user"), "no user ids"),
        (LOG.select("text"), "takes its place"),
        (LOG.group_by("text").len("count"), "no user ids"),
        (LOG.with_columns(pl.col("time").dt.truncate("1d")), "no time of day"),
        (LOG.with_columns(time=pl.col("time") + pl.duration(days=pl.col("user"))), "Too few users"),
    ],
)
def test_a_log_gets_the_frequencies_that_it_supports_and_says_what_was_assumed(log, assumed):
    model = fitted(log)
    assert assumed in " ".join(model.summary.assumptions)
    ours, theirs = (each["text"].value_counts(sort=True)["count"] for each in (drawn(model, len(LOG)), LOG))
    assert ours[:5].to_list() == pytest.approx(theirs[:5].to_list(), rel=0.12)
    assert len(ours) == pytest.approx(len(theirs), rel=0.03)


def test_a_plain_list_has_no_frequencies():
    listed = pl.DataFrame({"text": [f"query {each % 990}" for each in range(1000)]})
    assert fitted(listed) is None and fitted(listed.group_by("text").len("count")) is None


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(
            st.none() | st.integers(0, 30),
            st.none() | st.datetimes(datetime(2024, 1, 1), datetime(2024, 1, 3)),
            st.sampled_from(["a", "b", "茶", "a b"]),
        ),
        min_size=1,
        max_size=120,
    ),
    st.sampled_from([{}, {"public": True}, {"epsilon": 1}]),
    st.integers(1, 300),
)
def test_any_log_gives_exactly_the_requests_in_time_order(rows, privacy, requests):
    traffic = drawn(fitted(as_log(rows), corpus.PERSON, **privacy), requests)
    assert len(traffic) == requests and traffic["time"].is_sorted()


@given(st.integers(1, 40), st.floats(0, 30), st.integers(0, 9))
def test_apportioning_keeps_each_total_and_without_noise_the_counts(width, deviation, seed):
    chance = np.random.default_rng(seed)
    counts, usual = chance.poisson(5, (3, width)).astype(float), chance.random(width)
    parts = apportion(counts.sum(1), counts + deviation * chance.standard_normal(counts.shape), deviation, usual)
    assert (parts >= 0).all() and parts.sum(1) == pytest.approx(counts.sum(1))
    assert apportion(counts.sum(1), counts, 0, usual) == pytest.approx(counts, abs=1e-9)


def test_the_saved_example_of_version_1_opens():
    model = TrafficModel.load(EXAMPLE)
    assert model.summary.first_day == "2024-03-01" and top(drawn(model, 2000), 2) == {"item 0", "item 1"}


def test_a_damaged_or_newer_file_is_refused(tmp_path, monkeypatch):
    (tmp_path / traffic_model.FILE).write_bytes((EXAMPLE / traffic_model.FILE).read_bytes()[:-9])
    with pytest.raises(InvalidInput, match="damaged"):
        TrafficModel.load(tmp_path)
    monkeypatch.setattr(traffic_model, "FORMAT_VERSION", 0)
    with pytest.raises(PhrasemillError) as raised:
        TrafficModel.load(EXAMPLE)
    assert raised.value.reason == "NEWER_FORMAT"
