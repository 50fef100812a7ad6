"""A user's patterns and allowed terms, from `--set` through cleaning and training to generation."""

import json
from collections import Counter

import pytest
from fixtures.models import COPIES_ONLY, made_up_queries, new_workspace, train_here

from phrasemill.client.training import cleaning_for
from phrasemill.core import options
from phrasemill.core.errors import InvalidInput
from phrasemill.flows.recipes.loading import complete, load
from phrasemill.nn import card as cards


def markov(rows, privacy, **request):
    chosen = {"steps": 1} if request else {"model": "markov", "steps": 20, "shape.window": 5}
    return train_here(new_workspace(rows, chosen, privacy=privacy, **request))


def test_each_setting_adds_one_item_and_cleanings_items_reach_every_step():
    settings = [r"privacy.personal.patterns=mrn\d{4,6}", "privacy.personal.patterns=doe, jane"]
    plan = load("queries", {"input": ["log.txt"]}, [*settings, "cleaning.personal.allow=1,000 mile road"]).recipe
    expected = {"patterns": [r"mrn\d{4,6}", "doe, jane"], "allow": ["1,000 mile road"]}
    assert options.to_settings(plan.privacy.personal) == expected
    assert options.to_settings(cleaning_for(plan.privacy, plan.cleaning).personal) == expected
    assert complete("queries", options.to_settings(plan)).recipe == plan


@pytest.mark.parametrize("per_user", [False, True])
def test_cleaning_keeps_to_them_and_its_manifest_withholds_them(client, tmp_path, per_user):
    kept = ["red chair", "call 1-800-555-0100", "4 tb hard drive", "9781861972712", "doe run"]
    dropped = ["jane doe", "JANE  DOE rash", "jane doe 1-800-555-0100", "212-555-0143"]
    (log := tmp_path / "log.txt").write_text("\n".join(kept + dropped))
    personal = {"patterns": ["Jane Doe"], "allow": ["1-800-555-0100"]}
    result = client.clean_queries([log], {"personal": personal, "per_user": per_user, "read.user_column": "none"})
    assert sorted(text for (text,) in client.rows(result.corpus)) == sorted(kept)
    assert result.rejected["personal"] == len(dropped)
    recorded = options.to_dict(result)["corpus"]["options"]["personal"]
    assert recorded == {"patterns": [options.WITHHELD], "allow": [options.WITHHELD]}


def test_a_bad_pattern_is_refused_before_any_job(client, tmp_path):
    (log := tmp_path / "log.txt").write_text("red chair\n")
    with pytest.raises(InvalidInput, match="unclosed group"):
        client.clean_queries([log], {"personal.patterns": "a("})
    with pytest.raises(InvalidInput, match="unclosed group"):
        client.check_training({"model": "markov"}, privacy={"personal.patterns": "a("})
    assert not list(client.jobs("cleaning"))


def test_a_model_carries_them_also_through_further_training(client, tmp_path):
    log = made_up_queries(300)
    knowing = markov(log, {"public": True}).model
    assert any("red" in query for query in client.generate(knowing, 100))
    first = markov(log[:20], {**COPIES_ONLY, "personal.patterns": r"\bred\b"}, initial=knowing.id).model
    second = markov(["red hat", "old hat"], {**COPIES_ONLY, "personal.allow": "hat"}, initial=first.id)
    assert second.privacy.left_out["personal"] == 1
    client.download(second.model, folder := tmp_path / "model")
    assert options.to_settings(cards.read(folder).personal) == {"patterns": [r"\bred\b"], "allow": ["hat"]}
    dropped = Counter()
    assert not [query for query in client.generate(folder, 100, dropped=dropped) if "red" in query.split()]
    assert dropped["personal"]


@pytest.mark.slow
def test_a_run_keeps_to_them_and_its_output_holds_none(phrasemill, tmp_path):
    (log := tmp_path / "log.txt").write_text("\n".join(made_up_queries(900)))
    settings = [r"privacy.personal.patterns=\bred\b|zyx{1,2}wald", "privacy.personal.allow=quorbin"]
    settings += ["training.model=markov", "privacy.canaries=0", "privacy.min_wordings=1"]
    flags = [word for setting in settings for word in ("--set", setting)]
    phrasemill("run", "queries", "--input", log, "--out", out := tmp_path / "out", "--count", 15, *flags)
    assert "red" not in (out / "queries.txt").read_text().split()
    report = json.loads((out / "report.json").read_text())
    assert report["cleaning"][0]["rejected"]["personal"]
    assert report["recipe"]["privacy"]["personal"]["patterns"] == [options.WITHHELD]
    assert not [file for file in out.iterdir() if any(word in file.read_text() for word in ("zyx", "quorbin"))]
