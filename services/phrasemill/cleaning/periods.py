"""The period that `last_days` and `last_day` select from a log, in whole days."""

import itertools
from collections import Counter
from collections.abc import Iterable
from datetime import date, timedelta

import polars as pl

from phrasemill.v1.cleaning_pb2 import QueryCleaningOptions

_STRAY_GAP = timedelta(days=7)
_STRAY_SHARE = 0.001
"""Times after such a gap, if there are no more than this share of them, come from clocks that were set wrong."""


def is_limited(options: QueryCleaningOptions) -> bool:
    return bool(options.last_days or options.last_day)


def last_day_of(times: Iterable[pl.Series]) -> date | None:
    """The day of the log's last time. One stray time in the future must not push the whole log out of the period."""
    rows: Counter[date] = Counter()
    for each in times:
        rows.update(dict(each.dt.date().drop_nulls().value_counts().rows()))
    days = sorted(rows, reverse=True)
    last, later_rows, most_strays = next(iter(days), None), 0, _STRAY_SHARE * rows.total()
    for later, earlier in itertools.pairwise(days):
        later_rows += rows[later]
        if later - earlier > _STRAY_GAP and later_rows <= most_strays:
            last = earlier
    return last


def marked(rows: pl.DataFrame, last_day: date | None, days: int) -> pl.DataFrame:
    """With `in_period`, which is null for a row with no time. If `days` is 0, the period has no start."""
    age = (pl.lit(last_day, pl.Date) - pl.col("time").dt.date()).dt.total_days()
    return rows.with_columns(in_period=age.is_between(0, days - 1) if days else age >= 0)
