"""What raters are shown of each kind of file."""

import csv
import json

import pytest
from click.testing import CliRunner

from phrasemill.cli.review import review
from phrasemill.core.errors import InvalidInput

RUN = "Where is the inn?\tWhere's the hotel?\tWhich way to the inn?\n'-5 is cold\t'-5 is chilly\nHello there\t\n"
SOURCES = ["Where is the inn?", "-5 is cold", "Hello there"]
BEST = ["Where's the hotel?", "-5 is chilly", ""]


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Writes files, and runs `phrasemill review` in this process."""
    monkeypatch.chdir(tmp_path)

    def run(line, files):
        for name, text in files.items():
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return CliRunner().invoke(review, line.split(), catch_exceptions=False)

    return run


def shown(tmp_path):
    """The source and the text of each item, as on the page."""
    page = (tmp_path / "r/review.html").read_text()
    items = json.loads(page.partition('id="review">')[2].partition("</script>")[0])["items"]
    return sorted((item["source"], item["text"]) for item in items)


@pytest.mark.parametrize("source", ["sources.txt", "test.tsv", "paraphrases.tsv"])
def test_of_a_runs_table_raters_see_the_best_paraphrase(command, tmp_path, source):
    files = {
        "paraphrases.tsv": RUN,
        "plain.txt": "\n".join(BEST) + "\n",
        "sources.txt": "\n".join(SOURCES),
        "test.tsv": "".join(f"{source}\ta reference\n" for source in SOURCES),
    }
    command(f"create paraphrases.tsv plain.txt --source {source} --out r", files)
    assert shown(tmp_path) == sorted(zip(SOURCES, BEST, strict=True))


def test_a_table_is_matched_to_the_sources_that_cleaning_kept(command, tmp_path):
    files = {"paraphrases.tsv": RUN, "raw.txt": "hello there\nwww.example.com\nWhere is the inn ?\n-5 is cold\n"}
    result = command("create paraphrases.tsv --source raw.txt --out r", files)
    assert shown(tmp_path) == [("-5 is cold", BEST[1]), ("Where is the inn ?", BEST[0]), ("hello there", "")]
    assert "left out: 1." in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("paraphrases.tsv", "add --source paraphrases.tsv"),
        ("paraphrases.tsv --source other.txt", "does not match --source.*use --source paraphrases.tsv"),
        ("several.txt --source other.txt", "line 2: several columns.*cut -f 1"),
        ("short.txt --source other.txt", "1 lines for 3 sources"),
    ],
)
def test_columns_are_never_glued_together_or_mistaken(command, arguments, message):
    files = {"paraphrases.tsv": RUN, "other.txt": "a\nb\nc\n", "several.txt": "x\ny\tz\nw\n", "short.txt": "x\n"}
    with pytest.raises(InvalidInput, match=message):
        command(f"create {arguments} --out r", files)


def test_two_raters_stay_two_in_sheets_that_are_not_utf_8(command, tmp_path):
    command("create q.txt --out r", {"q.txt": "red shoes\n"})
    item = list(csv.reader((tmp_path / "r/review.csv").read_text("utf-8-sig").splitlines()))[1][0]
    marks = {"a.csv": "good;Иван", "b.csv": "bad;Олег"}
    sheets = {name: f"item;rating;rater\n{item};{mark}\n".encode("cp1251") for name, mark in marks.items()}
    (panel,) = json.loads(command("tally r a.csv b.csv --by model --json", sheets).stdout)["panels"]
    assert (len(panel["raters"]), panel["systems"][0]["good"]) == (2, 0.5)
