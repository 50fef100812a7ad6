"""What a report says first: a few lines, of which the first is the headline. They hold figures, and no user's text."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from phrasemill.flows import promotion

_FEW_REAL = 500


class Line(NamedTuple):
    text: str
    tone: Literal["good", "warn", "bad", "plain"] = "plain"


def of_queries(figures: Mapping[str, Any]) -> list[Line]:
    made = count(figures["generation"]["corpus"]["counts"]["rows"], "query", "queries")
    assessed = figures["assessment"]
    flagged, real = sum(each["flagged"] for each in assessed["figures"]), assessed["held_out_count"]
    checks = f"{flagged or 'None'} of {len(assessed['figures'])} checks"
    if flagged:
        headline = Line(f"{made}, which differ from real ones in {count(len(assessed['findings']), 'way')}.", "warn")
    elif min(real, assessed["generated_count"]) < _FEW_REAL:
        headline = Line(f"{made}, with no fault that a sample this small can show.")
    else:
        headline = Line(f"{made} that no check tells from real ones.", "good")
    lines = [Line(f"{checks} found a difference from {real:,} held-out real queries.", "plain" if flagged else "good")]
    lines += (Line(re.sub(r": (\w+) is ", _in_brackets, each), "warn") for each in assessed["findings"])
    return with_promotion([headline, *lines], figures)


def of_paraphrases(figures: Mapping[str, Any]) -> list[Line]:
    scores, rows = figures["scores"], figures["test_rows"]
    sides: dict[int, list[str]] = {1: [], 0: [], -1: []}
    # Every run has iBLEU, which is made so that copying does badly.
    for score in [each for name, each in scores.items() if "better" in each and name != "ibleu"] or [scores["ibleu"]]:
        sides[against_copying(score)].append(score["name"])
    words = {1: "Better than", 0: "Level with", -1: "Worse than"}
    parts = [(words[side], names) for side, names in sides.items() if names]
    said = [f"{word.lower()} it in {_listed(names)}" for word, names in parts[1:]]
    headline = "; ".join([f"{parts[0][0]} copying the input in {_listed(parts[0][1])}", *said]) + "."
    lines = [Line(headline, "warn" if sides[0] or sides[-1] else "good")]
    judged = ", and a difference counts if it is outside the 95% interval" * ("interval" in scores["self_bleu"])
    lines.append(Line(f"The test set has {count(rows, 'sentence')}{judged}."))
    own, copies = scores["self_bleu"]["score"], scores["copy_rate"]["score"]
    lines.append(Line(f"Self-BLEU is {own:.1f}, where copying has 100, and {copies:.1f}% of the outputs are copies."))
    if empty := sum(figures["generation"]["dropped"].values()):
        lines.append(Line(f"{count(empty, 'sentence')} got no paraphrase, and scored as empty.", "warn"))
    return with_promotion(lines, figures)


def against_copying(score: Mapping[str, Any]) -> int:
    """1 if the whole interval is better than the score of copying, -1 if it is worse, and else 0."""
    low, high = (score.get("interval", {}).get(end, score["score"]) for end in ("low", "high"))
    side = int(low > score["copy_score"]) - int(high < score["copy_score"])
    return -side if score["better"] == "lower" else side


def with_promotion(lines: Sequence[Line], figures: Mapping[str, Any]) -> list[Line]:
    if not (outcome := figures.get("promotion")):
        return list(lines)
    checks, name = outcome["checks"], outcome.get("name")
    if missed := [each for each in checks if not each["met"]]:
        stays = f", so {name} stays where it was" if name else ""
        headline = Line(f"Rejected: the model missed {len(missed)} of {count(len(checks), 'threshold')}{stays}.", "bad")
        return [headline, *(Line(promotion.describe(each) + ".", "bad") for each in missed), *lines]
    if outcome.get("replaced"):
        return [*lines, Line(f"The model was {name} before and has been replaced, so the name stays.", "warn")]
    met = [f"met {count(len(checks), 'threshold')}"] if checks else []
    named = [f"is {name}, version {outcome['version']}"] if name else []
    return [*lines, Line(f"The model {' and '.join(met + named)}.", "good")]


def count(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def _in_brackets(key: re.Match[str]) -> str:
    return f" ({' '.join(word.upper() if word in ('auc', 'lsa') else word for word in key[1].split('_'))}): "


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
