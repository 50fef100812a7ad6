import pytest

from phrasemill.core.errors import InvalidInput
from phrasemill.flows import checks, release, report
from phrasemill.v1.recipes_pb2 import ParaphraseRecipe, QueryRecipe


@pytest.fixture
def publish(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "render", lambda figures: "")

    def run(flow, *names):
        with release.publishing({"flow": flow}, tmp_path) as draft:
            for name in names:
                (draft / name).write_text("tea\n")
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
            checks.prepared(client, QueryRecipe, {"input": [str(tmp_path / name)]}, tmp_path)


def test_an_address_with_a_key_is_refused_before_prefect_could_store_it(client, tmp_path):
    recipe = {"train": ["a"], "test": ["b"], "teacher.base_url": "http://me:KEY@127.0.0.1/v1"}
    with pytest.raises(InvalidInput, match="no password") as raised:
        checks.prepared(client, ParaphraseRecipe, recipe, tmp_path)
    assert "me:KEY" not in str(raised.value)
