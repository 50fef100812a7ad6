import csv
import io

import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from phrasemill.core.errors import InvalidInput
from phrasemill.core.readers import source


@pytest.mark.parametrize("header", ["", "id\tquery\n"])
def test_quotes_in_a_tsv_are_text(texts, header):
    queries = ['"free shipping', "tea", '12" pizza', '"exact phrase"', 'screen 15"', "map"]
    assert texts("log.tsv", header + "".join(f"{i}\t{query}\n" for i, query in enumerate(queries))) == queries


def test_a_tsv_that_a_spreadsheet_quoted_is_recognised_however_late(texts):
    assert texts("log.tsv", "id\tquery\n" + "1\ttea\n" * 1000 + '2\t"12"" pizza"\n')[-1] == '12" pizza'


def test_quotes_around_a_line_break_in_a_tsv_are_ambiguous(texts):
    content = 'id\tquery\r\n1\ttea\r\n2\t"green\ntea"\r\n3\tmap\r\n'
    with pytest.raises(InvalidInput, match=r"line 3: .*read\.quoted=true"):
        texts("log.tsv", content)
    assert texts("log.tsv", content, quoted=True) == ["tea", "green\ntea", "map"]
    assert texts("log.tsv", content + '4\t"12"" pizza"\r\n') == ["tea", "green\ntea", "map", '12" pizza']


@pytest.mark.parametrize("after", ["map,2\n", '12" pizza,2\n'])
def test_an_unclosed_quote_in_a_csv_swallows_no_rows(texts, after):
    content = f'query,count\ntea,1\n"free shipping,1\n{after}'
    with pytest.raises(InvalidInput, match=r"line 3: .*read\.quoted=false"):
        texts("log.csv", content)
    assert len(texts("log.csv", content, quoted=False)) == 3


def test_a_row_that_is_too_wide_is_marked(read):
    rows = read("log.csv", "query,count\nparis, texas,3\ntea\nmap,1,\n")
    assert rows["flaw"].to_list() == ["malformed", None, None]


@given(
    st.lists(st.tuples(*[st.text('ab ,;"\né', max_size=6).map(str.lstrip)] * 2), min_size=1, max_size=12),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from([5, 40, 4000]),
)
def test_what_the_csv_module_writes_is_read_back_with_its_lines(read, monkeypatch, rows, quoting, size):
    monkeypatch.setattr(source, "BLOCK_BYTES", size)
    file = io.StringIO()
    csv.writer(file, quoting=quoting).writerows([("source", "target"), *rows])
    found = read("pairs.csv", file.getvalue(), "groups", multiline=True)
    assert [tuple(text or "" for text in group) for group in found["texts"]] == rows
    assert found["line"][-1] == 1 + len(rows) + sum(text.count("\n") for row in rows[:-1] for text in row)


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)


def test_a_workbook_gives_the_sheet_that_has_queries(read, tmp_path):
    rows = [[], ["Report"], ["Top queries", "Clicks"], ["007", 3], [1984, 2], ["null", 1], ["NA", 1]]
    workbook(tmp_path / "log.xlsx", Chart=[["Date", "Clicks"], ["May", 6]], Queries=rows, Empty=[])
    found = read("log.xlsx", None).select("line", "text", "count").rows()
    assert found == [(4, "007", "3"), (5, "1984", "2"), (6, "null", "1"), (7, "NA", "1")]


def test_two_sheets_of_queries_need_the_option(texts, tmp_path):
    workbook(tmp_path / "log.xlsx", May=[["query"], ["tea"]], June=[["query"], ["map"]])
    with pytest.raises(InvalidInput, match=r"read\.sheet"):
        texts("log.xlsx", None)
    assert texts("log.xlsx", None, sheet="June") == ["map"]


def test_a_broken_or_boundless_workbook_is_refused(read, tmp_path):
    with pytest.raises(InvalidInput, match="not a workbook"):
        read("log.xlsx", "query\ntea\n")
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "query")
        sheet.write("CZ500000", "stray")
    with pytest.raises(InvalidInput, match="save it as CSV"):
        read("far.xlsx", None)


@pytest.mark.parametrize("header", ["query", "user,query", "user,time,query"])
def test_two_stray_quotes_do_not_swallow_the_rows_between_them(read, header):
    queries = ["tea", '"free shipping', *(f"map {i}" for i in range(200)), 'screen 15"', '"oak, red"']
    content = header + "\n" + "".join("7," * header.count(",") + query + "\n" for query in queries)
    with pytest.raises(InvalidInput, match=r"line 3: quotes enclose 202 lines.*read\.multiline=false"):
        read("log.csv", content)
    rows = read("log.csv", None, multiline=False)
    assert (rows.filter(flaw="malformed")["line"].to_list(), rows["text"][-1]) == ([3, 204], "oak, red")
    assert len(read("log.csv", None, multiline=True)) == 3
