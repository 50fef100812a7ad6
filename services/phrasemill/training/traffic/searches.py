"""Reads a `searches` corpus as numbers, and marks each search's place in its visit. It holds no text in memory."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from phrasemill.core.traffic_model import HOUR_MS, PAUSE_EDGES, Step
from phrasemill.training.traffic.noise import NO_TIME

MAX_VISIT = 1024
"""A visit's later searches count in no statistic of sessions."""
_PART_ROWS = 2**21
_OUTER_SHARE = 0.01
_AFFIX_BYTES = 6
"""A new query rewords the one before it if they start or end with this many equal bytes, a space included."""
_FOLDED = pl.col("text").str.to_lowercase()
_OPTIONAL = pl.Schema({"user": pl.Int64(), "time": pl.Datetime("ms"), "count": pl.Int64(), "users": pl.Int64()})


class Searches:
    """A log, in parts that each have all the searches of their users. A search without a user is a visit of its own."""

    def __init__(self, file: Path) -> None:
        self.columns = set(pl.read_parquet_schema(file))
        stored = pl.scan_parquet(file, glob=False)
        self._rows = stored.with_columns(
            pl.lit(None, kind).alias(name) for name, kind in _OPTIONAL.items() if name not in self.columns
        )
        self.parts = [_with_steps(part) for part in self._by_user()]

    def checksums(self) -> pl.DataFrame:
        """A `checksum` of each `hour`. It uses none of polars' hashes, which may change with its version."""
        terms = [*map(pl.col, _OPTIONAL), pl.col("text").str.len_bytes()]
        checksum = pl.sum_horizontal(term.cast(pl.Int64) % 2**24 for term in terms).sum()
        return self._rows.group_by(hour=_hour()).agg(checksum=checksum).sort("hour").collect(engine="streaming")

    def period(self) -> tuple[float, float]:
        """The start and the length of the log, in milliseconds. Quantiles give them, so no single search does."""
        time = pl.col("time").cast(pl.Int64)
        ends = self._rows.select(first=time.quantile(_OUTER_SHARE), last=time.quantile(1 - _OUTER_SHARE))
        first, last = ends.collect().row(0)
        return first, (last - first) / (1 - 2 * _OUTER_SHARE)

    def texts(self, queries: pl.Series) -> pl.DataFrame:
        """Each `query` with its `folded` text, the `spelling` of most users, and the most `users` of any row."""
        rows = self._rows.with_columns(query=_FOLDED.hash()).filter(pl.col("query").is_in(queries.implode()))
        typed = rows.select("query", "text", "user", "users").unique()
        spellings = typed.group_by("query", "text").agg(pl.max("users"), typists=pl.len()).collect(engine="streaming")
        ranked = spellings.sort(pl.max_horizontal("typists", "users"), "text", descending=True)
        best = ranked.group_by("query").agg(pl.first("text"), pl.max("users"))
        return best.select("query", "users", folded=_FOLDED, spelling="text")

    def _by_user(self) -> Iterator[pl.DataFrame]:
        is_anonymous, encoded = pl.col("user").is_null(), (" " + _FOLDED + " ").cast(pl.Binary)
        numbers = self._rows.with_row_index("row").select(
            user=pl.coalesce("user", -1 - pl.col("row").cast(pl.Int64)),
            time=pl.col("time").cast(pl.Int64),
            query=_FOLDED.hash(),
            start=encoded.bin.head(_AFFIX_BYTES).hash().cast(pl.UInt16, wrap_numerical=True),
            end=encoded.bin.tail(_AFFIX_BYTES).hash().cast(pl.UInt16, wrap_numerical=True),
            weight=pl.when(is_anonymous).then(pl.coalesce("count", "users", 1)).otherwise(1).cast(pl.Float32),
        )
        rows = numbers.collect(engine="streaming")
        count = 1 + len(rows) // _PART_ROWS
        part_of_row = (rows["user"].hash() % count).cast(pl.UInt16)
        return (rows.filter(part_of_row == part) for part in range(count))


def _hour() -> pl.Expr:
    return (pl.col("time").cast(pl.Int64) // HOUR_MS).fill_null(NO_TIME).cast(pl.Int32)


def _with_steps(rows: pl.DataFrame) -> pl.DataFrame:
    """Each search's `step`, the `previous` one, the bin of its `pause`, and its place among its user's searches.

    A user's visits come in an order that is random, but depends on that user alone. So a cap on `nth_search` keeps a
    fair sample of them.
    """
    user, visit, query, row = pl.col("user"), pl.col("visit"), pl.col("query"), pl.int_range(pl.len(), dtype=pl.UInt32)
    rows = rows.with_columns(hour=_hour()).with_columns(visit=pl.struct(user, pl.col("hour") // 24).hash())
    rows = rows.sort("user", "visit", "time", maintain_order=True).with_columns(
        is_new_user=user.ne_missing(user.shift()),
        is_new_visit=visit.ne_missing(visit.shift()),
        is_pick=(query ^ visit).is_first_distinct(),
        is_users_first=(query ^ user.hash()).is_first_distinct(),
    )

    def since(start: str, counter: pl.Expr) -> pl.Expr:
        return counter - pl.when(start).then(counter).forward_fill()

    step = (
        pl.when("is_new_visit")
        .then(Step.FIRST.value)
        .when(query == query.shift())
        .then(Step.SAME.value)
        .when(~pl.col("is_pick"))
        .then(Step.EARLIER.value)
        .when((pl.col("start") == pl.col("start").shift()) | (pl.col("end") == pl.col("end").shift()))
        .then(Step.REWORDED.value)
        .otherwise(Step.NEW.value)
        .cast(pl.UInt8)
    )
    seconds = (pl.col("time").diff() / 1000).fill_null(0).clip(0, PAUSE_EDGES[-2])
    return rows.select(
        "query",
        "hour",
        "weight",
        "is_pick",
        "is_users_first",
        is_known=user >= 0,
        user=pl.col("is_new_user").cum_sum(),
        step=step,
        previous=step.shift(),
        pause=(pl.lit(pl.Series(PAUSE_EDGES)).search_sorted(seconds, "right") - 1).cast(pl.UInt8),
        nth_search=since("is_new_user", row),
        nth_visit=since("is_new_user", pl.col("is_new_visit").cum_sum()),
        position=since("is_new_visit", row).clip(upper_bound=MAX_VISIT).cast(pl.UInt16),
    )
