"""Collects the `searches` corpus: each row that passes the row rules, with when and by whom it was made."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import polars as pl

from phrasemill.cleaning.publishing import GROUP_ROWS, write_rows
from phrasemill.cleaning.reasons import KEPT
from phrasemill.cleaning.search_times import SearchTimes
from phrasemill.cleaning.spill import Spill
from phrasemill.core import corpus
from phrasemill.core.readers.counts import whole_numbers
from phrasemill.core.readers.source import SourceFile
from phrasemill.core.readers.times import TIME
from phrasemill.core.store import Store
from phrasemill.rpc.jobs import JobContext
from phrasemill.v1.artifacts_pb2 import Artifact
from phrasemill.v1.cleaning_pb2 import QueryCleaningOptions

_INTEGER = pl.Int64()
_COLUMNS: dict[str, pl.DataType] = {
    **{"text": pl.String(), "user": _INTEGER, "time": TIME},
    **dict.fromkeys(("count", "users", "results", "unit"), _INTEGER),
}


def kept_searches(source: SourceFile, rows: pl.DataFrame, judged: pl.DataFrame) -> pl.DataFrame:
    """The searches among a frame's rows, of which `judged` holds the verdicts."""
    found = judged.select(name for name in _COLUMNS if name in judged)
    if source.is_corpus:  # Its `user` is only one of each query's users.
        found = found.drop("user", strict=False)
    if "time" in rows:
        found = found.with_columns(rows["time"])
    if "results" in rows:
        found = found.with_columns(whole_numbers(rows["results"]))
    return found.filter(judged["verdict"] == KEPT)


class Searches:
    """The rows wait in a spill, since the corpus's columns are known only when every file has been read."""

    def __init__(self, folder: Path, times: SearchTimes) -> None:
        self._spill, self._times = Spill(folder), times
        self._sources: list[SourceFile] = []
        self._columns: set[str] = set()
        self._rows = 0

    def add(self, source: SourceFile, searches: pl.DataFrame) -> None:
        self._spill.add(searches)
        self._sources.append(source)
        self._columns.update(searches.columns)
        self._rows += len(searches)

    def publish(
        self,
        inputs: Iterable[str],
        options: QueryCleaningOptions,
        metadata: dict[str, str],
        store: Store,
        job: JobContext,
    ) -> Artifact:
        """If any file has dates alone, so has the corpus. Their searches would otherwise all seem to be at midnight.

        With `per_user`, each time stays as it is, since no user's rows may decide what becomes of another's.
        """
        timed = [source for source in dict.fromkeys(self._sources) if options.per_user or self._times.has_times(source)]
        has_clock = options.per_user or all(self._times.files[source].has_clock for source in timed)
        if timed and "time" in self._columns:
            metadata = metadata | {corpus.TIME_GRAIN: corpus.SECOND if has_clock else corpus.DAY}
        names = [name for name in _COLUMNS if name in self._columns and (name != "time" or timed)]

        def frames() -> Iterator[pl.DataFrame]:
            for source, rows in zip(self._sources, self._spill.take(), strict=True):
                if source not in timed:
                    rows = rows.drop("time", strict=False)
                elif not has_clock:  # A date alone may be a midnight in another zone, so it is rounded.
                    time = pl.col("time").dt
                    rows = rows.with_columns(
                        (time.truncate if self._times.files[source].has_clock else time.round)("1d")
                    )
                rows = rows.select(
                    name if name in rows else pl.repeat(None, len(rows), dtype=_COLUMNS[name]).alias(name)
                    for name in names
                )
                yield rows.with_columns(pl.col("count").fill_null(1)) if "count" in rows else rows

        with store.draft() as draft:
            write_rows(draft / corpus.FILE, frames(), self._rows, GROUP_ROWS, metadata, job, is_bulky=True)
            return store.publish(draft, corpus.SEARCHES, inputs=inputs, options=options, counts={"rows": self._rows})
