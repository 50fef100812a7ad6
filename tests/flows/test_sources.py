"""The plan of a paraphrase run that starts from sentences. tests/e2e/test_guides.py runs one."""

import pytest

from phrasemill.core.errors import InvalidInput
from phrasemill.core.options import to_settings
from phrasemill.flows.dry_run import dry_run
from phrasemill.flows.recipes.loading import complete, load


def steps(plan, action):
    return [step for step in plan.graph if step.action == action]


def test_the_teacher_writes_the_last_stage_of_a_student_and_the_test_set_is_split_from_it():
    plan = load("paraphrase", {"sources": ["s.csv"]}, ["read.columns=said"])
    (written,), (trained,), (generated,), (exported,) = (
        steps(plan, action) for action in ("synthesize", "train", "generate", "export")
    )
    cleaned, test = steps(plan, "clean")
    assert written.template.options.read.columns == ["said"] and not cleaned.template.options.read.columns
    assert cleaned.needs == [written] and cleaned.template.options.split_by_component
    assert test.inputs["inputs"] == (cleaned["test"],) and generated.inputs["corpus"] == (test["corpus"],)
    assert trained.template.options.model == "bart-student" and exported.needs == [trained]
    assert complete("paraphrase", to_settings(plan.recipe)).recipe == plan.recipe


def test_a_test_set_of_the_users_own_is_kept_out_of_every_stage():
    plan = load("paraphrase", {"sources": ["s.txt"], "test": ["t.tsv"], "pretrain": [{"files": ["p.tsv"]}]})
    test, *stages = steps(plan, "clean")
    assert len(stages) == len(steps(plan, "train")) == 2 and len(steps(plan, "synthesize")) == 1
    assert all(test["corpus"] in each.inputs["exclude_texts"] for each in stages)
    assert not any(each.template.options.split.test for each in stages)


def test_sources_and_pairs_are_not_both_the_last_stage():
    with pytest.raises(InvalidInput, match="--sources or --train"):
        load("paraphrase", {"sources": ["s.txt"], "train": ["t.tsv"]})


def test_a_dry_run_says_what_the_teacher_would_be_asked(client, teacher, tmp_path):
    (file := tmp_path / "s.txt").write_text("how are you\nwhat time is it\n")
    found = dry_run(client, load("paraphrase", {"sources": [str(file)], "teacher": teacher.options()}))
    assert found["teacher"]["estimate"].expected.requests == 12 and not teacher.requests
