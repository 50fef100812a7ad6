"""Parses a column of times as exports spell them: written out, as an epoch's seconds, or as Excel's numbers.

Each cell is read by itself, so no row changes how another is read. A time with an offset is put in UTC. Any other is
taken as it stands.
"""

import time
from datetime import date

import polars as pl

from phrasemill.core.readers import dates

TIME = pl.Datetime("ms")
DAY_MS = 86_400_000
_EPOCH = date(1970, 1, 1)
_FIRST_MS = (date(dates.FIRST_YEAR, 1, 1) - _EPOCH).days * DAY_MS
_END_MS = (date(dates.LAST_YEAR + 1, 1, 1) - _EPOCH).days * DAY_MS
_EXCEL_DAYS = (_EPOCH - date(1899, 12, 30)).days
_NO_TIME = r"(?i)^(?:-*|\\n|n/?a|na[nt]|nil|null|none|\(not set\))$"
_NUMBER = r"^[0-9]+(?:[.,][0-9]+)?$|^[0-9]\.[0-9]{9,}[eE]\+?[0-9]+$"
"""A spreadsheet's `1.7067E+12` is none, since it has lost the time of day."""
_CLOCK = (
    r"^(?P<before>|.*?[\sT:,_@])(?P<hour>[0-9][0-9]?):(?P<minute>[0-9][0-9])"
    r"(?::(?P<second>[0-9][0-9])(?:[.,:](?P<fraction>[0-9]+))?)?"
    r"(?:\s*(?P<half>[AaPp])\.?\s?[Mm]\b\.?)?"
    r"(?:\s*(?:UTC|GMT)?(?P<sign>[+-])(?P<hours>[0-9][0-9]?)(?::?(?P<minutes>[0-9][0-9]))?\b)?(?P<after>[^(\[]*)"
)
_COMPACT_CLOCK = r"^([0-9]{8})[T _-]?([0-9][0-9])([0-9][0-9])([0-9][0-9])"
_ISO = ("%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.fZ")
_PARTS = {"day": pl.Int64, "other_day": pl.Int64, "is_open": pl.Boolean, "clock": pl.Int64, "offset": pl.Int64}
"""What a cell says. `other_day` is an open date with the month first, and the numbers are milliseconds."""


def read_times(cells: pl.Series, date_cells: pl.Series | None = None, order: str = "auto") -> pl.DataFrame:
    """For each cell, its `time` or null, whether it `is_filled`, and whether it `has_clock` other than midnight.

    Where the order of day and month `is_open`, `time` has the day first, and `month_first` is the other reading.
    A cell with only a time of day takes its date from `date_cells`.
    """
    cells = cells.str.strip_chars()
    parts, is_filled = _parts(cells, order), ~cells.str.contains(_NO_TIME)
    if date_cells is not None:
        date_cells = date_cells.str.strip_chars()
        parts = _with_dates(parts, _parts(date_cells, order), cells, is_filled.fill_null(False))
        is_filled |= ~date_cells.str.contains(_NO_TIME)
    since_midnight = pl.col("clock").fill_null(0) - pl.col("offset").fill_null(0)
    return parts.select(
        time=(pl.col("day") + since_midnight).cast(TIME),
        month_first=(pl.col("other_day") + since_midnight).cast(TIME),
        is_open=pl.col("is_open").fill_null(False),
        has_clock=(pl.col("clock") != 0).fill_null(False),
        is_filled=is_filled.fill_null(False),
    )


def _parts(cells: pl.Series, order: str) -> pl.DataFrame:
    """The `_PARTS` of each cell. A frame of plain ISO times skips the general parser, which takes ten times as long."""
    for layout in _ISO:
        for some in (cells.head(1), cells):
            moments = some.str.to_datetime(layout, time_unit="ms", strict=False, cache=False).cast(pl.Int64)
            if not moments.is_between(_FIRST_MS, _END_MS, "left").fill_null(False).all():
                break
        else:
            return _of_moments(moments)
    is_number = cells.str.contains(_NUMBER).fill_null(False)
    parts = [
        read(cells.gather(rows), order).with_columns(row=rows)
        for read, rows in ((_of_numbers, is_number.arg_true()), (_of_texts, (~is_number).arg_true()))
    ]
    return pl.concat(parts).sort("row").drop("row")


def _of_moments(moments: pl.Series) -> pl.DataFrame:
    clock = moments % DAY_MS
    known = pl.DataFrame({"day": moments - clock, "clock": clock})
    return pl.concat([pl.DataFrame(schema=_PARTS), known], how="diagonal")


def _of_numbers(cells: pl.Series, order: str) -> pl.DataFrame:
    """Each unit puts the plausible years in a range of numbers of its own, so a number's size tells its unit."""
    text = pl.col("text").str.replace(",", ".", literal=True)
    frame = cells.to_frame("text").select(number=text.cast(pl.Float64, strict=False))
    number = pl.col("number")
    readings = [
        ((number - _EXCEL_DAYS) * (DAY_MS / 1000)).round() * 1000,
        *(number * scale for scale in (1e3, 1, 1e-3, 1e-6)),
    ]
    epoch = pl.coalesce(pl.when(each.is_between(_FIRST_MS, _END_MS, "left")).then(each) for each in readings)
    frame = frame.with_columns(moment=epoch.round().cast(pl.Int64))
    # Google Analytics' 2024013113 is also an epoch's seconds, but years from now.
    may_be_digits = pl.col("moment").is_null() | (pl.col("moment") > time.time() * 1000 + 366 * DAY_MS)
    digits = pl.when(may_be_digits, number < 1e14).then(number.cast(pl.Int64, strict=False).cast(pl.String))
    padded = pl.when(digits.str.len_bytes().is_in([8, 10, 12, 14])).then(digits.str.pad_end(14, "0"))
    compact = padded.str.to_datetime("%Y%m%d%H%M%S", time_unit="ms", strict=False).cast(pl.Int64)
    moments = pl.coalesce(pl.when(compact.is_between(_FIRST_MS, _END_MS, "left")).then(compact), "moment")
    return _of_moments(frame.select(moments).to_series())


def _of_texts(cells: pl.Series, order: str) -> pl.DataFrame:
    """The time of day is taken out of each cell. What is left is its date, and a log has few distinct ones."""

    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64).fill_null(0)

    cells = cells.str.replace(_COMPACT_CLOCK, "${1} ${2}:${3}:${4}")
    frame = cells.str.extract_groups(_CLOCK).struct.unnest().with_columns(cell=cells)
    half = pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(number("hour")).otherwise(number("hour") % 12 + 12 * (half == "p"))
    milliseconds = pl.col("fraction").str.head(3).str.pad_end(3, "0").cast(pl.Int64).fill_null(0)
    clock = ((hour * 60 + number("minute")) * 60 + number("second")) * 1000 + milliseconds
    offset = (number("hours") * 60 + number("minutes")) * pl.when(pl.col("sign") == "-").then(-60_000).otherwise(60_000)
    is_sound = (clock <= DAY_MS) & (number("minute") < 60) & (number("second") <= 60) & (offset.abs() < DAY_MS)
    frame = frame.select(
        date=pl.when(is_sound).then(pl.coalesce(pl.col("before") + " " + pl.col("after"), "cell")),
        clock=pl.when(is_sound, pl.col("hour").is_not_null()).then(clock),
        offset=offset,
    )
    texts = frame["date"].drop_nulls().unique()
    schema = {name: _PARTS[name] for name in ("day", "other_day", "is_open")}
    days = pl.DataFrame([_days(each, order) for each in texts], schema, orient="row").with_columns(date=texts)
    return frame.join(days, "date", "left", maintain_order="left").select(*_PARTS)


def _days(text: str, order: str) -> tuple[int | None, int | None, bool]:
    """The `day`, `other_day` and `is_open` of a date."""

    def midnight(order: str) -> int | None:
        return (day - _EPOCH).days * DAY_MS if (day := dates.read_date(text, order)) else None

    if order != "auto":
        return midnight(order), None, False
    day, other_day = midnight(dates.DAY_FIRST), midnight(dates.MONTH_FIRST) if dates.is_open(text) else None
    return day, other_day, dates.is_open(text) and bool(day or other_day)


def _with_dates(times: pl.DataFrame, days: pl.DataFrame, cells: pl.Series, is_filled: pl.Series) -> pl.DataFrame:
    """The parts of two columns. One that holds a whole time wins. A small number is an hour or Excel's fraction."""
    number = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    is_hour = cells.str.contains(r"^(?:[01]?[0-9]|2[0-3])$")
    of_number = pl.when(is_hour).then(number * 3600).when(number.is_between(0, 1)).then((number * 86_400).round())
    clock = pl.select(pl.coalesce(times["clock"], (of_number * 1000).cast(pl.Int64))).to_series()
    is_whole_time = times["day"].is_not_null() | times["is_open"].fill_null(False)
    takes_clock = (days["clock"].fill_null(0) == 0) & is_filled
    is_unread = takes_clock & clock.is_null()
    joined = days.with_columns(
        pl.when(~is_unread).then(pl.col("day", "other_day", "is_open")),
        clock=pl.when(takes_clock).then(clock).otherwise("clock"),
        offset=pl.when(takes_clock).then(times["offset"]).otherwise("offset"),
    )
    return pl.DataFrame(times[name].zip_with(is_whole_time, joined[name]) for name in _PARTS)
