"""Fits when visits start: on which days, and at which hours of each."""

import numpy as np
import polars as pl

from phrasemill.core.traffic_model import Step, Timeline
from phrasemill.training.traffic.counting import Counter, dense
from phrasemill.training.traffic.noise import NO_TIME
from phrasemill.training.traffic.shrinkage import apportion

_MIN_VISITS = 5
"""A day with a lower noisy count is left out, since a few users' dates would show."""
_STRAY_GAP_DAYS, _STRAY_SHARE = 30, 0.01
"""Days that lie so far from all others, with so few of the visits, come from clocks that were set wrong."""
_HOUR = pl.col("hour")
_IS_TIMED_START = (pl.col("step") == Step.FIRST.value) & (_HOUR != NO_TIME)


def fit(counter: Counter, users: float, visits: float) -> Timeline | None:
    """A timeline of that many `visits`, or None if the days that may be named hold under half of the `users`."""
    days, totals = _busy_days(counter)
    if not len(days) or totals.sum() < users / 2:
        return None
    hours = (24 * days[:, None] + np.arange(24)).ravel()
    place = _HOUR.replace_strict(hours, np.arange(len(hours)), default=None)
    exact = dense(counter.totals(place, _IS_TIMED_START), len(hours)).reshape(-1, 24)
    cells = pl.int_range(24, eager=True)
    noisy = [counter.noise.add("hours", row, cells, hours=_hours_of(day)) for day, row in zip(days, exact, strict=True)]
    counts, deviation = np.array([each.values for each in noisy]), noisy[0].deviation
    all_days = counts.sum(0, keepdims=True)
    daily_curve = apportion(all_days.sum(1).clip(1), all_days, deviation * np.sqrt(len(days)), np.ones(24))[0]
    return Timeline(hours, apportion(totals * visits / totals.sum(), counts, deviation, daily_curve).ravel())


def is_at_midnight(timeline: Timeline) -> bool:
    """Whether most visits start in a day's first hour, as they do if the log has dates alone."""
    return bool(timeline.visits[::24].sum() > timeline.visits.sum() / 2)


def spread_over_days(timeline: Timeline) -> Timeline:
    return Timeline(timeline.hours, timeline.visits.reshape(-1, 24).mean(1).repeat(24))


def _busy_days(counter: Counter) -> tuple[np.ndarray, np.ndarray]:
    """The days whose noisy count of visits passes the threshold, and those counts."""
    exact, cell = counter.totals(_HOUR // 24, _IS_TIMED_START).sort("cell"), pl.Series([0])
    noisy = np.array(
        [
            counter.noise.add("days", np.array([total]), cell, hours=_hours_of(day)).values[0]
            for day, total in exact.rows()
        ]
    )
    is_busy = noisy >= max(_MIN_VISITS, counter.noise.threshold("days", counter.cap))
    days, counts = exact["cell"].to_numpy().astype(np.int64)[is_busy], noisy[is_busy]
    stretch = np.cumsum(np.diff(days, prepend=0) > _STRAY_GAP_DAYS)
    is_stray = np.bincount(stretch, counts)[stretch] < _STRAY_SHARE * counts.sum()
    return days[~is_stray], counts[~is_stray]


def _hours_of(day: int) -> range:
    return range(24 * day, 24 * day + 24)
