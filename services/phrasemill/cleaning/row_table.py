"""The table of a cleaning job's rows: it holds each row's verdict, finds the repeats, and adds up their counts.

Text is written once and read once. Repeats are found among 64-bit keys, one partition of the keys at a time, so memory
holds a few bytes a row however long the texts are.
"""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phrasemill.cleaning.parallel import in_order
from phrasemill.cleaning.reasons import CODES, KEPT
from phrasemill.cleaning.spill import Spill
from phrasemill.cleaning.users import NOBODY
from phrasemill.core.errors import InvalidInput

MAX_ROWS = 500_000_000
_PARTITIONS = 32
_PARTITION_ROWS = 2**17
_BUFFER_ROWS = 2**20
_KEY_COLUMNS = ("key", "spelling", "count", "user", "users", "unit")
_NOTE_COLUMNS = ("sentences", "dropped")
_TEXTS, _NOTES = range(2)
"""Notes are spilled apart from the texts, as they are read several times and the texts only once."""


class RowTable:
    def __init__(self, folder: Path) -> None:
        self.rows = self.text_bytes = 0
        self.verdicts: NDArray[np.uint8] = np.zeros(0, np.uint8)
        """One for each row, after `close`."""
        self.totals: list[str] = []
        """What `close` added up."""
        self.columns: set[frozenset[str]] = set()
        """Each set of `count`, `user`, `users` and `unit` that rows came with."""
        self._rows, self._partitions = Spill(folder / "rows"), Spill(folder / "keys")
        self._verdicts: list[NDArray[np.uint8]] = []
        self._buffer: list[tuple[pl.DataFrame, NDArray[np.intp]]] = []
        """Keys in the order of their partitions, and where each partition starts."""
        self._values: dict[str, NDArray[Any]] = {}
        self._places: NDArray[np.uint32] = np.zeros(0, np.uint32)
        """Where each kept row is in `_values`."""

    def add(self, judged: pl.DataFrame) -> None:
        """Take the next rows. Among repeats, the first row with the lowest `spelling` will stay."""
        if self.rows + len(judged) > MAX_ROWS:
            raise InvalidInput(f"a job reads at most {MAX_ROWS:,} rows; clean the files in parts", "TOO_LARGE")
        names = [name for name in _KEY_COLUMNS if name in judged]
        self.columns.add(frozenset(names[2:]))
        verdicts = judged["verdict"].to_numpy()
        self._verdicts.append(np.where(verdicts == KEPT, np.uint8(CODES["repeat"]), verdicts))  # Until it wins.
        rows, starts = _by_partition(judged["key"], verdicts)
        kept = judged[names][rows]
        spelling = (kept["spelling"].to_numpy() >> 32 << 32) + (rows + self.rows).view(np.uint64)
        self._buffer.append((kept.with_columns(spelling=spelling), starts))
        if notes := [name for name in _NOTE_COLUMNS if name in judged]:
            self._rows.add(judged[notes], _NOTES)
        self._rows.add(texts := judged.drop(*names, *notes, "verdict"), _TEXTS)
        self.text_bytes += int(texts.estimated_size())
        self.rows += len(judged)
        if sum(len(keys) for keys, _ in self._buffer) >= _BUFFER_ROWS:
            self._flush_keys()

    def has(self, *names: str) -> bool:
        """Whether any row came with one of these columns."""
        return any(each.intersection(names) for each in self.columns)

    def close(self, check: Callable[[], None], *, repeats: bool, totals: bool) -> None:
        """Reject the repeats, unless they are allowed, and add up each query's count and users."""
        self.verdicts = np.concatenate([self.verdicts, *self._verdicts])
        self._verdicts.clear()
        wanted = {
            "count": totals,
            "users": self.has("user", "users"),
            "user": self.has("user"),
            "unit": self.has("unit"),
        }
        self.totals = [name for name in wanted if wanted[name]]
        self._values = {name: np.empty(self.rows, np.int64) for name in self.totals}
        self._values["key"] = np.empty(self.rows, np.uint64)  # Only as much of each as is filled takes memory.
        self._places = np.empty(self.rows, np.uint32)
        end = 0
        partitions = self._each_partition()
        for partition in partitions if repeats else in_order(partial(_deduplicated, totals=totals), partitions):
            check()
            rows = partition["spelling"].to_numpy().view(np.int64) & (2**32 - 1)
            start, end = end, end + len(partition)
            self.verdicts[rows], self._places[rows] = KEPT, np.arange(start, end, dtype=np.uint32)
            for name, values in self._values.items():
                values[start:end] = _filled(partition, name, NOBODY if name == "user" else 0)

    def values(self, name: str, rows: NDArray[np.bool_] | NDArray[np.intp]) -> NDArray[Any]:
        """The `key`, or one of the `totals`, of rows that `close` kept."""
        return self._values[name].take(self._places[rows])

    def frames(self, columns: list[str]) -> Iterator[tuple[slice, pl.DataFrame]]:
        """The `sentences` or `dropped` of the rows again, in order, each frame with its place among the verdicts."""
        return _placed(self._rows.frames(_NOTES, columns))

    def take(self) -> Iterator[tuple[slice, pl.DataFrame]]:
        """The same for the rows' text and places, which can be read only once."""
        return _placed(self._rows.take(_TEXTS))

    def _flush_keys(self, partitions: int = _PARTITIONS) -> None:
        for partition, (first, last) in enumerate(
            itertools.pairwise(range(0, _PARTITIONS + 1, _PARTITIONS // partitions))
        ):
            parts = (keys[starts[first] : starts[last]] for keys, starts in self._buffer)
            self._partitions.add(pl.concat(parts, how="diagonal"), partition)
        self._buffer.clear()

    def _each_partition(self) -> Iterator[pl.DataFrame]:
        """Even a job that fits in memory is partitioned, so that each hash table fits the processor's cache."""
        if self._buffer:
            few = min(2 ** (self.rows // _PARTITION_ROWS).bit_length(), _PARTITIONS)
            self._flush_keys(_PARTITIONS if self._partitions.piles() else few)
        for pile in self._partitions.piles():
            yield pl.concat(self._partitions.take(pile), how="diagonal", rechunk=True)


def _by_partition(keys: pl.Series, verdicts: NDArray[np.uint8]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Order the kept rows by partition. Returns their indices, and the offsets that bound the partitions."""
    partitions = keys.fill_null(0).to_numpy().astype(np.uint8) & (_PARTITIONS - 1)
    partitions += (verdicts != KEPT) * np.uint8(_PARTITIONS)  # Rejected rows come after the last partition.
    order = np.argsort(partitions, kind="stable")
    starts = np.searchsorted(partitions, np.arange(_PARTITIONS + 1, dtype=np.uint8), sorter=order)
    return order[: starts[-1]], starts


def _placed(frames: Iterator[pl.DataFrame]) -> Iterator[tuple[slice, pl.DataFrame]]:
    start = 0
    for frame in frames:
        yield slice(start, start + len(frame)), frame
        start += len(frame)


def _filled(partition: pl.DataFrame, name: str, absent: int) -> NDArray[Any] | int:
    if name not in partition:
        return absent
    return (partition[name].fill_null(absent) if partition[name].has_nulls() else partition[name]).to_numpy()


def _deduplicated(partition: pl.DataFrame, totals: bool) -> pl.DataFrame:
    if "user" in partition:
        partition = partition.with_columns(is_new_user=_is_new_user(partition))
    winners = partition.lazy().group_by("key").agg(pl.col("spelling").min(), *_totals(partition) if totals else ())
    return winners.collect(engine="streaming").rechunk()


def _is_new_user(partition: pl.DataFrame) -> pl.Series:
    """True at one row for each user of each key. Sorting is several times faster than `n_unique` in each group."""
    pairs = partition["key"].to_numpy() + partition["user"].hash().to_numpy()
    order = np.argsort(pairs)
    pairs, is_new = pairs.take(order), np.ones(len(pairs), bool)
    is_new[order[1:][pairs[1:] == pairs[:-1]]] = False
    return pl.Series(is_new) & partition["user"].is_not_null()


def _totals(partition: pl.DataFrame) -> list[pl.Expr]:
    count = pl.col("count").fill_null(1).sum() if "count" in partition else pl.len()
    users = [pl.col("users").max().fill_null(0)] if "users" in partition else []  # Users of two rows may be the same.
    if "user" in partition:
        users.append(pl.col("is_new_user").sum())
    least = [pl.col(name).min() for name in ("user", "unit") if name in partition]
    return [count.alias("count"), *least, *([pl.max_horizontal(users).alias("users")] if users else [])]
