"""The `searches` corpus holds each search that passes the row rules, with its user and time."""

import random
from datetime import datetime, timedelta

import polars as pl
import pytest

from phrasemill.core import corpus
from phrasemill.core.errors import InvalidInput

START = datetime(2024, 1, 10, 8)
WORDS = ["tea", "milk", "red shoes", "garden hose", "usb cable", "lamp", "Winter Coat"]


@pytest.fixture
def searches(client):
    """Cleans files, and gives the result, its searches and their grain."""

    def run(*files, **options):
        result = client.clean_queries(files, {"searches": True, **options})
        assert result.searches.kind == corpus.SEARCHES
        with client.opened(result.searches) as folder:
            found = pl.read_parquet(folder / corpus.FILE)
            assert len(found) == result.searches.counts["rows"]
            return result, found, corpus.time_grain(folder / corpus.FILE)

    return run


def made_up_log(size, seed=0):
    draw = random.Random(seed)
    return [(f"u{draw.randrange(40)}", START + timedelta(minutes=11 * i), draw.choice(WORDS)) for i in range(size)]


def table(log, spelling="%Y-%m-%d %H:%M:%S"):
    return [["user", "time", "query"], *([user, time.strftime(spelling), text] for user, time, text in log)]


def test_plain_cleaning_makes_none(client, write):
    assert not client.clean_queries([write(table(made_up_log(5)))]).HasField("searches")


@pytest.mark.parametrize("options", [{}, {"split.sample": 2, "min_users": 3}, {"split.test": 0.3, "per_user": True}])
def test_every_row_that_passes_stays_in_order(searches, write, cramped, options):
    log = made_up_log(900)
    noise = [("u1", START, "jo@example.com"), ("u2", START, "www.example.com"), ("u3", START, "-")]
    result, found, grain = searches(write(table(log[:400] + noise + log[400:])), **options)
    assert found.select("time", "text").rows() == [(time, text) for _, time, text in log]
    users = [user for user, _, _ in log]
    assert len(set(zip(users, found["user"], strict=True))) == len(set(users)) == found["user"].n_unique()
    assert grain == corpus.SECOND and not result.readings[0].notes
    assert found.columns == ["text", "user", "time", *(["unit"] if "per_user" in options else [])]


def test_the_queries_are_as_without_it(client, searches, write):
    file = write(table(made_up_log(300)))
    assert searches(file)[0].corpus.id == client.clean_queries([file]).corpus.id


def test_keystrokes_are_left_out(searches, write):
    log = [("u1", START + timedelta(seconds=size), "refrigerator"[:size]) for size in range(1, 13)]
    assert searches(write(table(log)))[1].select("text", "time").rows() == [("refrigerator", log[-1][1])]


def test_files_with_other_columns_are_joined(searches, write):
    totals = write([["query", "count", "total users", "num_results"], ["tea", "1,200", "7", "0"]])
    _, found, grain = searches(write(table([("-", START, "milk")])), totals, write(["lamp"], "txt"))
    assert found.columns == ["text", "user", "time", "count", "users", "results"] and grain == corpus.SECOND
    assert found.rows() == [
        ("milk", None, START, 1, None, None),
        ("tea", None, None, 1200, 7, 0),
        ("lamp", None, None, 1, None, None),
    ]


def test_a_list_of_results_is_no_count(searches, write):
    _, found, grain = searches(
        write(['{"query": "tea", "results": []}', '{"query": "a", "results": [{"id": 1}]}'], "jsonl")
    )
    assert (found.columns, grain) == (["text"], "")


def test_request_logs_have_times_and_solrs_has_results(searches, write):
    apache = '10.0.0.1 - - [10/Jan/2024:09:00:00 +0100] "GET /find?q=green+tea HTTP/1.1" 200 512'
    solr = "2024-01-10 08:00:00.000 INFO [c:shop] webapp=/solr path=/select params={q=milk} rid=a-1 hits=0 status=0"
    _, found, _ = searches(write([apache], "log"), write([solr], "log"))
    assert found.rows() == [("green tea", START, None), ("milk", START, 0)]


def test_a_workbooks_date_and_time_cells(searches, tmp_path):
    whole = pl.DataFrame({"query": ["tea"], "time": [moment := datetime(2024, 1, 31, 13, 5, 7)], "results": [2e3]})
    apart = whole.with_columns(date=pl.col("time").dt.date(), time=pl.col("time").dt.time())
    for name, frame in (("whole", whole), ("apart", apart)):
        frame.write_excel(file := tmp_path / f"{name}.xlsx")
        assert searches(file)[1].rows() == [("tea", moment, 2000)]


def test_a_stored_corpus_is_a_log_of_totals(client, searches, write):
    stored = client.clean_queries([write(table([("u1", START, "tea"), ("u2", START, "tea")]))]).corpus
    assert searches(stored)[1].to_dicts() == [{"text": "tea", "count": 2, "users": 2}]


@pytest.mark.parametrize("spelling", ["%m/%d/%Y %I:%M %p", "%d/%m/%y %H:%M"])
def test_a_late_date_settles_the_order_for_every_file(searches, write, cramped, spelling):
    log = made_up_log(600)
    result, found, _ = searches(write(table(log[:100], spelling)), write(table(log[100:], spelling)))
    assert found["time"].to_list() == [time for _, time, _ in log]
    assert not any(reading.notes for reading in result.readings)


@pytest.mark.parametrize(("size", "options"), [(100, {}), (600, {"per_user": True})])
def test_an_unclear_order_is_not_guessed(searches, write, size, options):
    file = write(table(log := made_up_log(size), "%m/%d/%Y %H:%M"))
    result, found, grain = searches(file, **options)
    assert found["time"].is_null().all() if options else "time" not in found and not grain
    assert "read.date_order=dmy" in result.readings[0].time_fault
    assert result.readings[0].notes == [result.readings[0].time_fault]
    assert searches(file, **options, **{"read.date_order": "mdy"})[1]["time"].to_list() == [row[1] for row in log]


def test_dates_in_both_orders_are_not_read(searches, write):
    result, found, _ = searches(write([["date", "query"], ["31/01/2024", "tea"], ["01/31/2024", "milk"]]))
    assert "time" not in found and "some dates have the day first" in result.readings[0].notes[0]


def test_an_unreadable_time_is_noted_and_its_search_stays(searches, write):
    result, found, _ = searches(write([*table(made_up_log(3)), ["u1", "soon", "tea"], ["u1", "", "tea"]]))
    assert found["time"].is_null().to_list() == [False] * 3 + [True] * 2
    (note,) = result.readings[0].notes
    assert not result.readings[0].time_fault
    assert "1 of its 4 times, first on line 5" in note and "read.time_column" in note and "soon" not in note


def test_durations_are_no_times(searches, write):
    result, found, _ = searches(write([["query", "time"], ["tea", "12"], ["milk", "45000"], ["lamp", "230"]]))
    assert "time" not in found and result.readings[0].notes


@pytest.mark.parametrize("spelling", ["%Y%m%d", "%Y-%m-%d 00:00:00", "%Y-%m-%dT00:00:00+09:00"])
def test_dates_alone_make_every_time_a_date(searches, write, spelling):
    late = [("u1", datetime(2024, 1, 12, 23), "tea")]
    _, found, grain = searches(write(table(made_up_log(1), spelling)), write(table(late)))
    assert (found["time"].to_list(), grain) == ([datetime(2024, 1, 10), datetime(2024, 1, 12)], corpus.DAY)


@pytest.mark.parametrize(
    ("header", "cells", "options"),
    [
        (["Date", "Time"], ["1/31/2024", "1:00:00 PM"], {}),
        (["Datum", "Uhrzeit"], ["31.01.2024", "13:00"], {}),
        (["Date", "Hour"], ["20240131", "13"], {}),
        (["event_date", "event_timestamp"], ["20240131", "1706706000000000"], {}),
        (["date", "time"], ["2024-01-31 13:00:00", "0.25"], {}),
        (["d", "t"], ["45322", "0.541666667"], {"read.date_column": "d", "read.time_column": "t"}),
    ],
)
def test_date_and_time_in_two_columns(searches, write, header, cells, options):
    _, found, _ = searches(write([[*header, "query"], [*cells, "tea"]]), **options)
    assert found["time"].to_list() == [datetime(2024, 1, 31, 13)]


def test_typed_columns(searches, tmp_path):
    moment = datetime(2024, 1, 31, 13, 5, 7)
    frame = pl.DataFrame({"query": ["tea"], "time": [moment]})
    time = pl.col("time")
    columns = [
        [time.cast(pl.Datetime("ns"))],
        [time.dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Kolkata")],
        [time.dt.epoch("us").cast(pl.Float64)],
        [time.dt.time(), time.dt.date().alias("date")],
    ]
    for number, each in enumerate(columns):
        frame.with_columns(each).write_parquet(file := tmp_path / f"{number}.parquet")
        assert searches(file)[1]["time"].to_list() == [moment]


def test_with_per_user_one_row_does_not_change_the_times_of_others(searches, tmp_path):
    (timed := tmp_path / "timed.csv").write_text("user_id,time,query\n" + "a,2024-01-10 08:30:00,tea\n" * 2)
    (dated := tmp_path / "dated.csv").write_text("user_id,time,query\n" + "b,2024-01-11,milk\n" * 2)
    assert searches(timed, dated, per_user=True)[1]["time"][0] == datetime(2024, 1, 10, 8, 30)


def test_with_per_user_a_file_without_ids_cannot_join_one_that_has_them(searches, tmp_path):
    (known := tmp_path / "known.csv").write_text("user_id,query\na,tea\na,milk\n")
    (unknown := tmp_path / "unknown.csv").write_text("query\n" + "my secret\n" * 60)
    with pytest.raises(InvalidInput, match="only some of the files have user ids"):
        searches(known, unknown, per_user=True, read={"user_column": "none", "only": ["unknown.csv"]})
