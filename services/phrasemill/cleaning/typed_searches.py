"""Marks the keystroke rows of a search-as-you-type log, so that a search that was typed out counts once.

A marked frame has `searches`: for a row that stands for keystrokes, how many of its count were whole searches.
"""

import itertools
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import polars as pl

from phrasemill.cleaning import hashing, users
from phrasemill.cleaning.spill import Spill
from phrasemill.cleaning.user_columns import Part
from phrasemill.core.readers.counts import whole_numbers
from phrasemill.core.readers.source import SourceFile
from phrasemill.rpc.jobs import JobContext
from phrasemill.text import keystrokes, tidying
from phrasemill.v1.cleaning_pb2 import QueryCleaningOptions

OPENING_BYTES = 6
"""With `per_user` and no user ids, the privacy unit of a typed-out log is an opening: this many first bytes.

That puts all of a search's keystrokes in one unit, and no row affects another's unit. Shorter rows are dropped.
"""
_PARTITIONS = 32
_ROWS = _PARTITIONS
"""The pile of a spill that holds the frames themselves."""
_TRIAL_ROWS = 20_000


class TypedSearches:
    def __init__(self, options: QueryCleaningOptions, job: JobContext) -> None:
        self._options, self._job = options, job
        self._is_off = options.HasField("keystrokes") and not options.keystrokes
        self.by_opening: set[bool] = set()
        """For each file that has `per_user` and no user ids, whether its units are openings or whole queries."""

    def in_files(self, parts: Iterable[Part]) -> Iterator[Part]:
        """Mark each file that is typed out throughout, or is read `per_user`. That takes a second pass over it."""
        for source, of_source in itertools.groupby(parts, lambda part: part[0]):
            frames = (rows for _, rows in of_source)
            if not (self._is_off or source.is_corpus):
                first = next(frames)
                frames = self._in_file(source, first, itertools.chain([first], frames))  # type: ignore[assignment]
            yield from ((source, rows) for rows in frames)

    def in_frame(self, source: SourceFile, rows: pl.DataFrame) -> pl.DataFrame:
        """Mark the few typed-out searches of any other file, a frame at a time."""
        if self._is_off or source.is_corpus or "searches" in rows or not len(at := keystrokes.suspects(rows["text"])):
            return rows
        return _marked(rows, _changes(self._texts(rows[at], at.cast(pl.Int64)), everywhere=False), 0)

    def _in_file(
        self, source: SourceFile, first: pl.DataFrame, frames: Iterator[pl.DataFrame]
    ) -> Iterator[pl.DataFrame]:
        per_user, has_users = self._options.per_user, "user" in first
        everywhere = self._options.keystrokes
        if not everywhere and not (per_user and has_users):  # Other users' rows must not decide for a user's.
            everywhere = keystrokes.is_typed_out(_distinct_texts(first.head(_TRIAL_ROWS)))
        if per_user and not has_users:
            self.by_opening.add(everywhere)
            frames = map(_with_openings, frames) if everywhere else frames
        if not (everywhere or per_user):
            yield from frames
            return
        with tempfile.TemporaryDirectory(dir=self._job.folder) as folder:
            spill = Spill(Path(folder))
            changes, start = self._all_changes(frames, spill, everywhere), 0
            if per_user and not (has_users or everywhere) and len(changes):
                fix = "--set keystrokes=true if it has a row for each keystroke, or =false if each row is a search"
                raise source.error(f"some of its searches seem to be typed out; {fix}", "AMBIGUOUS_FILE")
            for rows in spill.take(_ROWS):
                yield _marked(rows, changes, start)
                start += len(rows)

    def _all_changes(self, frames: Iterator[pl.DataFrame], spill: Spill, everywhere: bool) -> pl.DataFrame:
        """Partition the texts by group, to bound the memory. The frames wait in `spill`."""
        start = 0
        for rows in frames:
            self._job.progress(start, unit="rows", note="looking for keystrokes")
            texts = self._texts(rows, pl.int_range(start, start + len(rows), eager=True)).with_columns(
                partition=pl.col("group") % _PARTITIONS
            )
            for (partition,), part in texts.partition_by("partition", as_dict=True, include_key=False).items():
                spill.add(part, partition)
            spill.add(rows, _ROWS)
            start += len(rows)
        changes = [pl.DataFrame(schema={"row": pl.Int64, "searches": pl.Int64})]
        for partition in set(spill.piles()) - {_ROWS}:
            self._job.check()
            changes.append(_changes(pl.concat(spill.take(partition)), everywhere))
        return pl.concat(changes).sort("row")

    def _texts(self, rows: pl.DataFrame, numbers: pl.Series) -> pl.DataFrame:
        """Each `row`'s `text`, `count` and `group`: its unit, its user or, failing those, its first character."""
        texts = keystrokes.as_typed(tidying.fold(rows["text"]))
        group = texts.str.head(1).hash()
        if "unit" in rows or "user" in rows:
            owner = rows["unit"] if "unit" in rows else users.hashes(rows["user"])
            group = owner.cast(pl.UInt64).fill_null(group)
        # A row whose count is 0, as one of clicks may be, was typed all the same.
        count = whole_numbers(rows["count"]).fill_null(1).clip(1) if "count" in rows else pl.lit(1, pl.Int64)
        table = rows.select(row=numbers, text=texts, group=group, count=count)
        return table.filter(pl.col("text") != "", rows["flaw"].is_null(), rows.get_column("in_period", default=True))


def _distinct_texts(rows: pl.DataFrame) -> pl.DataFrame:
    """As one group, for a quick look."""
    texts = keystrokes.as_typed(rows["text"].unique().str.strip_chars_end()).unique().sort()
    return texts.to_frame().with_columns(group=0)


def _with_openings(rows: pl.DataFrame) -> pl.DataFrame:
    texts = tidying.fold(rows["text"])
    openings = hashing.stable(texts.cast(pl.Binary).bin.head(OPENING_BYTES)) // 2
    return rows.with_columns(unit=pl.when(texts.str.len_bytes() >= OPENING_BYTES).then(openings.cast(pl.Int64)))


def _changes(texts: pl.DataFrame, everywhere: bool) -> pl.DataFrame:
    """The `searches` of each `row` that holds keystrokes. Of a text's rows, the first ones keep their counts."""
    node, count = ["group", "text"], pl.col("count")
    finished = keystrokes.finished(texts.group_by(node).agg(count.sum()).sort(node), everywhere).drop("count")
    earlier = count.cum_sum().over(node) - count
    rows = texts.join(finished, node, maintain_order="left")
    return rows.select("row", searches=(pl.col("finished") - earlier).clip(0, count))


def _marked(rows: pl.DataFrame, changes: pl.DataFrame, start: int) -> pl.DataFrame:
    first, last = changes["row"].search_sorted(pl.Series([start, start + len(rows)]))
    own, searches = changes[first:last], pl.repeat(None, len(rows), dtype=pl.Int64, eager=True)
    rows = rows.with_columns(searches=searches.scatter(own["row"] - start, own["searches"]) if len(own) else searches)
    if "unit" not in rows:
        return rows
    return rows.with_columns(searches=pl.when(pl.col("unit").is_null()).then(0).otherwise("searches"))
