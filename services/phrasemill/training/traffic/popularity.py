"""Fits how often queries are picked: the head's share and its trends, and the tail's counts of counts."""

from dataclasses import replace

import numpy as np
import polars as pl

from phrasemill.core.traffic_model import Floats, Popularity, Timeline
from phrasemill.training.traffic.counting import RANK_EDGES, Counter, dense, survival_curve
from phrasemill.training.traffic.shrinkage import apportion

_MAX_TRENDING = 20_000
_MAX_PERIODS = 128
_PICKS_PER_PERIOD = 300
"""With fewer, a period's counts would be mostly noise."""
_IS_PICK = pl.col("is_pick")


def fit(counter: Counter, head: pl.DataFrame) -> Popularity:
    in_head = pl.col("query").is_in(head["query"].implode())
    tail_picks, head_picks = counter.histogram("picks", in_head, _IS_PICK, 2).significant()
    weights = head["picks"].to_numpy()
    scaled = weights * max(head_picks, 1) / weights.sum() if len(head) else weights
    return Popularity.without_trends(scaled, tail_picks if len(head) else max(tail_picks, 1), _tail(counter, ~in_head))


def _tail(counter: Counter, in_tail: pl.Expr) -> Floats:
    """Each pick has a rank among those of its query. One more pick adds 1 to one bin of ranks, so the cap bounds it."""
    picks = counter.totals(pl.col("query"), _IS_PICK & in_tail & counter.is_within_cap, counter.cap)["total"]
    counts, queries = picks.value_counts().to_numpy().T
    by_rank = (counts - RANK_EDGES[:-1, None]).clip(0, np.diff(RANK_EDGES)[:, None]) @ queries
    return survival_curve(counter.noise.add("tail", by_rank, pl.int_range(len(by_rank), eager=True), counter.cap))


def with_trends(
    popularity: Popularity, counter: Counter, head: pl.DataFrame, timeline: Timeline, shortest_hours: int
) -> Popularity:
    """Add each frequent query's picks in each period of the timeline."""
    if (head := head.head(_MAX_TRENDING)).is_empty():
        return popularity
    length = _period_hours(timeline, shortest_hours)
    periods, period_of_hour = np.unique(timeline.hours // length, return_inverse=True)
    usual = np.bincount(period_of_hour, timeline.visits) / timeline.visits.sum()
    row = pl.col("query").replace_strict(head["query"], np.arange(len(head)), default=None)
    column = pl.col("hour").replace_strict(timeline.hours, period_of_hour, default=None)
    exact = dense(counter.totals(column * len(head) + row, _IS_PICK), len(periods) * len(head))
    noisy = [
        counter.noise.add("trends", counts, head["folded"], hours=range(period * length, (period + 1) * length))
        for period, counts in zip(periods, exact.reshape(len(periods), -1), strict=True)
    ]
    totals, counts = head["picks"].to_numpy(), np.array([each.values for each in noisy]).T
    trends = apportion(totals, counts, noisy[0].deviation, usual) / totals[:, None]
    trending = np.flatnonzero(~np.isclose(trends, usual).all(1))
    return replace(popularity, periods=usual, trending=trending, trends=trends[trending])


def _period_hours(timeline: Timeline, length: int) -> int:
    """The shortest length that gives few enough periods. It doubles, so the periods of two nights nest."""
    most = np.clip(timeline.visits.sum() / _PICKS_PER_PERIOD, 1, _MAX_PERIODS)
    while len(np.unique(timeline.hours // length)) > most:
        length *= 2
    return length
