from datetime import UTC, datetime

import pytest

from phrasemill.core.errors import NotFound
from phrasemill.flows.recipes.loading import load
from phrasemill.flows.schedules import folders


def write(path, text="tea\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return str(path)


def test_a_pattern_matches_logs_and_not_empty_files_or_outputs(tmp_path):
    logs = [write(tmp_path / name) for name in ("a.txt", "old/b.txt")]
    literal = write(tmp_path / "c[1].log")
    write(tmp_path / "rotated.txt", "")
    write(earlier := folders.folder_for(tmp_path, datetime.now(UTC), "UTC") / "queries.txt")
    folders.mark_latest(earlier.parent)
    plan = load("queries", {"input": [f"{tmp_path}/**/*.txt", literal, logs[0]]})
    assert list(plan.expanded(tmp_path).recipe.input) == [*logs, literal]
    with pytest.raises(NotFound, match=r"\*.gz"):
        load("queries", {"input": [f"{tmp_path}/*.gz"]}).expanded(tmp_path)


def test_the_repeated_hour_of_autumn_gets_two_folders(tmp_path):
    names = [
        folders.folder_for(tmp_path, datetime(2027, 10, 31, hour, 30, tzinfo=UTC), "Europe/Oslo") for hour in (0, 1)
    ]
    assert [each.name for each in names] == ["2027-10-31T023000+0200", "2027-10-31T023000+0100"]


def test_an_unchanged_model_takes_no_more_disk(tmp_path):
    for name, weights in [("1", "same"), ("2", "same"), ("3", "else")]:
        write(tmp_path / name / "model/weights", weights)
        folders.mark_latest(tmp_path / name)
    assert [(tmp_path / name / "model/weights").stat().st_nlink for name in "123"] == [2, 2, 1]
    assert (tmp_path / "latest/model/weights").read_text() == "else"


def test_brackets_in_the_working_folder_are_no_pattern(tmp_path, monkeypatch):
    log = write(tmp_path / "search [2026]/logs/a.txt")
    monkeypatch.chdir(tmp_path / "search [2026]")
    for name in ("logs/*.txt", "logs/a.txt"):
        assert list(load("queries", {"input": [name]}).expanded(tmp_path).recipe.input) == [log]
