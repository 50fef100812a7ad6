"""The account of a job's rows: a verdict for each, and which row stands for each set of repeats.

Text is written once and read once. Repeats are found among 64-bit keys, one share of the keys at a time, so memory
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
_SHARES = 32
_SHARE_ROWS = 2**17
_BUFFER_ROWS = 2**20
_KEY_COLUMNS = ("key", "spelling", "count", "user", "users", "unit")
_NOTE_COLUMNS = ("sentences", "dropped")
_TEXTS, _NOTES = range(2)
"""Notes are read several times, and in one file with the text would pull it from the disk too."""


class Ledger:
    def __init__(self, folder: Path) -> None:
        self.rows = self.text_bytes = 0
        self.verdicts: NDArray[np.uint8] = np.zeros(0, np.uint8)
        """One for each row, after `close`."""
        self.totals: list[str] = []
        """What `close` added up."""
        self.columns: set[frozenset[str]] = set()
        """Each set of `count`, `user`, `users` and `unit` that rows came with."""
        self._rows, self._shares = Spill(folder / "rows"), Spill(folder / "keys")
        self._verdicts: list[NDArray[np.uint8]] = []
        self._buffer: list[tuple[pl.DataFrame, NDArray[np.intp]]] = []
        """Keys in the order of their shares, and where each share starts."""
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
        rows, starts = _by_share(judged["key"], verdicts)
        kept = judged[names][rows]
        spelling = (kept["spelling"].to_numpy() >> 32 << 32) + (rows + self.rows).view(np.uint64)
        self._buffer.append((kept.with_columns(spelling=spelling), starts))
        if notes := [name for name in _NOTE_COLUMNS if name in judged]:
            self._rows.add(judged[notes], _NOTES)
        self._rows.add(texts := judged.drop(*names, *notes, "verdict"), _TEXTS)
        self.text_bytes += int(texts.estimated_size())
        self.rows += len(judged)
        if sum(len(keys) for keys, _ in self._buffer) >= _BUFFER_ROWS:
            self._share_out()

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
        for share in self._each_share() if repeats else in_order(partial(_winners, totals=totals), self._each_share()):
            check()
            rows = share["spelling"].to_numpy().view(np.int64) & (2**32 - 1)
            start, end = end, end + len(share)
            self.verdicts[rows], self._places[rows] = KEPT, np.arange(start, end, dtype=np.uint32)
            for name, values in self._values.items():
                values[start:end] = _filled(share, name, NOBODY if name == "user" else 0)

    def values(self, name: str, rows: NDArray[np.bool_] | NDArray[np.intp]) -> NDArray[Any]:
        """The `key`, or one of the `totals`, of rows that `close` kept."""
        return self._values[name].take(self._places[rows])

    def frames(self, columns: list[str]) -> Iterator[tuple[slice, pl.DataFrame]]:
        """The `sentences` or `dropped` of the rows again, in order, each frame with its place among the verdicts."""
        return _placed(self._rows.frames(_NOTES, columns))

    def take(self) -> Iterator[tuple[slice, pl.DataFrame]]:
        """The same for the rows' text and places, which can be read only once."""
        return _placed(self._rows.take(_TEXTS))

    def _share_out(self, shares: int = _SHARES) -> None:
        for share, (first, last) in enumerate(itertools.pairwise(range(0, _SHARES + 1, _SHARES // shares))):
            parts = (keys[starts[first] : starts[last]] for keys, starts in self._buffer)
            self._shares.add(pl.concat(parts, how="diagonal"), share)
        self._buffer.clear()

    def _each_share(self) -> Iterator[pl.DataFrame]:
        """Even a job that fits in memory is shared out, so that each hash table fits the processor's cache."""
        if self._buffer:
            few = min(2 ** (self.rows // _SHARE_ROWS).bit_length(), _SHARES)
            self._share_out(_SHARES if self._shares.piles() else few)
        for pile in self._shares.piles():
            yield pl.concat(self._shares.take(pile), how="diagonal", rechunk=True)


def _by_share(keys: pl.Series, verdicts: NDArray[np.uint8]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The places of the kept rows, in the order of their shares, and where each share starts and the last ends."""
    shares = keys.fill_null(0).to_numpy().astype(np.uint8) & (_SHARES - 1)
    shares += (verdicts != KEPT) * np.uint8(_SHARES)  # Rejected rows come after the last share.
    order = np.argsort(shares, kind="stable")
    starts = np.searchsorted(shares, np.arange(_SHARES + 1, dtype=np.uint8), sorter=order)
    return order[: starts[-1]], starts


def _placed(frames: Iterator[pl.DataFrame]) -> Iterator[tuple[slice, pl.DataFrame]]:
    start = 0
    for frame in frames:
        yield slice(start, start + len(frame)), frame
        start += len(frame)


def _filled(share: pl.DataFrame, name: str, absent: int) -> NDArray[Any] | int:
    if name not in share:
        return absent
    return (share[name].fill_null(absent) if share[name].has_nulls() else share[name]).to_numpy()


def _winners(share: pl.DataFrame, totals: bool) -> pl.DataFrame:
    if "user" in share:
        share = share.with_columns(is_new_user=_is_new_user(share))
    winners = share.lazy().group_by("key").agg(pl.col("spelling").min(), *_totals(share) if totals else ())
    return winners.collect(engine="streaming").rechunk()


def _is_new_user(share: pl.DataFrame) -> pl.Series:
    """True at one row for each user of each key. Sorting is several times faster than `n_unique` in each group."""
    pairs = share["key"].to_numpy() + share["user"].hash().to_numpy()
    order = np.argsort(pairs)
    pairs, is_new = pairs.take(order), np.ones(len(pairs), bool)
    is_new[order[1:][pairs[1:] == pairs[:-1]]] = False
    return pl.Series(is_new) & share["user"].is_not_null()


def _totals(share: pl.DataFrame) -> list[pl.Expr]:
    count = pl.col("count").fill_null(1).sum() if "count" in share else pl.len()
    users = [pl.col("users").max().fill_null(0)] if "users" in share else []  # Users of two rows may be the same.
    if "user" in share:
        users.append(pl.col("is_new_user").sum())
    least = [pl.col(name).min() for name in ("user", "unit") if name in share]
    return [count.alias("count"), *least, *([pl.max_horizontal(users).alias("users")] if users else [])]
