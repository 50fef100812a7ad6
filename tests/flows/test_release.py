import shutil
from contextlib import closing

import pytest

from phrasemill.core.errors import InvalidInput
from phrasemill.flows.recipes.loading import complete
from phrasemill.flows.recipes.paraphrase_grid import write_pairs
from phrasemill.flows.reports import report
from phrasemill.flows.running.release import release
from phrasemill.flows.running.runner import Runner


@pytest.fixture
def publish(tmp_path, client, monkeypatch):
    monkeypatch.setattr(report, "render", lambda figures: "")

    def run(flow, *names):
        with closing(Runner(client)) as runner:
            release(
                runner, {"flow": flow}, tmp_path, lambda draft: [(draft / name).write_text("tea\n") for name in names]
            )
        return {path.name for path in tmp_path.iterdir() if path.is_file()} - {"report.html", "report.json"}

    return run


def test_a_run_replaces_all_of_its_flows_last_files_and_no_others(publish, tmp_path):
    (tmp_path / "mine.txt").touch()
    publish("paraphrase", "paraphrases.tsv")
    publish("queries", "queries.txt", "traffic.txt")
    assert publish("queries", "queries.txt") == {"mine.txt", "paraphrases.tsv", "queries.txt"}


def test_a_file_that_a_run_would_replace_is_no_input(publish, client, tmp_path):
    publish("queries", "queries.txt", "other.txt")
    for name in ("queries.txt", "other.txt"):
        with pytest.raises(InvalidInput, match="write over its input"):
            complete("queries", {"input": [str(tmp_path / name)]}).check(client, tmp_path)


def test_an_address_with_a_key_is_refused_before_prefect_could_store_it(client, tmp_path):
    recipe = {"train": ["a"], "test": ["b"], "teacher.base_url": "http://me:KEY@127.0.0.1/v1"}
    with pytest.raises(InvalidInput, match="no password") as raised:
        complete("paraphrase", recipe).check(client, tmp_path)
    assert "me:KEY" not in str(raised.value)


@pytest.mark.parametrize("name", ["queries.txt", "traffic.txt", "report.html", "report.json"])
def test_a_run_that_would_replace_a_file_of_the_users_is_refused_before_it_starts(name, client, tmp_path):
    (log := tmp_path / "log.txt").write_text("tea\n")
    (tmp_path / name).write_text('{"mine": 1}')
    with pytest.raises(InvalidInput, match=f"{name} would be replaced"):
        complete("queries", {"input": [str(log)], "traffic.requests": 5}).check(client, tmp_path)


def test_a_file_that_the_user_saves_during_a_run_stays(publish, tmp_path):
    publish("queries", "queries.txt")
    (tmp_path / "traffic.txt").write_text("mine")
    with pytest.raises(InvalidInput, match=r"traffic\.txt would be replaced"):
        publish("queries", "queries.txt", "traffic.txt")
    assert (tmp_path / "traffic.txt").read_text() == "mine"


def test_two_flows_take_turns_in_one_folder(publish):
    for _ in range(2):
        publish("queries", "queries.txt")
        assert publish("paraphrase", "paraphrases.tsv") == {"queries.txt", "paraphrases.tsv"}


def test_its_report_is_enough_to_replace_a_run_of_another_home_or_version(publish, tmp_path, home):
    publish("queries", "queries.txt")
    (tmp_path / "queries.txt").write_text("old")
    shutil.rmtree(home)
    assert publish("queries", "queries.txt") and (tmp_path / "queries.txt").read_text() == "tea\n"


def test_no_cell_of_a_runs_paraphrases_is_a_formula(tmp_path):
    write_pairs([["=1+1", "two", "@two"]], tmp_path / "paraphrases.tsv")
    assert (tmp_path / "paraphrases.tsv").read_text() == "'=1+1\ttwo\t'@two\n"
