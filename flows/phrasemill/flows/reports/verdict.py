"""A report's verdict: the few lines that open it, headline first. They hold figures, and no user's text."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

_FEW_REAL = 500
_FEW_TEST_ROWS = 30
_MOSTLY_FAITHFUL = 80
_NO_RESULTS_GAP = 0.05
_FEW_FOR_A_NEW_MODEL = 20_000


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
    lines += (Line(each, "warn") for each in assessed["findings"])
    lines += [*_of_judges(figures), *of_catalog(figures["generation"]), *_of_small_log(figures["stages"][-1])]
    if traffic := figures.get("traffic_assessment"):
        lines += _of_traffic(traffic)
        if faults := len(traffic["findings"]):
            headline = Line(f"{headline.text} The traffic differs in {count(faults, 'way')}.", "warn")
    return with_promotion([headline, *lines], figures)


def user_of(judge: Mapping[str, Any], figures: Mapping[str, Any]) -> str:
    """`selection` or `generation`, if it used the judge's features and so could fool it. Else nothing."""
    if judge["name"] in figures["generation"].get("selected_by", []):
        return "selection"
    base = figures["stages"][-1]["options"]["model"].partition("@")[0]
    return "generation" if judge["model"] == base else ""


def _of_judges(figures: Mapping[str, Any]) -> list[Line]:
    aucs = {each["name"]: each for each in figures["assessment"]["figures"]}
    if not (judges := figures["assessment"].get("judges")):
        return []
    lines = []
    if not any(aucs[judge["figure"]]["flagged"] for judge in judges):  # Otherwise a finding gives the AUC.
        lines.append(Line(f"The worst judge has an AUC of {aucs['worst_auc']['generated']:.2f}, and chance 0.5."))
    if all(user_of(judge, figures) for judge in judges):
        lines.append(Line("The queries were chosen by the features of every judge, so the AUC flatters them.", "warn"))
    return lines


def _of_small_log(stage: Mapping[str, Any]) -> list[Line]:
    if stage["options"]["model"] != "characters" or stage["examples"] >= _FEW_FOR_A_NEW_MODEL:
        return []
    text = "The model had to learn the language from this log, which is too small for that. Use a larger one, or name"
    return [Line(f"{text} a model that was pre-trained on the language with --model.", "warn")]


def of_catalog(generated: Mapping[str, Any]) -> list[Line]:
    """How often the queries find nothing in the catalogue, if there is one."""
    if "no_results_share" not in generated:
        return []
    own, real = generated["no_results_share"], generated["log_no_results_share"]
    text = f"{own:.0%} of the queries find nothing in the catalogue, and {real:.0%} of the log's."
    return [Line(text, "warn" if abs(own - real) > _NO_RESULTS_GAP else "plain")]


def _of_traffic(assessed: Mapping[str, Any]) -> list[Line]:
    findings = [Line(each, "warn") for each in assessed["findings"]]
    if not (gap := next((each for each in assessed["figures"] if each["name"] == "hit_rate_gap"), None)):
        return [Line("The real log has no frequencies, so the traffic could not be compared with it.")]
    text = f"The traffic's cache hit rates are within {100 * gap['generated']:.1f} points of the real log's."
    if "head" in gap:
        text += f" Replaying only its popular queries would be off by {100 * gap['head']:.1f} points."
    return [Line(text, "plain" if gap["flagged"] else "good"), *findings]


def of_paraphrases(figures: Mapping[str, Any]) -> list[Line]:
    scores, rows = figures["scores"], count(figures["test_rows"], "sentence")
    rule = f"The test set has {rows}, and a difference from copying counts if its 95% interval leaves out 0."
    lines = [*_of_faithfulness(figures), against_copying(scores), Line(rule)]
    if figures["test_rows"] < _FEW_TEST_ROWS:
        lines.append(Line("That is too few sentences to judge a model by, and the intervals are too narrow.", "warn"))
    own, copies = scores["self_bleu"]["score"], scores["copy_rate"]["score"]
    lines.append(Line(f"Self-BLEU is {own:.1f}, where copying has 100, and {copies:.1f}% of the outputs are copies."))
    if empty := sum(figures["generation"]["dropped"].values()):
        lines.append(Line(f"{count(empty, 'sentence')} got no paraphrase, and scored as empty.", "warn"))
    return with_promotion(lines, figures)


def of_query_study(rows: Sequence[Mapping[str, Any]], seeds: int) -> list[Line]:
    best = min(rows, key=lambda row: row["loss"]["dev"]["value"])
    loss, flagged = best["loss"]["dev"]["value"], sum(each["flagged"] for each in best["figures"].values())
    checks = f"{flagged or 'None'} of {len(best['figures'])} checks"
    return [
        Line(f"{best['name']} predicts held-out queries best: {loss:.2f} nats a character."),
        Line(f"{checks} found a difference between its queries and real ones.", "warn" if flagged else "good"),
        Line(f"{count(len(rows), 'row')}, with {count(seeds, 'seed')}. Nobody has rated them yet."),
    ]


def of_paraphrase_study(tests: Sequence[Mapping[str, Any]], last_stage: str, seeds: int) -> list[Line]:
    """The best row and the gain of pre-training go by the first metric that the recipe names."""
    metric, name = next(iter(tests[0]["metrics"].items()))
    better, rows = tests[0]["better"].get(metric), [row for test in tests for row in test["rows"]]
    lines = [_of_best_row(test, metric) for test in tests]
    early = [row for row in rows if set(row["chain"].split("+")) != {last_stage}]
    controlled = [each for row in early for label, each in row["gains"].items() if label in row.get("controls", ())]
    compared = controlled or [row["gains"][last_stage] for row in early if last_stage in row["gains"]]
    if gains := [side(each[metric], better) for each in compared]:
        improved, worsened = gains.count(1), gains.count(-1)
        text = f"Pre-training improved {name} in {improved} of {count(len(gains), 'comparison')}"
        text += " with a control of as many stages" if controlled else ""
        text += f", and worsened it in {worsened}." if worsened else "."
        lines.insert(0, Line(text, "good" if improved > len(gains) / 2 and not worsened else "warn"))
    if seeds == 1:
        lines.append(Line("With one seed, the intervals cover the choice of test sentences, not the luck of training."))
    if empty := sum(row["empty"] for row in rows):
        lines.append(Line(f"Over all rows, {count(empty, 'sentence')} got no paraphrase, and scored as empty.", "warn"))
    return lines


def side(difference: Mapping[str, Any], better: str | None) -> int:
    """1 if the whole paired bootstrap interval of a difference is a gain, -1 if it is a loss, and else 0."""
    sign = int(difference["low"] > 0) - int(difference["high"] < 0)
    return -sign if better == "lower" else sign


def against_copying(scores: Mapping[str, Mapping[str, Any]]) -> Line:
    """In which metrics a paraphraser beats copying its input. Each has a `name`, a `difference` and perhaps `better`.

    iBLEU, which is made so that copying does badly, counts only if no other metric uses the references.
    """
    judged = [each for key, each in scores.items() if each.get("better") and key not in ("ibleu", "bleu_lowercase")]
    sides: dict[int, list[str]] = {1: [], 0: [], -1: []}
    for score in judged or [scores["ibleu"]]:
        sides[side(score["difference"], score["better"])].append(score["name"])
    words = {1: "Better than", 0: "Level with", -1: "Worse than"}
    (first, names), *others = ((words[each], names) for each, names in sides.items() if names)
    parts = [f"{first} copying the input in {listed(names)}"]
    parts += (f"{word.lower()} it in {listed(names)}" for word, names in others)
    return Line("; ".join(parts) + ".", "warn" if sides[0] or sides[-1] else "good")


def of_threshold(check: Mapping[str, Any]) -> str:
    value = "could not be measured" if check["value"] is None else f"is {check['value']:.6g}"
    return f"{check['figure']} {value}, and must be {check['bound'].replace('_', ' ')} {check['limit']:.6g}"


def with_promotion(lines: Sequence[Line], figures: Mapping[str, Any]) -> list[Line]:
    if not (outcome := figures.get("promotion")):
        return list(lines)
    checks, name = outcome["checks"], outcome.get("name")
    if missed := [each for each in checks if not each["met"]]:
        stays = f", so {name} stays where it was" if name else ""
        headline = Line(f"Rejected: the model missed {len(missed)} of {count(len(checks), 'threshold')}{stays}.", "bad")
        return [headline, *(Line(of_threshold(each) + ".", "bad") for each in missed), *lines]
    if outcome.get("replaced"):
        return [*lines, Line(f"The model was {name} before and has been replaced, so the name stays.", "warn")]
    met = [f"met {count(len(checks), 'threshold')}"] if checks else []
    named = [f"is {name}, version {outcome['version']}"] if name else []
    return [*lines, Line(f"The model {' and '.join(met + named)}.", "good")]


def count(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def _of_faithfulness(figures: Mapping[str, Any]) -> list[Line]:
    if "faithful" not in figures["scores"]:
        return []
    share = figures["scores"]["faithful"]["score"]
    text = f"{share:.0f}% of the test sentences got an output that passes the check of faithfulness."
    if was_chosen := figures["generation"]["corpus"].get("options", {}).get("faithful"):
        text += " The same check chose the outputs, so read the samples too."
    return [Line(text, "warn" if share < _MOSTLY_FAITHFUL else "plain" if was_chosen else "good")]


def _of_best_row(test: Mapping[str, Any], metric: str) -> Line:
    best = min if test["better"].get(metric) == "lower" else max
    row = best(test["rows"], key=lambda row: row["scores"][metric]["value"])
    judged = against_copying(
        {
            key: {"name": name, "better": test["better"].get(key), "difference": row["against_copying"][key]}
            for key, name in test["metrics"].items()
        }
    )
    ours, copying = row["scores"][metric]["value"], test["copy"][metric]["value"]
    found = f"On {test['name']}, {row['model']} ({row['chain']}) has the best {test['metrics'][metric]}"
    return Line(f"{found}: {ours:.1f}, where copying has {copying:.1f}. {judged.text}", judged.tone)


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
