"""The tables of a query or paraphrase flow's report, for its page and for its summary in Prefect."""

from collections.abc import Iterator, Mapping
from typing import Any

from phrasemill.core.figures import show
from phrasemill.flows.reports.tables import Cell, Table, cell, escaped, markdown, of_paper, table

Figures = Mapping[str, Any]
_Z = 1.96
_MEMBERSHIP_TESTS = {"whole": "whole queries", "pairs": "word pairs", "triples": "word triples"}
_PUBLISHED = {
    "dev_loss": ("Dev loss", ".2f"),
    "lsa_mean_cosine": ("LSA cosine", ".4f"),
    "lsa_above_0_7": ("Above 0.7", ",.0f"),
    "lsa_above_0": ("Above 0", ",.0f"),
    "non_word_share": ("Non-words", ".1%"),
    "bleu": ("BLEU", ".1f"),
    "ter": ("TER", ".1f"),
    "meteor": ("METEOR", ".1f"),
}


def by_name(report: Figures) -> dict[str, Table]:
    """The tables for which the report has figures."""
    return dict(_tables(report))


def summary(report: Figures) -> str:
    """A report in short, as Markdown for Prefect's pages. It takes the verdict and the scores, and never a sample."""
    headline, *lines = report["verdict"]
    return f"# {escaped(headline['text'])}\n\n" + markdown(lines, filter(None, [by_name(report).get("scores")]))


def _tables(report: Figures) -> Iterator[tuple[str, Table]]:
    if (promotion := report.get("promotion")) and promotion["checks"]:
        note = f"Before, {promotion['name']} was `{promotion['previous']}`." if promotion.get("previous") else ""
        header = ["Figure", "Measured", "Must be", ""]
        yield "promotion", table("Promotion", "", note, header, map(_threshold, promotion["checks"]))
    if assessed := report.get("assessment"):
        header = ["Figure", "Generated", "Real", "Difference, with its 95% interval"]
        yield "scores", table("Scores", "", "", header, map(_figure, assessed["figures"]))
        ours = {each["name"]: each["generated"] for each in assessed["figures"]}
        ours["dev_loss"] = report["stages"][-1].get("dev_loss", {}).get("per_character")
        yield "published", _published(report["published"], ours)
    if scores := report.get("scores"):
        header = ["Metric", "Model", "Copying", "Difference"]
        yield "scores", table("Scores", "", "With 95% intervals.", header, map(_score, scores.values()))
        yield "published", _published(report["published"], {key: each["score"] for key, each in scores.items()})
    if audit := report.get("audit"):
        title, header = "Can the release tell who was in the log?", ["By released", "AUC", ""]
        yield "membership", table("Privacy", title, "", header, map(_membership_test, audit["membership"]))
        header = ["Kind", "Released", "Held back", "Exposure"]
        yield "canaries", table("Privacy", "Planted secrets", "", header, map(_canaries, audit["canaries"]))


def _threshold(check: Figures) -> list[Cell | str]:
    value = "–" if check["value"] is None else f"{check['value']:.4g}"
    outcome = cell("met", tone="good") if check["met"] else cell("missed", tone="bad")
    return [check["figure"], value, f"{check['bound'].replace('_', ' ')} {check['limit']:g}", outcome]


def _figure(figure: Figures) -> list[Cell | str]:
    is_share, gap = figure["is_share"], figure["generated"] - figure["held_out"]
    margin = f" ± {show(_Z * figure['standard_error'], is_share)}" if figure.get("standard_error") else ""
    generated = cell(show(figure["generated"], is_share), *(["flagged", "warn"] if figure["flagged"] else []))
    difference = f"{'−' if gap < 0 else '+'}{show(abs(gap), is_share)}{margin}"
    return [figure["description"], generated, show(figure["held_out"], is_share), difference]


def _score(score: Figures) -> list[Cell | str]:
    ours = cell(f"{score['score']:.1f}", "{low:.1f} to {high:.1f}".format_map(score["interval"]))
    gap = cell(
        f"{score['score'] - score['copy_score']:+.1f}", "{low:+.1f} to {high:+.1f}".format_map(score["difference"])
    )
    return [
        cell(score["name"], "lower is better" * (score.get("better") == "lower")),
        ours,
        f"{score['copy_score']:.1f}",
        gap,
    ]


def _published(paper: Figures, ours: Figures) -> Table:
    keys = [key for key in _PUBLISHED if key in paper["rows"][0]]
    rows = (
        [row["system"], *("–" if row.get(key) is None else format(row[key], _PUBLISHED[key][1]) for key in keys)]
        for row in [{"system": "This run", **ours}, *paper["rows"]]
    )
    return of_paper("Published figures", "", paper, ["System", *(_PUBLISHED[key][0] for key in keys)], rows)


def _membership_test(test: Figures) -> list[Cell | str]:
    auc = cell(f"{test['auc']:.3f}", f"± {_Z * test['standard_error']:.3f}")
    outcome = cell("failed", tone="bad") if test["failed"] else cell("passed", tone="good")
    return [_MEMBERSHIP_TESTS.get(test["name"]) or test["name"], auc, outcome]


def _canaries(group: Figures) -> list[Cell | str]:
    released = f"{group['released']} of {group['planted']}"
    return [group["kind"], released, str(group["held_back"]), f"{group['exposure']:.1f}"]
