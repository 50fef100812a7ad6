import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phrasemill.core.errors import InvalidInput
from phrasemill.evaluation.review import sheets
from phrasemill.evaluation.review.sampling import Item
from phrasemill.v1.review_pb2 import Ratings


def read(sheet, **fields):
    return [mark[1:] for mark in sheets.read(Ratings(name="ann.csv", sheet=sheet, **fields))]


@given(st.text('=+-@;," a1', max_size=8).map(str.strip), st.sampled_from(",;"))
def test_no_cell_is_a_formula_whatever_a_spreadsheet_splits_on(text, delimiter):
    sheet = sheets.write([Item("r1-1", text, text)], "Good?")
    cells = [cell for row in csv.reader(io.StringIO(sheet), delimiter=delimiter) for cell in row]
    assert not any(cell.strip().startswith(("=", "+", "-", "@")) for cell in cells)
    assert list(csv.reader(io.StringIO(sheet)))[1][2].replace("'", "") == text


def test_a_written_sheet_is_read_back_once_filled_in():
    items = [Item("r1-1", None, '12" pizza, "hot"'), Item("r1-2", None, "007"), Item("r1-3", None, "x")]
    sheet = sheets.write(items, "Good; or, bad?").replace(",,,", ",good,Ann,person", 1).replace(",,,", ",bad,,", 1)
    assert "'007" in sheet
    assert read(sheet) == [("r1-1", "Ann", "person", True), ("r1-2", "Ann", "person", False)]


@pytest.mark.parametrize(
    "sheet",
    [
        "item,rating\nr1-1,good\nr1-2,bad",
        "\ufeffItem;Text;Rating\r\nR1-1;a, b;Good \r\n;;\r\nr1-2;c;BAD\r\n",
        "My ratings\n\nrating\titem\n1\tr1-1\n0\tr1-2\n",
        'sep=,\r"item","text","rating",,\rr1-1,"two\rlines",yes,,\rr1-2,12" pizza,n\r',
        "item, rating\nr1-1, TRUE\nitem, rating\nr1-2, FALSE\n",
    ],
)
def test_sheets_as_people_save_them_give_the_same_marks(sheet):
    assert read(sheet, rater_kind="person") == [
        ("r1-1", "ann.csv", "person", True),
        ("r1-2", "ann.csv", "person", False),
    ]


@pytest.mark.parametrize(("said", "given_kind"), [("Model", "person"), ("person", "model"), ("", "model")])
def test_a_model_cannot_be_relabelled_as_a_person(said, given_kind):
    marks = read(f"item,rating,rater_kind\nr1-1,good,\nr1-2,good,{said}\n", rater_kind=given_kind)
    assert [mark[2] for mark in marks] == ["model", "model"]


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ("item,rating\nr1-1,good\n", "does not say who rated"),
        ("item,rating,rater_kind\nr1-1,good,robot\n", "line 2: rater_kind must be"),
        ("item,rating,rater_kind\nr1-1,good,person\nr1-2,4,\n", "line 3: the rating must be good, bad or empty"),
        ("item,rating,rater,rater_kind\nr1-1,g,A,person\nr1-1,g,B,person\nr1-2,g,,\n", "line 4: .* several raters"),
        ("item,text,rating\nr1-1,a, b,good\n", "line 2: more cells than columns"),
        ('item,rating,text\nr1-1,good,"open\nr1-2,bad,x\n', "unclosed quote"),
        ("item,rating,rating\nr1-1,good,bad\n", "two rating columns"),
        ("item,rating\nr1-1,\n", "has no ratings"),
        ("r1-1,good\n", "no header"),
    ],
)
def test_an_unclear_sheet_is_refused_with_its_cause(sheet, message):
    with pytest.raises(InvalidInput, match=message):
        read(sheet)
