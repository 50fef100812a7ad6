import gzip
import json

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from phrasemill.core.errors import InvalidInput


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("log.jsonl", '{"Query": "tea", "x": {"y": 1}}\n\n{"Query": 1984}\n{"x": 2}\n'),
        ("log.jsonl", '{"query": "tea", "count": NaN}\n{"query": 1984}\n{"query": NaN}'),
        ("log.jsonl", '"tea"\n"1984"\n'),
        ("log.json", '{"query": "tea"}\n{"query": "1984"}\n'),
        ("log.json", '\ufeff[\n{"query": "tea"},\n{"query": "1984"}]'),
        ("log.json", '{"total": 2, "rows": [{"query": "tea"}, {"query": "1984"}]}'),
        ("log.json", '["tea", "1984"]'),
    ],
)
def test_json_in_its_usual_shapes(texts, name, content):
    assert texts(name, content) == ["tea", "1984"]


@pytest.mark.parametrize(
    "line", ['["a", "b", "c"]', '{"texts": ["a", "b", "c"]}', '{"text": "a", "paraphrases": ["b", "c"]}']
)
def test_groups_in_json(texts, line):
    assert texts("groups.jsonl", line, "groups") == [["a", "b", "c"]]


@pytest.mark.parametrize("bad", ['{"query": "secret"', '{"query": {"secret": 1}}'])
def test_a_bad_line_is_named_and_not_quoted(texts, bad):
    with pytest.raises(InvalidInput, match="line 401") as error:
        texts("log.jsonl", '{"query": "tea"}\n' * 400 + bad)
    assert "secret" not in str(error.value)


def test_coco_captions_are_grouped_by_image_in_their_order(texts):
    annotations = [{"image_id": image, "caption": caption} for image, caption in zip([9, 2, 9, 2], "abcd", strict=True)]
    assert texts("captions.json", json.dumps({"annotations": annotations}), "groups") == [["a", "c"], ["b", "d"]]
    with pytest.raises(InvalidInput, match="not captions"):
        texts("instances.json", '{"annotations": [{"image_id": 1}]}', "groups")


def test_parquet_of_any_types(read, tmp_path):
    frame = pl.DataFrame({"user_id": [7], "query": pl.Series(["tea"], dtype=pl.Categorical), "count": [2.0]})
    frame.write_parquet(tmp_path / "log[1].parquet")
    packed = gzip.compress((tmp_path / "log[1].parquet").read_bytes())
    for rows in (read("log[1].parquet", None), read("log.parquet.gz", packed)):
        assert rows.select("text", "user", "count").rows() == [("tea", "7", "2.0")]
    with pytest.raises(InvalidInput, match="not a whole Parquet file"):
        read("bad.parquet", "query\ntea\n")


def test_parquet_with_two_columns_of_one_name_is_refused(read, tmp_path):
    pq.write_table(pa.table([["tea"], ["a"], ["b"]], names=["query", "x", "x"]), tmp_path / "log.parquet")
    with pytest.raises(InvalidInput, match="two columns have the same name"):
        read("log.parquet", None)


def test_a_column_of_lists_is_no_column_of_queries(read):
    with pytest.raises(InvalidInput, match="single texts"):
        read("log.jsonl", '{"query": ["a"]}')


def test_a_dumped_counter_is_queries_with_their_counts(read):
    assert read("a.json", '{"search": 3, "tea": 9}').select("text", "count").rows() == [("search", "3"), ("tea", "9")]


@pytest.mark.parametrize("name", ["log.jsonl", "log.json"])
@pytest.mark.parametrize(
    ("late", "column"),
    [
        ({"user_id": 7}, "user_id"),
        ({"account": {"plan": "x", "id": 7}}, "account.id"),
        ({"user": {"id": 7}}, "user.id"),
    ],
)
def test_a_field_is_found_however_late_it_first_appears(read, name, late, column):
    records = [{"id": 1, "user": None, "query": 'a "user_id": b'}] * 700 + [{"query": "tea", "count": 2} | late]
    if "user" not in late:
        records = [{key: value for key, value in each.items() if key != "user"} for each in records]
    rows = read(name, json.dumps(records) if name == "log.json" else "\n".join(map(json.dumps, records)))
    assert rows.select("text", "user", "count").rows()[-2:] == [('a "user_id": b', None, None), ("tea", "7", "2")]
    assert read.reading.user == column
