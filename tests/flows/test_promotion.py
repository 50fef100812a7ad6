import math

import pytest

from phrasemill.core.errors import InvalidInput
from phrasemill.core.options import build
from phrasemill.core.store import Store
from phrasemill.evaluation.assessment.verdicts import GROUPS
from phrasemill.flows.recipes.loading import load
from phrasemill.flows.reports import verdict
from phrasemill.flows.running import promotion
from phrasemill.v1.recipes_pb2 import Promotion

MODELS = {"demo-queries": "lstm", "demo-paraphrase": "transformer-tiny"}
PLAN = build(Promotion, {"name": "a@b", "at_least": {"bleu": 30}, "at_most": {"self_bleu": 55}})


def model(text):
    with Store().draft() as draft:
        (draft / "model.json").write_text(text)
        return Store().publish(draft, "model")


@pytest.mark.parametrize(
    "measures",
    [
        {"bleu": 29.9, "self_bleu": 50},
        {"bleu": 31, "self_bleu": 55.1},
        {"bleu": 31},
        {"bleu": math.nan, "self_bleu": 1},
    ],
)
def test_a_model_that_misses_a_threshold_leaves_the_name(client, measures):
    good = promotion.promote(client, PLAN, model("good"), {"bleu": 30, "self_bleu": 55})
    bad = promotion.promote(client, PLAN, model("bad"), measures)
    assert (good["passed"], bad["passed"], client.resolve("a@b")) == (True, False, good["model"])
    assert verdict.with_promotion([], {"promotion": good})[-1].text.endswith("is a@b, version 1.")
    headline, _ = verdict.with_promotion([], {"promotion": bad})
    assert headline == ("Rejected: the model missed 1 of 2 thresholds, so a@b stays where it was.", "bad")


@pytest.mark.parametrize(
    ("flow", "setting", "problem"),
    [
        ("demo-queries", "at_most.copyrate=0.1", "did you mean copy_rate"),
        ("demo-queries", "at_least.bleu=1", "measures no 'bleu'"),
        ("demo-paraphrase", "at_least.meteor=1", "measures no 'meteor'"),
        ("demo-paraphrase", "at_least.bleu=nan", "promotion.at_least takes"),
        ("demo-queries", "name=current", "queries@current"),
    ],
)
def test_a_promotion_that_cannot_succeed_is_refused_at_the_start(client, flow, setting, problem, tmp_path):
    with pytest.raises(InvalidInput, match=problem):
        load(flow, {"training.model": MODELS[flow]}, [f"promotion.{setting}"]).check(client, tmp_path)


def test_a_repeat_does_not_undo_a_rollback(client):
    old, new, measures = model("old"), model("new"), {"bleu": 30, "self_bleu": 55}
    assert [promotion.promote(client, PLAN, each, measures)["version"] for each in (old, new, new)] == [1, 2, 2]
    client.set_name("a@b", old)
    again = promotion.promote(client, PLAN, new, measures)
    assert again["passed"] and client.resolve("a@b") == old.id
    assert "has been replaced" in verdict.with_promotion([], {"promotion": again})[-1].text


def test_every_figure_of_an_assessment_can_have_a_threshold(client, tmp_path):
    limits = {rule.name: 1 for group in GROUPS for rule in group}
    plan = load("demo-queries", {"training.model": "lstm", "promotion": {"at_most": limits}})
    plan.check(client, tmp_path)
    assert dict(plan.recipe.promotion.at_most) == limits
