import csv
import json

import pytest

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def outputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder, text in {"a": "café one\n\ncafé two\n", "b": "junk one\njunk two\ncafé three\n"}.items():
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "queries.txt").write_text(text, encoding="utf-8")


def test_a_sheet_filled_in_a_european_excel_is_tallied(phrasemill, tmp_path):
    phrasemill("review", "create", "a/queries.txt", "b/queries.txt", "--out", "review")
    header, *rows = csv.reader((tmp_path / "review/review.csv").read_text(encoding="utf-8-sig").splitlines())
    with (tmp_path / "ann.csv").open("w", encoding="cp1252", newline="") as file:
        csv.writer(file, delimiter=";").writerows([header, *([*row[:2], "café" in row[1], "", ""] for row in rows)])

    assert "does not say who rated" in phrasemill("review", "tally", "review", "ann.csv", check=False).stderr
    assert phrasemill("review", "tally", "review", "ann.csv", "--by", "model").stdout.splitlines() == [
        "Model-labelled, by ann.csv",
        "  a/queries.txt  100.0% good, 95% interval 34.2% to 100.0%, 2 of 2 rated",
        "  b/queries.txt   33.3% good, 95% interval 6.1% to 79.2%, 3 of 3 rated",
        "  a/queries.txt against b/queries.txt: +66.7 points, p = 0.58, not significant",
    ]
    result = json.loads(phrasemill("review", "tally", "review/key.json", "ann.csv", "--by", "person", "--json").stdout)
    assert result["panels"][0]["label"] == "human-labelled"


def test_with_sources_a_blank_line_is_an_output(phrasemill, tmp_path):
    phrasemill("review", "create", "mine=a/queries.txt", "--source", "b/queries.txt", "--out", "review")
    (system,) = json.loads((tmp_path / "review/key.json").read_text())["systems"]
    assert (system["name"], len(system["items"])) == ("mine", 3)


def test_an_earlier_review_is_never_overwritten(phrasemill, tmp_path):
    (tmp_path / "review.csv").write_text("ratings")
    result = phrasemill("review", "create", "a/queries.txt", "--out", ".", check=False)
    assert "review.csv exists" in result.stderr
    assert (tmp_path / "review.csv").read_text() == "ratings"
