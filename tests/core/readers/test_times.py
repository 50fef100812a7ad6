"""Times are read as exports spell them, and each cell by itself."""

import random
from datetime import UTC, datetime, timedelta, timezone

import polars as pl
import pytest

from phrasemill.core.readers.times import read_times

MOMENT = datetime(2024, 1, 31, 13, 5, 7)
SPELLINGS = {
    MOMENT: [
        *("2024-01-31 13:05:07", "2024-01-31T13:05:07Z", " 2024-01-31 13:05:07 UTC", "2024/1/31 13:05:07"),
        *("2024-01-31T14:05:07+01:00", "2024-01-31 08:05:07-05", "2024-01-31T18:35:07+0530[Asia/Kolkata]"),
        *("31/Jan/2024:06:05:07 -0700", "Wed, 31 Jan 2024 13:05:07 GMT", "Wed Jan 31 13:05:07 UTC 2024"),
        *("Wed Jan 31 14:05:07 +0100 2024", "Wed Jan 31 2024 14:05:07 GMT+0100 (Central European Standard Time)"),
        *("Jan 31, 2024 @ 13:05:07.000", "January 31st, 2024 1:05:07\u202fp.m.", "31-JAN-24 01:05:07 PM"),
        *("31.01.2024, 13:05:07", "31/01/2024 13:05:07", "2024年1月31日 13:05:07", "mardi 31 janv. 2024 13:05:07"),
        *("1706706307", "1706706307.0", "1706706307000", "1706706307000000", "1706706307000000000", "1.706706307e15"),
        *("45322.5452199074", "45322,54521991", "20240131130507", "20240131T130507Z"),
    ],
    MOMENT.replace(microsecond=120_000): ["2024-01-31 13:05:07,12", "2024-01-31T13:05:07.120999Z", "1706706307.12"],
    datetime(2024, 1, 31, 0, 5): ["2024-01-31 12:05 AM", "202401310005"],
    datetime(2024, 1, 31, 13): ["2024013113"],
    datetime(2024, 2, 1): ["2024-02-01", "20240201", "45323", "1.2.24", "1 févr. 2024", "2024-01-31T24:00:00"],
    None: [
        *(
            "soon",
            "13:05",
            "12",
            "1.7067E+12",
            "2024-02-30",
            "2024-01-31 25:00",
            "2024-01",
            "9" * 400,
            "1/1/" + "9" * 30,
        ),
        *("1970-01-01 00:00:00", "0000-00-00 00:00:00", "9999-12-31", "0", "Jan 31 13:05:07"),
    ],
}
CASES = [(cell, moment) for moment, cells in SPELLINGS.items() for cell in cells]


def read(*cells, order="auto"):
    return read_times(pl.Series(cells, dtype=pl.String), order=order)


def test_each_spelling_alone_and_among_the_others():
    assert [(cell, read(cell)["time"][0]) for cell, _ in CASES] == CASES
    assert read(*(cell for cell, _ in CASES))["time"].to_list() == [moment for _, moment in CASES]


def test_a_blank_is_told_from_an_unreadable_cell():
    assert read(None, " ", "-", "NULL", "NaT", "soon")["is_filled"].to_list() == [False] * 5 + [True]


def test_an_open_date_has_two_readings_unless_the_order_is_given():
    assert read("01/02/03").row(0)[:3] == (datetime(2003, 2, 1), datetime(2003, 1, 2), True)
    assert read("1/31/2024").row(0)[:3] == (None, datetime(2024, 1, 31), True)
    assert read("01/02/03", order="ymd").row(0)[:3] == (datetime(2001, 2, 3), None, False)
    assert read("01.02.2003", order="mdy")["time"][0] == datetime(2003, 1, 2)


@pytest.mark.parametrize(
    "spelling", ["%Y-%m-%dT%H:%M:%S%z", "%d/%b/%Y:%H:%M:%S %z", "%B %d, %Y %I:%M:%S %p %z", "epoch"]
)
def test_any_moment_in_any_zone_is_read_back(spelling):
    draw = random.Random(0)
    moments = [datetime(1995, 1, 1, tzinfo=UTC) + timedelta(seconds=draw.randrange(10**9)) for _ in range(500)]
    local = [each.astimezone(timezone(timedelta(minutes=15 * draw.randint(-48, 56)))) for each in moments]
    cells = [f"{each.timestamp():.0f}" if spelling == "epoch" else each.strftime(spelling) for each in local]
    assert read(*cells)["time"].to_list() == [each.replace(tzinfo=None) for each in moments]
