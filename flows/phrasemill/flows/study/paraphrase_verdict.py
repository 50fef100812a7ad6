"""What the report of a study of paraphrasers says first."""

from collections.abc import Mapping, Sequence
from typing import Any

from phrasemill.flows.verdict import Line, count

Figures = Mapping[str, Any]


def side(test: Figures, metric: str, difference: Figures) -> int:
    """1 if the whole interval of a difference is a gain, -1 if it is a loss, and else 0."""
    sign = int(difference["low"] > 0) - int(difference["high"] < 0)
    return -sign if test["better"].get(metric) == "lower" else sign


def lines(tests: Sequence[Figures], last: str, seeds: int) -> list[Line]:
    """They go by the first metric that the recipe names."""
    metric, name = next(iter(tests[0]["metrics"].items()))
    result = [_best(test, metric, name) for test in tests]
    gains = [
        side(test, metric, row["gains"][last][metric]) for test in tests for row in test["rows"] if last in row["gains"]
    ]
    if gains:
        better, worse = gains.count(1), gains.count(-1)
        text = f"Pre-training improved {name} in {better} of {count(len(gains), 'comparison')}"
        text += f", and worsened it in {worse}." if worse else "."
        result.insert(0, Line(text, "good" if better > len(gains) / 2 and not worse else "warn"))
    if seeds == 1:
        result.append(
            Line("With one seed, the intervals cover the choice of test sentences, not the luck of training.")
        )
    if empty := sum(row["empty"] for test in tests for row in test["rows"]):
        result.append(
            Line(f"Over all rows, {count(empty, 'sentence')} got no paraphrase, and scored as empty.", "warn")
        )
    return result


def _best(test: Figures, metric: str, name: str) -> Line:
    row = (min if test["better"].get(metric) == "lower" else max)(
        test["rows"], key=lambda row: row["scores"][metric]["value"]
    )
    against = side(test, metric, row["against_copying"][metric])
    words = {1: "better than", 0: "level with", -1: "worse than"}[against]
    ours, copy = row["scores"][metric]["value"], test["copy"][metric]["value"]
    return Line(
        f"On {test['name']}, {row['model']} ({row['chain']}) has the best {name}: {ours:.1f}, "
        f"{words} copying ({copy:.1f}).",
        "good" if against == 1 else "warn",
    )
