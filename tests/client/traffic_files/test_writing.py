"""Each format holds exactly the traffic, as other programs parse it."""

import base64
import csv
import io
import json
import re
from collections import Counter
from datetime import datetime
from urllib.parse import parse_qs, urlsplit

import polars as pl
import pytest

from phrasemill.client import traffic_files
from phrasemill.core import corpus
from phrasemill.core.readers.formats import unguarded
from phrasemill.v1.traffic_files_pb2 import TrafficFiles

EVERY = {"formats": list(traffic_files.FILES), "url": "http://localhost/s?q={query}"}


def written(searches, name, **options):
    traffic_files.write_stream([searches], stream := io.BytesIO(), name, options)
    return stream.getvalue().decode()


def records(text):
    return [json.loads(line) for line in text.split("\n")[:-1]]


def table(text):
    rows = list(csv.DictReader(io.StringIO(text, newline="")))
    assert not any(re.match(r"[=+\-@]", row["query"]) for row in rows)
    return [row | {"query": unguarded(row["query"])} for row in rows]


def test_the_formats_are_those_of_the_option():
    with pytest.raises(Exception, match=f"one of {', '.join(traffic_files.FILES)}, not"):
        traffic_files.check(TrafficFiles(formats=["har"]))
    assert traffic_files.names(None) == ["traffic.txt", "traffic.csv"]


def test_a_folder_has_each_stream_however_the_frames_are_cut(traffic, tmp_path):
    searches = traffic(500)
    frames = iter([searches[:0], *searches.with_columns(pl.col("text").cast(pl.Categorical)).iter_slices(7)])
    traffic_files.write_folder(frames, tmp_path, EVERY)
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(traffic_files.names(EVERY))
    for name, file in traffic_files.FILES.items():
        options = {"url": EVERY["url"]} if name in traffic_files.TEMPLATED else {}
        assert (tmp_path / file).read_bytes().decode() == written(searches, name, **options)


def test_no_traffic_gives_only_headers(tmp_path):
    traffic_files.write_folder([], tmp_path, EVERY)
    assert [(tmp_path / name).read_text() for name in ("traffic.txt", "traffic.csv")] == ["", "time,user,query\n"]


def test_text_has_one_exact_query_a_line(traffic):
    searches = traffic()
    assert written(searches, "text").split("\n") == [*searches["text"], ""]
    assert written(searches[:1].with_columns(text=pl.lit("a\r\nb")), "text") == "a  b\n"


def test_csv_and_json_lines_have_each_search(traffic):
    searches = traffic(50)
    for rows in (table(written(searches, "csv")), records(written(searches, "jsonl"))):
        found = [(datetime.fromisoformat(row["time"].rstrip("Z")), int(row["user"]), row["query"]) for row in rows]
        assert found == searches.rows() and list(rows[0]) == ["time", "user", "query"]


@pytest.mark.parametrize("name", ["csv", "jsonl", "ubi"])
def test_cleaning_reads_it_back(traffic, client, tmp_path, name):
    searches = traffic(200).filter(~pl.col("text").is_in(['"}', "line\u2028separator"]))
    traffic_files.write_folder([searches], tmp_path, {"formats": [name]})
    result = client.clean_queries(
        [tmp_path / traffic_files.FILES[name]], {"searches": True, "public": True, "keystrokes": False}
    )
    with client.opened(result.searches) as folder:
        found = pl.read_parquet(folder / corpus.FILE)
    assert found.select("time", "text").equals(searches.select("time", "text"))
    assert found["user"].is_first_distinct().equals(searches["user"].is_first_distinct())


def test_ubi_has_strings_and_an_id_for_each_query(traffic):
    rows = records(written(traffic(100).with_columns(pl.col("time").dt.truncate("1d")), "ubi"))
    assert len({row["query_id"] for row in rows}) == len(rows) and rows[0]["timestamp"] == "2024-01-31T00:00:00.000Z"
    assert {type(value) for row in rows for value in row.values()} == {str}


def test_vegeta_has_the_fields_of_its_schema(traffic):
    searches, body = traffic(), '{"match": {"title": "{query}"}, "by": "{user}"}'
    options = {"url": "https://localhost/søk?q={query}&sort=price asc", "body": body, "headers": ["x-shop: a, b"]}
    targets = records(written(searches, "vegeta", **options))
    for target, (_, user, text) in zip(targets, searches.rows(), strict=True):
        assert target.keys() == {"method", "url", "body", "header"} and target["method"] == "POST"
        assert re.fullmatch(r"[\w%:/?&=.~-]+", target["url"], re.ASCII)
        assert parse_qs(urlsplit(target["url"]).query) == {"q": [text], "sort": ["price asc"]}
        assert json.loads(base64.b64decode(target["body"])) == {"match": {"title": text}, "by": str(user)}
        assert target["header"] == {"X-Shop": ["a, b"], "Content-Type": ["application/json"]}


def test_weights_are_each_querys_requests(traffic):
    searches = traffic(2000)
    ranked = sorted(Counter(searches["text"]).items(), key=lambda item: (-item[1], item[0].encode()))
    assert written(searches, "autocomplete") == "".join(f"{text}\t{count}\n" for text, count in ranked)
    rally = [(row["query"], float(row["probability"])) for row in table(written(searches, "rally"))]
    assert rally == [(text, pytest.approx(count / len(searches))) for text, count in ranked]


@pytest.mark.parametrize("seed", range(3))
def test_a_query_set_stands_for_the_traffic(traffic, seed):
    searches = traffic(20_000, seed)
    counts, rows = Counter(searches["text"]), table(written(searches, "query-set", query_set_size=60))
    assert len({row["query"] for row in rows}) == len(rows) == 60
    assert all(int(row["requests"]) == counts[row["query"]] for row in rows)
    head, middle, tail = ([row for row in rows if row["band"] == band] for band in ("head", "middle", "tail"))
    assert head[0]["query"] == counts.most_common(1)[0][0] and abs(len(middle) - len(tail)) <= 1
    assert int(head[-1]["requests"]) >= int(middle[0]["requests"]) >= int(tail[0]["requests"])
    shares = [sum(float(row["weight"]) for row in band) for band in (head, middle, tail)]
    assert shares == pytest.approx([1 / 3] * 3, abs=0.06) and sum(shares) == pytest.approx(1)


def test_a_query_set_of_few_queries_has_them_all(traffic):
    rows = table(written(searches := traffic(), "query-set"))
    assert sorted(row["query"] for row in rows) == sorted(searches["text"]) and rows[0]["band"] == "tail"
