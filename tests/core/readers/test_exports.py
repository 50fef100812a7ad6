"""The exports and logs that `known.toml` describes, as the cleaning service reads them."""

import json

import polars as pl
import pytest

from phrasemill.core import corpus

TITLES = "# --------------------\n# Searches, by term\n# --------------------\n# \n# Start date: 20250501\n"


@pytest.fixture
def clean(client, tmp_path):
    """The cleaned rows of a file, and the job's result."""

    def run(name, content, **options):
        (tmp_path / name).write_text(content, "utf-8")
        result = client.clean_queries([tmp_path / name], options)
        with client.opened(result.corpus) as folder:
            return pl.read_parquet(folder / corpus.FILE).select(pl.col("^(text|count|users)$")).rows(), result

    return run


@pytest.mark.parametrize(
    ("header", "placeholder"),
    [
        ("Search term,Event count,Total users", "(not set)"),
        ("Suchbegriff,Ereignisanzahl,Nutzer insgesamt", "(Sonstiges)"),
        ("Terme de recherche,Nombre d'événements,Nombre total d'utilisateurs", "(other)"),
        ("Término de búsqueda,Número de eventos,Total de usuarios", "(sin establecer)"),
    ],
)
def test_google_analytics_gives_its_first_table_with_counts_and_users(clean, header, placeholder):
    table = f"{header}\n{placeholder},900,80\ngreen tea,70,21\nmap,6,5\nrare,1,1\n\n# Next\nDay,Event count\n0001,7\n"
    rows, result = clean("export.csv", TITLES + table, min_count=5)
    assert rows == [("green tea", 70, 21), ("map", 6, 5)]
    assert (dict(result.rejected), result.readings[0].skipped_lines) == ({"placeholder": 1, "rare": 1}, 3)


@pytest.mark.parametrize(
    "header",
    [
        "Top queries,Clicks,Impressions",
        "Häufigste Suchanfragen,Klicks,Impressionen",
        "Requêtes les plus fréquentes,Clics,Impressions",
        "Consultas principales,Clics,Impresiones",
        "Query più frequenti,Clic,Impressioni",
        "Meest uitgevoerde zoekopdrachten,Aantal klikken,Vertoningen",
        TITLES + "Organic Google Search query,Organic Google Search clicks,Organic Google Search impressions",
    ],
)
def test_search_console_counts_impressions(clean, header):
    assert clean("a.csv", f"{header}\ngreen tea,2,2.5E+03\nmap,1,40\n")[0] == [("green tea", 2500), ("map", 40)]


@pytest.mark.parametrize("titles", ["", TITLES])
def test_a_column_chosen_by_number_keeps_no_title_and_no_unknown_header(clean, titles):
    table = titles + "Haku,Kerrat\n" + "".join(f"tea {i},{i + 2}\n" for i in range(3))
    options = {"read.columns": "1"} | ({} if titles else {"read.header": 1})
    rows, result = clean("a.csv", table, **options)
    assert rows == [(f"tea {i}", 1) for i in range(3)]
    assert "numbers in Kerrat; name counts with read.count_column" in result.readings[0].notes[0]
    assert clean("a.csv", table, **options, **{"read.count_column": "Kerrat"})[0][0] == ("tea 0", 2)


def test_google_analytics_survives_a_spreadsheet(clean):
    table = "Segment,All\nSearch term,Event count\n (not\xa0set) ,900\ntea,７０\n,\n\nmap,6\n\nDay,Users\n0001,7\n"
    assert clean("export.csv", TITLES + table)[0] == [("tea", 70), ("map", 6)]


def test_a_count_that_cannot_be_read_is_noted(clean):
    rows, result = clean("a.csv", "query,count\ntea,1.5K\nmap,#N/A\noak,3\n")
    assert rows == [("tea", 1500), ("map", 1), ("oak", 3)]
    assert result.readings[0].notes == ["a count that is no whole number is taken as 1; the first rows have 1"]


def test_ubi_counts_searches_and_not_their_events(clean):
    search = {"query_id": "1", "client_id": "a", "user_query": "green tea"}
    records = [{"index": {"_index": "ubi_queries"}}, search, *[search | {"action_name": "click", "user_id": ""}] * 3]
    rows, result = clean("ubi.ndjson", "\n".join(map(json.dumps, records)))
    assert (rows, result.read, result.readings[0].user) == ([("green tea", 1, 1)], 1, "client_id")


def test_the_public_ubi_sample_has_473_searches(client, data):
    assert client.clean_queries([data / "logs/ubi_sample.ndjson.gz"]).read == 473


@pytest.mark.parametrize(
    ("name", "record"),
    [
        ("a.jsonl", {"ts": 1, "user": "a", "query": {"text": "tea"}}),
        ("a.jsonl", {"event": "Searched", "userId": "a", "properties": {"query": "tea"}}),
        ("a.jsonl", {"query": "tea", "user": "a", "params": {"query": "map"}}),
        ("a.json", {"took": 2, "hits": {"hits": [{"_id": "x", "_source": {"query": "tea", "user": {"id": "a"}}}]}}),
    ],
)
def test_nested_fields_are_found(clean, name, record):
    assert clean(name, json.dumps(record))[0] == [("tea", 1, 1)]


def test_an_item_of_a_list_is_chosen_by_its_place(clean):
    reply = json.dumps({"rows": [{"keys": ["/shop", "tea"], "clicks": 1, "impressions": 9}]})
    assert clean("api.json", reply, **{"read.columns": "keys.1"})[0] == [("tea", 9)]
