"""Reads a `searches` corpus as a stream of a given number of requests, in time order and without its text."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from phrasemill.core import corpus
from phrasemill.core.errors import InvalidInput
from phrasemill.evaluation.scoring.kernels import Array
from phrasemill.evaluation.traffic import counting

_MINUTE, HOUR = 60_000, 3_600_000
_NEARLY_A_DAY = 22 * HOUR
_HYPERGEOMETRIC_LIMIT = 10**9  # NumPy's. From more requests, a draw with replacement is all but the same.
_QUERY, _TIME = pl.col("text").str.to_lowercase().hash().alias("query"), pl.col("time")


@dataclass(frozen=True)
class Requests:
    """Request `i` is for the query whose hash is `hashes[queries[i]]`. `times` are in milliseconds."""

    queries: Array
    hashes: Array
    users: Array | None = None
    times: Array | None = None

    def __len__(self) -> int:
        return len(self.queries)

    def take(self, which: Array) -> Self:
        users, times = (None if each is None else each[which] for each in (self.users, self.times))
        return replace(self, queries=self.queries[which], users=users, times=times)

    def only(self, hashes: Array) -> Self:
        """The requests for these queries."""
        return self.take(pl.Series(self.hashes).is_in(pl.Series(hashes).implode()).to_numpy()[self.queries])


class Log:
    """What a corpus says of its searches. Reading it adds what had to be assumed to `notes`."""

    def __init__(self, file: Path, name: str, notes: list[str]) -> None:
        self._name, self._notes = name, notes
        self._rows = pl.scan_parquet(file, glob=False)
        if not corpus.count_rows(file):
            raise InvalidInput(f"{name} has no searches; give one that has some", "EMPTY_INPUT")
        columns = self._rows.collect_schema().keys() & {"user", "users", "time", "count"}
        filled = _collect(self._rows.select(pl.len(), *(pl.col(each).count() for each in columns))).row(0, named=True)
        self._has = {each for each in columns if filled[each]}
        self.user_kind = corpus.user_kind(file)
        self.size: int = filled["len"]
        if "count" in self._has:
            self._rows = self._rows.with_columns(pl.col("count").fill_null(1).cast(pl.Int64))
            self.size = _collect(self._rows.select(pl.sum("count"))).item()
        self.is_totals = "count" in self._has and _collect(self._rows.select((pl.col("count") != 1).any())).item()
        self.has_clock = "time" in self._has and corpus.time_grain(file) != corpus.DAY and not self.is_totals
        self._start = self.span = 0
        if "time" in self._has:
            self._rows = self._rows.with_columns(_TIME.dt.epoch("ms"))
            self._start, end = _collect(self._rows.select(_TIME.min(), end=_TIME.max())).row(0)
            self.span = end - self._start
            if filled["time"] < filled["len"]:
                self._rows = self._rows.with_columns(_TIME.forward_fill().fill_null(self._start))
                notes.append(f"In {name}, a search without a time was given that of the row before it.")

    @property
    def is_plain(self) -> bool:
        """Whether the log has nothing but queries."""
        return not self._has

    def counts(self) -> pl.DataFrame:
        """Each `query` of the whole log, as a hash, with its `count`. Letter case makes no difference."""
        count = pl.sum("count") if "count" in self._has else pl.len()
        return _collect(self._rows.group_by(_QUERY).agg(count=count))

    def hours(self, only: Array | None = None) -> Array:
        """The whole log's requests in each hour of the day, or those for `only` some queries. Empty without a day."""
        if not self.has_clock or self.span < _NEARLY_A_DAY:
            return np.empty(0)
        rows = self._rows if only is None else self._rows.filter(_QUERY.is_in(pl.Series(only).implode()))
        counts = _collect(rows.group_by(hour=_TIME // HOUR % 24).len())
        return np.bincount(counts["hour"], counts["len"], minlength=24)

    def head(self, min_users: int) -> Array | None:
        """The hashes of the queries of at least so many users, or None if the log does not count users."""
        found = []
        if "users" in self._has:
            found.append(_collect(self._rows.filter(pl.col("users") >= min_users).select(_QUERY))["query"].to_numpy())
        if "user" in self._has:
            known = _collect(self._rows.drop_nulls("user").select(_QUERY, pl.col("user").hash()))
            queries, hashes = counting.numbered(known.drop_in_place("query").to_numpy())
            pairs = queries.astype(np.int64) << 32 | counting.numbered(known.drop_in_place("user").to_numpy())[0]
            pairs.sort()
            found.append(hashes[np.bincount(pairs[np.diff(pairs, prepend=-1) != 0] >> 32) >= min_users])
        return np.concatenate(found) if found else None

    def read(self, size: int, span: int, seed: int) -> Requests:
        """`size` of the requests. They come from the log's first `span` milliseconds, if those hold enough."""
        random = np.random.default_rng(seed)
        columns = sorted(self._has & ({"time", "count"} if self.is_totals else {"time", "user"}))
        rows = self._rows.select(_QUERY, *columns)
        table = _drawn(_collect(rows), size, random) if self.is_totals else self._cut(rows, size, span, seed)
        requests = _numbered(table)
        if self.is_totals or not self.has_clock:
            requests = self._in_assumed_order(requests, random)
        if requests.times is not None and not pl.Series(requests.times).is_sorted():
            requests = requests.take(np.argsort(requests.times, kind="stable"))
        return requests if self.has_clock else replace(requests, times=None)

    def _cut(self, rows: pl.LazyFrame, size: int, span: int, seed: int) -> pl.DataFrame:
        """Whole users are drawn at random, which keeps their sessions. Only about `size` rows are ever in memory."""
        if self.size == size:
            return _collect(rows)
        if "time" not in self._has:
            self._notes.append(f"{self._name.capitalize()} was cut to its first {size:,} requests.")
            return _collect(rows.head(size))
        minute = (_TIME - self._start) // _MINUTE
        last = max(_enough(rows, minute, size), span // _MINUTE)
        lot = pl.col("row").hash(seed)
        if "user" in self._has:
            lot = pl.when(pl.col("user").is_null()).then(lot).otherwise(pl.col("user").hash(seed))
        rows = rows.with_row_index("row").filter(minute <= last).with_columns(lot=lot).drop("row")
        bucket = pl.col("lot") // 2**48
        table = _collect(rows.filter(bucket <= _enough(rows, bucket, size)))
        period = "its whole period" if last >= 0.95 * self.span // _MINUTE else f"its first {_duration(last + 1)}"
        who = "the searches of users drawn at random" if "user" in self._has else "searches drawn at random"
        self._notes.append(f"{self._name.capitalize()} was cut to {size:,} requests: {who} from {period}.")
        return table.filter(table.drop_in_place("lot").rank("ordinal") <= size)

    def _in_assumed_order(self, requests: Requests, random: np.random.Generator) -> Requests:
        name, within = self._name.capitalize(), " within each date" if "time" in self._has else ""
        repeats = len(requests) - len(requests.hashes)
        is_grouped = np.count_nonzero(np.diff(requests.queries) == 0) > 0.99 * repeats > 0
        if self.is_totals or is_grouped:
            why = "has totals" if self.is_totals else "is sorted by query"
            self._notes.append(
                f"{name} {why}, so its requests were put in random order{within}. Real ones come in bursts, "
                "which a small cache gains from."
            )
            return requests.take(random.permutation(len(requests)))
        self._notes.append(f"{name} has no times of day, so its rows were taken to be in time order{within}.")
        return requests


def _collect(rows: pl.LazyFrame) -> pl.DataFrame:
    return rows.collect(engine="streaming")


def _enough(rows: pl.LazyFrame, key: pl.Expr, size: int) -> int:
    """The least value of `key` up to which there are `size` rows."""
    counts = _collect(rows.group_by(key=key).len()).sort("key")
    return int(counts.filter(pl.col("len").cast(pl.Int64).cum_sum() >= size)["key"][0])


def _drawn(totals: pl.DataFrame, size: int, random: np.random.Generator) -> pl.DataFrame:
    """A row for each of `size` requests, drawn from rows that have a `count`."""
    counts = totals.drop_in_place("count").to_numpy()
    if counts.sum() < _HYPERGEOMETRIC_LIMIT:
        drawn = random.multivariate_hypergeometric(counts, size)
    else:
        drawn = random.multinomial(size, counts / counts.sum())
    return totals[np.repeat(np.arange(len(totals), dtype=np.uint32), drawn)]


def _numbered(table: pl.DataFrame) -> Requests:
    """The table's columns are dropped as they are used, to free their memory."""
    queries, hashes = counting.numbered(table.drop_in_place("query").to_numpy())
    users = None
    if "user" in table.columns:
        ids = table.drop_in_place("user")
        users = counting.numbered(ids.hash().to_numpy())[0]
        users[ids.is_null().to_numpy()] = counting.NOBODY
    return Requests(queries, hashes, users, table.drop_in_place("time").to_numpy() if "time" in table.columns else None)


def _duration(minutes: int) -> str:
    if minutes < 120:
        return "minute" if minutes == 1 else f"{minutes} minutes"
    return f"{minutes / 60:.0f} hours" if minutes < 48 * 60 else f"{minutes / (24 * 60):.0f} days"
