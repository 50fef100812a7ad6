"""Turns the logs' cells of dates into times, settles whether the day or the month comes first, and marks the period."""

import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import polars as pl

from phrasemill.cleaning import periods
from phrasemill.cleaning.parallel import in_order
from phrasemill.cleaning.spill import Spill
from phrasemill.cleaning.user_columns import Part
from phrasemill.core.readers.dates import DAY_FIRST, MONTH_FIRST
from phrasemill.core.readers.source import SourceFile
from phrasemill.core.readers.times import read_times
from phrasemill.rpc.jobs import JobContext
from phrasemill.v1.cleaning_pb2 import QueryCleaningOptions

_ORDER_FIX = "--set read.date_order=dmy if the day comes first, or =mdy if the month does"
_COLUMN_FIX = "write them as 2024-01-31 13:05:00, or choose the columns with read.time_column and read.date_column"


@dataclass
class FileTimes:
    """What the cells of one file's times have shown."""

    filled: int = 0
    unreadable: int = 0
    first_unreadable_line: int = 0
    has_clock: bool = False
    open_dates: int = 0
    """Dates such as 01/02/2024 and 31/01/2024."""
    only_day_first: int = 0
    only_month_first: int = 0
    differ: int = 0
    """Open dates whose two readings are two different days."""
    is_unsettled: bool = False

    def add(self, rows: pl.DataFrame) -> None:
        day_first, month_first = pl.col("time"), pl.col("month_first")
        rows = rows.filter("is_filled", pl.col("flaw").is_null())
        unread, open_dates = rows.filter(day_first.is_null(), ~pl.col("is_open")), rows.filter("is_open")
        self.filled += len(rows)
        self.unreadable += len(unread)
        self.first_unreadable_line = self.first_unreadable_line or (unread["line"][0] if len(unread) else 0)
        self.has_clock |= rows["has_clock"].any()
        self.open_dates += len(open_dates)
        self.only_day_first += open_dates["month_first"].null_count()
        self.only_month_first += open_dates["time"].null_count()
        self.differ += len(open_dates.filter(day_first != month_first))

    @property
    def orders(self) -> set[str]:
        """The orders that some of its dates demand."""
        return {
            order for order, rows in ((DAY_FIRST, self.only_day_first), (MONTH_FIRST, self.only_month_first)) if rows
        }


class SearchTimes:
    def __init__(self, options: QueryCleaningOptions, job: JobContext) -> None:
        self._options, self._job = options, job
        self.files: dict[SourceFile, FileTimes] = defaultdict(FileTimes)

    def in_files(self, parts: Iterable[Part]) -> Iterator[Part]:
        """The parts, with `time` as a timestamp.

        They wait until all have been seen if the period is limited, or else from the first open date on.
        """
        is_limited = periods.is_limited(self._options)
        with tempfile.TemporaryDirectory(dir=self._job.folder) as folder:
            spill, read = Spill(Path(folder)), 0
            waiting: list[SourceFile] = []
            for source, rows in in_order(_parsed, parts):
                if "time" in rows:
                    self.files[source].add(rows)
                elif is_limited:
                    raise self._without_times(source)
                if not (is_limited or waiting or self.files[source].open_dates):
                    yield source, _settled(rows, None)
                    continue
                self._job.progress(read := read + len(rows), unit="rows", note="reading dates")
                spill.add(rows)
                waiting.append(source)
            orders = {source: self._order(source) for source in dict.fromkeys(waiting)}
            last_day = self._last_day(spill, waiting, orders) if is_limited else None
            for source, rows in zip(waiting, spill.take(), strict=True):
                rows = _settled(rows, orders[source])
                yield source, periods.marked(rows, last_day, self._options.last_days) if is_limited else rows

    def _last_day(self, spill: Spill, waiting: list[SourceFile], orders: dict[SourceFile, str | None]) -> date | None:
        for source in orders:
            if self.files[source].is_unsettled or not self.has_times(source):
                raise self._without_times(source)
        if self._options.last_day:
            return date.fromisoformat(self._options.last_day)
        frames = zip(waiting, spill.frames(columns=["time", "month_first", "is_open"]), strict=True)
        return periods.last_day_of(_settled(rows, orders[source])["time"] for source, rows in frames)

    def _without_times(self, source: SourceFile) -> Exception:
        problem = self.problem(source) or "it has none; name their column with --set read.time_column=NAME"
        return source.error(f"last_days and last_day need its times, but {problem}", "NO_TIMES")

    def _order(self, source: SourceFile) -> str | None:
        """The order that a file's dates demand or, if they demand none, that of the job's other files."""
        file = self.files[source]
        orders = file.orders or {order for other in self.files.values() for order in other.orders}
        if not (file.orders or file.differ):
            orders = {DAY_FIRST}
        file.is_unsettled = bool(file.open_dates) and (source.per_user or len(orders) != 1)
        return None if file.is_unsettled or len(orders) != 1 else orders.pop()

    def problem(self, source: SourceFile) -> str:
        """Why some of a file's times were not read, with the fix; or nothing. It quotes no cell."""
        file = self.files[source]
        if file.is_unsettled and source.per_user:
            return f"with differential privacy the order of day and month is not guessed from the rows; {_ORDER_FIX}"
        if file.is_unsettled:
            cause = "some dates have the day first and some the month" if file.orders else "no day is over the 12th"
            return f"the order of day and month is unclear, since {cause}; {_ORDER_FIX}"
        if file.unreadable:
            where = f"{file.unreadable:,} of its {file.filled:,} times, first on line {file.first_unreadable_line}"
            return f"no date and time can be read in {where}; {_COLUMN_FIX}"
        return ""

    def has_times(self, source: SourceFile) -> bool:
        """Whether most of a file's times were read. If not, the few may be other numbers, such as durations."""
        file = self.files[source]
        read = file.filled - file.unreadable - file.is_unsettled * file.open_dates
        return read > 0 and (source.per_user or 2 * read > file.filled)


def _parsed(part: Part) -> Part:
    source, rows = part
    if not (cells := [rows[name] for name in ("time", "date") if name in rows]):
        return part
    times = read_times(cells[0], cells[1] if len(cells) > 1 else None, source.options.date_order)
    return source, rows.drop("time", "date", strict=False).hstack(times)


def _settled(rows: pl.DataFrame, order: str | None) -> pl.DataFrame:
    """With each open date read in one order, or not at all."""
    if "time" not in rows:
        return rows
    of_open_date = {DAY_FIRST: pl.col("time"), MONTH_FIRST: pl.col("month_first"), None: None}[order]
    rows = rows.with_columns(time=pl.when("is_open").then(of_open_date).otherwise("time"))
    return rows.drop("month_first", "is_open", "has_clock", "is_filled", strict=False)
