"""`last_days` and `last_day` keep whole days of a log."""

import random
from datetime import UTC, date, datetime, timedelta

import pytest

from phrasemill.core.errors import InvalidInput

HEADER = ["user", "time", "query"]


def days_log(days, spelling="%Y-%m-%d %H:%M:%S", first=datetime(2024, 1, 1)):
    """A search in the first and in the last second of each day. The query says which day it was."""
    moments = [(day, first + timedelta(day, second)) for day in range(days) for second in (0, 86_399)]
    return [[f"u{day % 3}", moment.strftime(spelling), f"day {day + 1}"] for day, moment in moments]


@pytest.mark.parametrize("seed", range(4))
def test_the_last_days_stay_whatever_the_order_of_rows_and_files(client, write, rows, cramped, seed):
    draw = random.Random(seed)
    days, last_days = draw.randint(40, 200), draw.randint(1, 39)
    draw.shuffle(log := days_log(days, draw.choice(["%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %H:%M:%S"]))[:-1])
    files = [write([HEADER, *log[:30]]), write([HEADER, *log[30:]])]
    result = client.clean_queries(files, {"last_days": last_days, "searches": True})
    assert set(rows(result.corpus)) == {f"day {day + 1}" for day in range(days - last_days, days)}
    assert result.rejected["outside_period"] == 2 * (days - last_days)
    assert result.searches.counts["rows"] == 2 * last_days - 1


def test_a_stray_time_does_not_move_the_period(client, write, rows):
    odd = [["u1", "2031-05-05 10:00:00", "wrong clock"], ["u1", "", "no clock"]]
    result = client.clean_queries([write([HEADER, *days_log(5) * 200, *odd])], {"last_days": 2})
    assert rows(result.corpus) == ["day 4", "day 5"] and result.rejected["no_time"] == 1


def test_last_day_ends_the_period(client, write, rows):
    file = write([HEADER, *days_log(5)])
    assert rows(client.clean_queries([file], {"last_day": "2024-01-02"}).corpus) == ["day 1", "day 2"]
    options = {"last_day": "2024-01-04", "last_days": 2, "per_user": True}
    assert rows(client.clean_queries([file], options).corpus) == ["day 3", "day 4"]


def test_yesterday_is_a_date_in_the_jobs_key(client, write):
    before = datetime.now(UTC).date()
    file = write([HEADER, *days_log(5)])
    named = date.fromisoformat(client.clean_queries([file], {"last_day": "yesterday"}).corpus.options["last_day"])
    assert before <= named + timedelta(1) <= datetime.now(UTC).date()


def test_keystrokes_outside_the_period_take_no_search_from_it(client, write, rows):
    typed = [["u1", day, "refrigerator"[:size]] for day in ("2024-01-01", "2024-01-09") for size in range(1, 13)]
    typed.insert(0, ["u1", "2024-01-01", "refrig"])
    result = client.clean_queries([write([HEADER, *typed])], {"last_days": 1, "keystrokes": True})
    assert rows(result.corpus) == ["refrigerator"] and result.rejected == {"outside_period": 13, "keystroke": 11}


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        ([["query", "count"], ["tea", "3"]], {}, "need its times, but it has none; .*read.time_column"),
        ([HEADER, ["u1", "soon", "tea"]], {}, "first on line 2; .*read.time_column"),
        ([HEADER, *days_log(5, "%d/%m/%Y")], {}, "no day is over the 12th; --set read.date_order=dmy"),
        ([HEADER, *days_log(5)], {"per_user": True}, "set last_day"),
        ([HEADER, *days_log(5)], {"last_day": "31/01/2024"}, "last_day takes a date"),
        ([HEADER, *days_log(5)], {"last_day": "2023-01-01"}, "Most went as outside_period"),
    ],
)
def test_a_period_that_cannot_be_found_is_refused(client, write, lines, options, message):
    with pytest.raises(InvalidInput, match=message):
        client.clean_queries([write(lines)], {"last_days": 2, **options})
