import csv

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phrasemill.cli.input_files import text_lines
from phrasemill.core.errors import InvalidInput
from phrasemill.core.readers import read_texts
from phrasemill.core.readers.formats import check_output
from phrasemill.core.readers.writing import save

FORMATS = ["txt", "tsv", "csv", "jsonl", "parquet", "csv.gz"]
AWKWARD = ["null", "NA", "=1+1", "'=1", "+a", "-a", "@a", '"free shipping', '12" pizza', '"a b"', "a, b", "a;b", "x^2"]
TEXT = st.sampled_from([*AWKWARD, "007 film", "ж 😀", "a\\n", "'tis", "#a", '"=a"'])


@pytest.mark.parametrize("extension", FORMATS)
@settings(max_examples=15)
@given(st.lists(TEXT, min_size=1, max_size=8), st.lists(st.lists(TEXT, min_size=2, max_size=4), min_size=1, max_size=4))
def test_what_is_saved_is_read_back(texts, tmp_path, extension, queries, groups):
    for want, column, rows in (("queries", "text", queries), ("groups", "texts", groups)):
        pl.DataFrame({column: rows}).write_parquet(tmp_path / "rows")
        save(tmp_path / "rows", tmp_path / f"out.{extension}")
        assert texts(f"out.{extension}", None, want) == rows


@pytest.mark.parametrize("extension", ["txt", "tsv", "tsv.gz"])
@pytest.mark.parametrize(
    "rows",
    [
        ["query", "tea"],
        ["text", "tea"],
        ["tea", "query", "search", "map"],
        ["tea", "search, count", "map", "zoo"],
        [["question1", "question2"], ["a b", "c d", "e f"]],
        [["source", "target"], ["a b", "c d"]],
        [["car", "auto"], *[["a red car", "a red auto"]] * 3],
        [["1", "one"], ["2", "two"]],
        [["a dozen", "twelve", "12"]],
    ],
)
def test_rows_that_look_like_a_header_or_another_layout_are_read_back(texts, tmp_path, extension, rows):
    want, column = ("queries", "text") if isinstance(rows[0], str) else ("groups", "texts")
    pl.DataFrame({column: rows}).write_parquet(tmp_path / "rows")
    save(tmp_path / "rows", tmp_path / f"out.{extension}")
    found = texts(f"out.{extension}", None, want)
    assert (found if want == "queries" else [list(filter(None, row)) for row in found]) == rows


@pytest.mark.parametrize(("name", "dialect"), [("out.csv", "excel"), ("out.tsv", "excel-tab")])
@pytest.mark.parametrize("text", ["=1+1", "+a", "-a", "@a", '"=1"'])
def test_no_cell_of_a_table_is_a_formula(tmp_path, name, dialect, text):
    for rows in ({"texts": [["a b", text], [text, "a b"]]}, {"text": [text, text]}):
        pl.DataFrame(rows).write_parquet(tmp_path / "rows")
        save(tmp_path / "rows", tmp_path / name)
        cells = [cell for row in csv.reader((tmp_path / name).read_text().splitlines(), dialect) for cell in row]
        assert cells.count("'" + text) == 2 and not any(cell.startswith(tuple("=+-@")) for cell in cells)


def test_commands_read_a_tsv_without_its_guards(tmp_path):
    pl.DataFrame({"text": AWKWARD}).write_parquet(tmp_path / "rows")
    save(tmp_path / "rows", out := tmp_path / "out.tsv")
    assert list(read_texts(out)) == list(text_lines(str(out))) == AWKWARD


def test_a_group_stays_on_its_line(tmp_path):
    pl.DataFrame({"texts": [["a\nb", "c\td"]]}).write_parquet(tmp_path / "rows")
    save(tmp_path / "rows", tmp_path / "out.tsv")
    assert (tmp_path / "out.tsv").read_text() == "a b\tc d\n"


def test_a_failure_leaves_the_old_file(tmp_path):
    (tmp_path / "rows").write_text("not Parquet")
    (tmp_path / "out.txt").write_text("old")
    with pytest.raises(pl.exceptions.PolarsError):
        save(tmp_path / "rows", tmp_path / "out.txt")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"rows": "not Parquet", "out.txt": "old"}


@pytest.mark.parametrize("name", ["out", "out.xlsx", "out.gz", "out.parquet.gz"])
def test_an_unknown_extension_is_refused(tmp_path, name):
    with pytest.raises(InvalidInput, match=r"\.jsonl"):
        check_output(tmp_path / name)
