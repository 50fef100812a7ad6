"""Promotes a model: if it meets the recipe's thresholds, a name such as `queries@current` is pointed at it."""

import difflib
import math
import operator
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from phrasemill.client import Client
from phrasemill.core.errors import InvalidInput, NotFound
from phrasemill.core.names import check_name
from phrasemill.v1.artifacts_pb2 import Artifact
from phrasemill.v1.recipes_pb2 import Promotion

_BOUNDS = {"at_least": operator.ge, "at_most": operator.le}


def check(client: Client, plan: Promotion, measured: Iterable[str]) -> None:
    """Refuse, before any work, a promotion that could never succeed. The run measures `dev_loss` and `measured`."""
    known = ["dev_loss", *measured]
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


def _was_replaced(client: Client, name: str, model: str) -> bool:
    """Whether the model had the name and lost it. A repeat of its run must not undo a rollback."""
    try:
        now, *before = (each.model for each in client.names(name))
    except NotFound:
        return False
    return model != now and model in before


def _thresholds(plan: Promotion) -> Iterator[tuple[str, str, float]]:
    return ((bound, name, limit) for bound in _BOUNDS for name, limit in sorted(getattr(plan, bound).items()))
