"""Fits a whole traffic model, and says what had to be assumed where the log is silent."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from phrasemill.core import corpus, secret_key
from phrasemill.core.store import Store
from phrasemill.core.traffic_model import ASSUMED_RATE, HOUR_MS, Sessions, Timeline, TrafficModel, assumed_pauses
from phrasemill.training.traffic import head as heads
from phrasemill.training.traffic import popularity as popularities
from phrasemill.training.traffic import sessions as visits
from phrasemill.training.traffic import timeline as timelines
from phrasemill.training.traffic.counting import Counter, count_users
from phrasemill.training.traffic.noise import GaussianMechanism, Noise, NoNoise, StickyNoise
from phrasemill.training.traffic.searches import Searches
from phrasemill.v1.privacy_pb2 import PrivacyOptions
from phrasemill.v1.traffic_pb2 import TrafficSummary

_MIN_REPEATS = 0.1
"""A file with no users or times is taken for a list, whose repeats are accidents, if less of it than this repeats."""
_SHORTEST_PERIOD_HOURS = 3
_FEW_USERS = 300
_ROUGH = 150
"""With a guarantee, statistics are rough if the searches are fewer than this many deviations of their noise."""


def fit(file: Path, privacy: PrivacyOptions, store: Store) -> TrafficModel | None:
    """The model of a `searches` corpus, or None for a plain list. With `epsilon`, it spends the `traffic_share`."""
    searches = Searches(file)
    if not searches.columns & {"user", "time"} and _share_of_repeats(searches) < _MIN_REPEATS:
        return None
    noise, has_ids = _noise(searches, privacy, store), "user" in searches.columns
    users, cap = count_users(searches, noise) if has_ids else (0, 1)
    counter = Counter(searches, noise, cap)
    min_users = max(corpus.least_users(file), 1 if privacy.public else corpus.min_users(file, privacy))
    head, threshold = heads.select(counter, privacy, min_users)
    popularity = popularities.fit(counter, head)
    picks = popularity.head.sum() + popularity.tail_picks[0]
    sessions = visits.fit(counter) if has_ids else Sessions.of_single_searches(picks)
    is_real = (head["text"] != "").to_numpy()
    summary = TrafficSummary(
        fitted=True,
        assumptions=_assumptions(searches.columns, privacy),
        head_queries=is_real.sum(),
        head_share=popularity.head[is_real].sum() / picks,
        stand_ins=(~is_real).sum(),
        threshold=threshold,
        user_kind=corpus.user_kind(file),
        noisy_users=round(users),
        noisy_searches=round(sessions.lengths.sum()),
        searches_per_user=cap if has_ids else 0,
    )
    if has_ids and _is_rough(summary, noise):
        summary.assumptions.append("The log has few users, so noise and each user's cap make its statistics rough.")
    steady = Timeline.steady(sessions.lengths.sum() / sessions.lengths[0])
    model = TrafficModel(summary, head["text"].to_list(), popularity, sessions, steady)
    model, has_time_of_day = _with_times(model, counter, head, corpus.time_grain(file))
    if has_ids and not has_time_of_day:
        summary.assumptions.append("A user pauses for 8 seconds to two minutes between searches, in the file's order.")
        return replace(model, sessions=replace(sessions, pauses=assumed_pauses()))
    return model


def _with_times(model: TrafficModel, counter: Counter, head: pl.DataFrame, grain: str) -> tuple[TrafficModel, bool]:
    """The model with the log's timeline and trends, as far as it has any, and whether that has a time of day."""
    summary, visits = model.summary, max(1, model.sessions.lengths[0])
    if not (timeline := timelines.fit(counter, summary.noisy_users or visits, visits) if grain else None):
        cause = "Too few users have a time on each day" if grain else "The log has no times that could be read"
        summary.assumptions.append(f"{cause}, so there are no trends, and {ASSUMED_RATE} requests a second.")
        return model, False
    # With a guarantee, cleaning does not say whether there are dates alone, so the noisy counts must.
    has_dates_alone = timelines.is_at_midnight(timeline) if counter.noise.is_guarantee else grain == corpus.DAY
    if has_dates_alone:
        summary.assumptions.append("The log has dates but no time of day, so each day's requests are spread evenly.")
        timeline = timelines.spread_over_days(timeline)
    summary.first_day, summary.last_day = (str(np.datetime64(int(timeline.hours[end]) // 24, "D")) for end in (0, -1))
    shortest = 24 if has_dates_alone else _SHORTEST_PERIOD_HOURS
    popularity = popularities.with_trends(model.popularity, counter, head, timeline, shortest)
    if not (has_dates_alone or counter.noise.is_guarantee):
        timeline = _steady_if_short(timeline, counter.searches, summary)
    return replace(model, timeline=timeline, popularity=popularity), not has_dates_alone


def _steady_if_short(timeline: Timeline, searches: Searches, summary: TrafficSummary) -> Timeline:
    """Counts by the hour would spread ten minutes' searches over a whole one, and then idle for the rest of the day."""
    start, length = searches.period()
    if length >= _SHORTEST_PERIOD_HOURS * HOUR_MS:
        return timeline
    minutes = max(1, round(length / 60_000))
    covered = f"about {minutes} minutes" if minutes > 1 else "a minute or less, taken for one"
    summary.assumptions.append(f"The log covers {covered}, so requests come steadily at its mean rate.")
    return Timeline(int(start // HOUR_MS) + np.arange(24), np.full(24, timeline.visits.sum() * 60 / minutes))


def _is_rough(summary: TrafficSummary, noise: Noise) -> bool:
    if isinstance(noise, GaussianMechanism):
        return summary.noisy_searches < _ROUGH * summary.searches_per_user * noise.deviation("lengths")
    return isinstance(noise, StickyNoise) and summary.noisy_users < _FEW_USERS


def _noise(searches: Searches, privacy: PrivacyOptions, store: Store) -> Noise:
    if privacy.HasField("epsilon"):
        return GaussianMechanism(privacy.traffic_share * privacy.epsilon, privacy.traffic_share * privacy.delta)
    return NoNoise() if privacy.public else StickyNoise(secret_key.of(store), searches.checksums())


def _share_of_repeats(searches: Searches) -> float:
    queries = pl.concat(part["query"] for part in searches.parts)
    return 1 - queries.n_unique() / max(1, sum(float(part["weight"].sum()) for part in searches.parts))


def _assumptions(columns: set[str], privacy: PrivacyOptions) -> list[str]:
    if "user" in columns:
        return ["Each row is one search by its user, whatever its count."] if "count" in columns else []
    found = ["The log has no user ids, so each request has a user of its own, and there are no sessions."]
    if not (privacy.public or "users" in columns):
        found.append("A frequent query may be one person's, so a generated query takes its place and its frequency.")
    return found
