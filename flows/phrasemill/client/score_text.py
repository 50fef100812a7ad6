"""A score in sacreBLEU's printed forms, for the command and for the drop-in module."""

import json
from typing import Any

from phrasemill.v1.scoring_pb2 import Score

_SHORT_NAMES = {
    "nrefs": "#",
    "seed": "rs",
    "case": "c",
    "eff": "e",
    "smooth": "s",
    "space": "s",
    "norm": "nr",
    "punct": "pn",
    "asian": "as",
    "version": "v",
}


def signature_items(signature: str) -> dict[str, str]:
    return {name: value for name, _, value in (item.partition(":") for item in signature.split("|") if item)}


def shortened(signature: str) -> str:
    items = signature_items(signature)
    names = _SHORT_NAMES | ({"tok": "t"} if items.get("tok") == "tercom" else {})  # Only TER shortens that one.
    return "|".join(f"{names.get(name, name)}:{value}" for name, value in items.items())


def half_width(score: Score) -> float:
    """Half the width of the score's interval, which is how sacreBLEU states it."""
    return (score.interval.high - score.interval.low) / 2


def figure(score: Score, width: int) -> str:
    """The number to `width` decimal places, with any interval."""
    return f"{score.score:.{width}f}" + (f" ({_interval(score, width)})" if score.HasField("interval") else "")


def line(score: Score, width: int, signature: str) -> str:
    heading = f"{score.name}|{signature}" if signature else score.name
    return f"{heading} = {figure(score, width)} {score.details}".rstrip()


def as_json(score: Score, width: int, signature: str) -> str:
    fields: dict[str, Any] = {"name": score.name, "score": round(score.score, width), "signature": signature}
    if score.HasField("interval"):
        fields["confidence_mean"] = round(score.interval.mean, width)
        fields["confidence_var"] = round(half_width(score), width)
        fields["confidence"] = _interval(score, width)
    if score.details:
        fields["verbose_score"] = score.details
    if score.HasField("copy_score"):
        fields["copy_score"] = round(score.copy_score, width)
    return json.dumps(fields | signature_items(signature), indent=1, ensure_ascii=False)


def _interval(score: Score, width: int) -> str:
    return f"μ = {score.interval.mean:.{width}f} ± {half_width(score):.{width}f}"
