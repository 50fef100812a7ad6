import json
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


def finished_run(out, day, rejected=False, files=("queries.txt", "model/weights")):
    folder = folders.folder_for(out, datetime(2027, 1, day, tzinfo=UTC), "UTC")
    report = {"flow": "queries", "phrasemill": "1"} | ({} if rejected else {"files": files})
    write(folder / ("rejected/report.json" if rejected else "report.json"), json.dumps(report))
    for name in [] if rejected else files:
        write(folder / name)
    return folder


def test_only_the_last_good_runs_stay(tmp_path):
    runs = [finished_run(tmp_path, day, rejected=day in (2, 5)) for day in range(1, 7)]
    folders.mark_latest(runs[-1])
    assert folders.remove_old(runs[-1], keep=9) == []
    assert folders.remove_old(runs[-1], keep=2) == runs[:3]
    assert sorted(tmp_path.iterdir()) == [*runs[3:], tmp_path / "latest"]
    assert folders.remove_old(runs[3], keep=1) == [runs[4]] and runs[3].exists()  # One that was resumed late.


def test_the_users_own_files_outlast_their_run(tmp_path):
    old = finished_run(tmp_path / "out", 1, files=["queries.txt", "../../outside.txt", "../notes.txt"])
    own = [write(old / "mine.txt"), str(tmp_path / "out/notes.txt"), str(tmp_path / "outside.txt")]
    latest = finished_run(tmp_path / "out", 2, files=[])
    folders.remove_old(latest, keep=1)
    assert {str(file) for file in tmp_path.rglob("*.*")} == {*own, str(latest / "report.json")}
