"""Promotion: a model that meets a recipe's thresholds takes a name."""

import difflib
import math
import operator
from collections.abc import Collection, Iterator, Mapping
from typing import Any, cast

from phrasemill.client import Client
from phrasemill.core.errors import InvalidInput, NotFound
from phrasemill.core.names import check_name
from phrasemill.v1 import options_pb2
from phrasemill.v1.artifacts_pb2 import Artifact
from phrasemill.v1.assessment_pb2 import AssessResponse, Figure
from phrasemill.v1.recipes_pb2 import ParaphraseRecipe, Promotion, QueryRecipe
from phrasemill.v1.scoring_pb2 import Score
from phrasemill.v1.training_result_pb2 import TrainingResult

_BOUNDS = {"at_least": operator.ge, "at_most": operator.le}


def query_measures(trained: TrainingResult, assessed: AssessResponse) -> dict[str, float]:
    figures = {figure.name: figure.generated for figure in assessed.figures}
    return {**_loss(trained), "flagged": sum(figure.flagged for figure in assessed.figures), **figures}


def paraphrase_measures(trained: TrainingResult, scores: Mapping[str, Score]) -> dict[str, float]:
    return _loss(trained) | {name: score.score for name, score in scores.items()}


def check(client: Client, recipe: QueryRecipe | ParaphraseRecipe) -> None:
    """Refuse, before any work, a promotion that could never succeed."""
    plan, known = recipe.promotion, _measurable(recipe)
    if isinstance(recipe, QueryRecipe) and recipe.privacy.HasField("epsilon") and any(_thresholds(plan)):
        message = "with epsilon, a release may not depend on figures of the log; remove promotion's thresholds"
        raise InvalidInput(message, "INVALID_OPTION")
    for bound, name, _ in _thresholds(plan):
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            hint = f"did you mean {close[0]}?" if close else f"the figures are {', '.join(known)}"
            raise InvalidInput(f"promotion.{bound}: this recipe measures no {name!r}; {hint}", "INVALID_OPTION")
    if plan.HasField("name"):
        check_name(plan.name)
        client.names()  # It needs a token that opens the store.


def promote(client: Client, plan: Promotion, model: Artifact, measures: Mapping[str, float]) -> dict[str, Any]:
    """Give the model the name if it meets every threshold. A figure that could not be measured meets none."""
    checks = []
    for bound, name, limit in _thresholds(plan):
        value = measures[name] if math.isfinite(measures.get(name, math.nan)) else None
        met = value is not None and _BOUNDS[bound](value, limit)
        checks.append({"figure": name, "bound": bound, "limit": limit, "value": value, "met": met})
    outcome: dict[str, Any] = {"passed": all(each["met"] for each in checks), "checks": checks, "model": model.id}
    if plan.name:
        outcome["name"] = plan.name
        if outcome["passed"] and _was_replaced(client, plan.name, model.id):
            outcome["replaced"] = True
        elif outcome["passed"]:
            record = client.set_name(plan.name, model)
            outcome |= {"version": record.version, "previous": record.previous}
    return outcome


def describe(check: Mapping[str, Any]) -> str:
    value = "could not be measured" if check["value"] is None else f"is {check['value']:.6g}"
    return f"{check['figure']} {value}, and must be {check['bound'].replace('_', ' ')} {check['limit']:.6g}"


def _was_replaced(client: Client, name: str, model: str) -> bool:
    """Whether the model had the name and lost it. A repeat of its run must not undo a rollback."""
    try:
        now, *before = (each.model for each in client.names(name))
    except NotFound:
        return False
    return model != now and model in before


def _thresholds(plan: Promotion) -> Iterator[tuple[str, str, float]]:
    return ((bound, name, limit) for bound in _BOUNDS for name, limit in sorted(getattr(plan, bound).items()))


def _measurable(recipe: QueryRecipe | ParaphraseRecipe) -> Collection[str]:
    if isinstance(recipe, QueryRecipe):
        rule = Figure.DESCRIPTOR.fields_by_name["name"].GetOptions().Extensions[cast(Any, options_pb2.option)]
        return ["dev_loss", "flagged", *rule.choices]
    meaning = [] if recipe.scoring.HasField("meaning") and not recipe.scoring.meaning else ["meaning"]
    return ["dev_loss", *map(str.lower, recipe.scoring.metrics), "self_bleu", "ibleu", "copy_rate", *meaning]


def _loss(trained: TrainingResult) -> dict[str, float]:
    return {"dev_loss": trained.dev_loss.per_character} if trained.HasField("dev_loss") else {}
