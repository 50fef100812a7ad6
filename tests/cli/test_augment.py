"""`augment`: a row for each paraphrase, with the user's other cells as they were."""

import csv
import datetime
import decimal
import functools
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phrasemill.cli.augment import describe
from phrasemill.client import Client
from phrasemill.core import hub
from phrasemill.core.errors import Cancelled, InvalidInput
from phrasemill.core.readers.table_writing import check_writable, write_rewritten
from phrasemill.core.readers.whole_tables import read_table
from phrasemill.generation import corpora

UNCHECKED = {"faithful": False, "precision": "float32"}
REWRITES = {"how are you": ["all well", "=how goes it"], "good day": ["hello"]}
CELLS = st.sampled_from(
    ["", "007", "1.50", " x ", "-5", "+44 20", "@ann", "=A1", "'=A1", 'a "b"', "a,b;c", "a\nb", "a, ", "NA"]
)


@pytest.fixture
def rewritten(tmp_path):
    def run(name, content, out, **options):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode())
        check_writable(table := read_table(tmp_path / name, options), tmp_path / out)
        write_rewritten(table, REWRITES, tmp_path / out)
        return pq.read_table(tmp_path / out) if out.endswith("parquet") else (tmp_path / out).read_bytes().decode()

    return run


@settings(max_examples=40)
@given(cells=st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=3), delimiter=st.sampled_from(",;"))
def test_every_cell_of_a_csv_comes_back_as_it_was(rewritten, cells, delimiter):
    rows = [[first, "good day", last] for first, last in cells]
    csv.writer(file := io.StringIO(), delimiter=delimiter).writerows([["id", "text", "note"], *rows])
    header, *made = csv.reader(io.StringIO(rewritten("in.csv", file.getvalue(), "out.csv")), delimiter=delimiter)
    assert header == ["id", "text", "note", "source"]
    assert made == [[first, "hello", last, "good day"] for first, last in cells]


def test_a_space_is_dropped_only_if_the_file_has_one_before_its_quoted_cells(rewritten):
    assert rewritten("in.csv", 'text,a,b\ngood day,"x, ", y\n', "o.csv").endswith('hello,"x, ", y,good day\n')
    assert rewritten("in.csv", 'text,a,b\ngood day,5",  "x,z"\n', "o.csv").endswith('"5""","x,z",good day\n')


def test_no_written_cell_is_a_formula_and_rows_without_a_paraphrase_are_left_out(rewritten):
    table = "\ufeffExport\n\ntext,intent\nhow  are you,a\n,b\nunknown,c\n"
    expected = "\ufefftext,intent,source\nall well,a,how  are you\n'=how goes it,a,how  are you\n"
    assert rewritten("in.csv", table, "out.csv") == expected
    records = '{"text": "good day", "note": "=A1", "n": -5, "ok": true}\n'
    assert rewritten("in.jsonl", records, "out.tsv") == "text\tnote\tn\tok\tsource\nhello\t'=A1\t-5\ttrue\tgood day\n"


def test_records_keep_their_types_their_nesting_and_their_missing_keys(rewritten):
    records = [{"id": 2**70, "data": {"text": "good day", "tags": [1]}}, {"data": {"text": "good day"}, "x": None}]
    made = rewritten("in.jsonl", "\n".join(map(json.dumps, records)), "out.jsonl", columns=["data.text"])
    expected = [each | {"data": each["data"] | {"text": "hello"}, "source": "good day"} for each in records]
    assert list(map(json.loads, made.splitlines())) == expected


def test_parquet_keeps_its_types(rewritten, tmp_path):
    given = {"label": pa.array([3], pa.int8()), "day": [datetime.date(2020, 1, 2)], "price": [decimal.Decimal("1.50")]}
    pq.write_table(pa.table({**given, "text": ["good day"]}), tmp_path / "in.parquet")
    assert rewritten("in.parquet", None, "out.parquet") == pa.table(
        {**given, "text": ["hello"], "source": ["good day"]}
    )


def test_bytes_can_go_only_to_parquet(rewritten, tmp_path):
    pq.write_table(pa.table({"text": ["good day"], "audio": [{"bytes": b"\xff"}]}), tmp_path / "in.parquet")
    assert rewritten("in.parquet", None, "out.parquet")["audio"].to_pylist() == [{"bytes": b"\xff"}]
    with pytest.raises(InvalidInput, match="holds bytes"):
        rewritten("in.parquet", None, "out.jsonl")


def test_the_users_own_column_called_source_is_kept(rewritten):
    assert rewritten("in.csv", "text,source\ngood day,web\n", "o.csv") == "text,source,source_2\nhello,web,good day\n"


def test_a_list_is_a_table_of_one_column(rewritten):
    assert rewritten("in.txt", "good day\n\nso, what\n", "out.csv") == "text,source\nhello,good day\n"
    assert rewritten("in.txt", None, "out.txt") == "hello\n"


def test_without_a_header_the_column_must_be_named(rewritten):
    with pytest.raises(InvalidInput, match="columns"):
        rewritten("in.tsv", "say hi\tgood day\nask it\thow now\n", "out.tsv")
    assert rewritten("in.tsv", None, "out.tsv", columns=["2"]) == "column1\ttext\tsource\nsay hi\thello\tgood day\n"


@pytest.mark.parametrize(
    ("table", "out", "message"),
    [
        ("text,a\nhi there,1\n", "in.csv", "is the input"),
        ("text,a\nhi there,1\n", "out.txt", "no room for the other columns"),
        ("text,a\nhi there,1\n", "out.xlsx", "no known format"),
        ("text,a,a\nhi there,1,2\n", "out.jsonl", "same name"),
        ("text,a\nhi, there,1\nso what,2\n", "out.csv", "line 2"),
        ("text,a\n,1\n", "out.csv", "no row has a text"),
        pytest.param(f"text,a\nhi there,{'x' * 2**18}\n", "out.csv", "a cell has over", id="long cell"),
    ],
)
def test_what_would_lose_data_is_refused_before_anything_is_bought(client, teacher, tmp_path, table, out, message):
    (file := tmp_path / "in.csv").write_text(table)
    with pytest.raises(InvalidInput, match=message):
        client.augment(file, tmp_path / out, 1, options=teacher.options())
    assert not teacher.requests and file.read_text() == table


def test_the_command_sends_each_text_once_and_no_other_cell(phrasemill, teacher, tmp_path):
    teacher.script = lambda source, tries, body: ["Which day is it?", "What date do we have?"][tries % 2]
    (file := tmp_path / "in.csv").write_text("intent,said\ndate,What is today?\nday,What is today?\n")
    flags = ["--count=2", "--column=said", "--base-url", teacher.url, "--set=min_similarity=0", "--set=faithful=false"]
    result = phrasemill("augment", file, "--out", out := tmp_path / "out.csv", *flags)
    header, *rows = csv.reader(out.read_text().splitlines())
    assert header == ["intent", "said", "source"] and [row[0] for row in rows] == ["date", "date", "day", "day"]
    assert {row[1] for row in rows} == {"Which day is it?", "What date do we have?"}
    assert "of 2 rows, 2 got 2" in result.stdout and teacher.tries == {"What is today?": 3}


def test_a_servers_model_is_looked_for_nowhere_else(client, teacher, tmp_path, monkeypatch):
    monkeypatch.delattr(hub, "snapshot")
    (file := tmp_path / "in.txt").write_text("good day\n")
    for name in ("owner/name", "name@latest"):
        assert client.augment(file, tmp_path / "o.txt", 1, model=name, options=teacher.options(faithful=False)).written


@pytest.mark.parametrize("config", [{"vocab_size": 9}, {"text_config": {"vocab_size": 9}}])
@pytest.mark.parametrize(("by_name", "is_served"), [(False, False), (True, False), (True, True)])
def test_an_llm_goes_to_the_teacher(serve, tmp_path, monkeypatch, config, by_name, is_served):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "llama", **config}))
    (file := tmp_path / "in.txt").write_text("good day\n")
    monkeypatch.setattr(hub, "snapshot", lambda _: tmp_path)
    model, address = "owner/name" if by_name else tmp_path, serve("synthesis") if is_served else None
    with Client(address) as client, pytest.raises(InvalidInput, match="reasoning_effort need a server"):
        client.augment(file, tmp_path / "o.txt", 1, model=model, options={"batch": True})


@pytest.mark.slow
def test_a_paraphraser_on_the_hub_augments_too(client, serve, paraphrase_model, tmp_path, monkeypatch):
    client.download(client.export(paraphrase_model), tmp_path / "exported")
    monkeypatch.setattr(hub, "snapshot", lambda _: tmp_path / "exported")
    (file := tmp_path / "in.jsonl").write_text('{"text": "Where are cheap hotels in oslo?", "id": 7}\n')
    with Client(serve("generation")) as remote:
        result = remote.augment(file, out := tmp_path / "o.jsonl", 1, model="owner/name", options=UNCHECKED)
    made = json.loads(out.read_text())
    assert made["text"].startswith("Does oslo have") and made["id"] == 7 and result.rows_by_count == {1: 1}


@pytest.mark.slow
def test_a_paraphraser_resumes_and_passes_over_what_it_cannot_read(client, paraphrase_model, tmp_path, monkeypatch):
    texts = [f"Where are cheap hotels in {place}?" for place in ("oslo", "rome", "lima")]
    (file := tmp_path / "in.txt").write_text("\n".join([*texts, "cheap " * 300]))
    paraphrase_part, parts = corpora.paraphrase_part, []

    def stopping_once(model, sources, *rest):
        parts.append(sources)
        if len(parts) == 2:
            raise Cancelled("stopped")
        return paraphrase_part(model, sources, *rest)

    monkeypatch.setattr(corpora, "paraphrase_part", stopping_once)
    monkeypatch.setattr(corpora, "_PART_ROWS", 2)
    run = functools.partial(
        client.augment, file, out := tmp_path / "o.txt", 1, model=paraphrase_model, options=UNCHECKED
    )
    with pytest.raises(Cancelled):
        run()
    said = describe(result := run(), 1, out)
    assert "3 got 1, 0 fewer and 1 none\ntexts with none: 1 too_long\nleft out: 'cheap cheap" in said
    assert result.left_out == [("cheap " * 300).strip()]
    assert [line.split()[1] for line in out.read_text().splitlines()] == ["oslo", "rome", "lima"]
    assert [part[0] for part in parts] == [texts[0], texts[2], texts[2]]
