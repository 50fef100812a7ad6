"""The tables of a query or paraphrase flow's report, for its page and for its summary in Prefect."""

from collections.abc import Iterator, Mapping
from typing import Any

from phrasemill.core.figures import show
from phrasemill.flows.reports.tables import Cell, Table, cell, escaped, markdown, of_paper, table
from phrasemill.flows.reports.verdict import user_of

Figures = Mapping[str, Any]
_Z = 1.96
_MEMBERSHIP_TESTS = {"whole": "whole queries", "pairs": "word pairs", "triples": "word triples"}
_JUDGES = {"embeddings": "Sentence embeddings", "characters": "Character n-grams", "language_model": "Language model"}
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
    first = f"**{escaped(report['sharing']['text'])}**\n\n" if "sharing" in report else ""
    tables = filter(None, map(by_name(report).get, ("scores", "traffic")))
    return f"{first}# {escaped(headline['text'])}\n\n" + markdown(lines, tables)


def _tables(report: Figures) -> Iterator[tuple[str, Table]]:
    if (promotion := report.get("promotion")) and promotion["checks"]:
        note = f"Before, {promotion['name']} was `{promotion['previous']}`." if promotion.get("previous") else ""
        header = ["Figure", "Measured", "Must be", ""]
        yield "promotion", table("Promotion", "", note, header, map(_threshold, promotion["checks"]))
    if assessed := report.get("assessment"):
        header = ["Figure", "Generated", "Real", "Difference, with its 95% interval"]
        of_judges = {judge["figure"] for judge in assessed.get("judges", [])}
        rows = (_figure(each) for each in assessed["figures"] if each["name"] not in of_judges)
        yield "scores", table("Scores", "", "", header, rows)
        if of_judges:
            yield "judges", _judges(report)
        if "autocomplete" in assessed:
            yield "autocomplete", _autocomplete(assessed)
        ours = {each["name"]: each["generated"] for each in assessed["figures"]}
        ours["dev_loss"] = report["stages"][-1].get("dev_loss", {}).get("per_character")
        yield "published", _published(report["published"], ours)
    if traffic := report.get("traffic_assessment"):
        yield "traffic", _traffic(traffic)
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


def _judges(report: Figures) -> Table:
    figures = {each["name"]: each for each in report["assessment"]["figures"]}

    def row(judge: Figures) -> list[Cell | str]:
        figure, user = figures[judge["figure"]], user_of(judge, report)
        name = cell(_JUDGES[judge["name"]], judge["model"].rpartition("/")[2])
        mark = cell(f"used by {user}", tone="warn") if user else cell("independent", tone="good")
        return [name, *_figure(figure)[1:3], mark]

    note = "The AUC with which each tells queries from the log's. Lower is better, and 0.5 is chance. A judge is "
    note += "easily fooled if the queries were chosen by its features."
    header = ["Judge", "Generated", "Real", "Its features"]
    return table("Scores", "Judges", note, header, map(row, report["assessment"]["judges"]))


def _autocomplete(assessed: Figures) -> Table:
    found = assessed["autocomplete"]
    sources = {
        "generated": "The generated queries",
        "real_sample": "As many real queries",
        "head": "The real log's head alone",
        "head_and_generated": "The head and the generated queries",
        "real": "The real log",
    }
    rows = [[name, f"{found[key]:.3f}"] for key, name in sources.items() if key in found]
    note = f"The mean reciprocal rank of the word being typed, on {found['prefixes']:,} prefixes of held-out real "
    return table("Scores", "Autocomplete", f"{note}queries. Higher is better.", ["Learnt from", "MRR"], rows)


def _traffic(assessed: Figures) -> Table:
    streams = {"generated": "Generated", "real": "Real", "head": "Head alone"}
    streams = {key: name for key, name in streams.items() if key in assessed}

    def row(figure: Figures) -> list[Cell | str]:
        ours, *others = (show(figure[key], figure["is_share"]) if key in figure else "–" for key in streams)
        return [figure["description"], cell(ours, *(["flagged", "warn"] if figure["flagged"] else [])), *others]

    note = f"On {assessed['requests']:,} requests."
    if "head" in assessed:
        note += f" The head is the queries of {assessed['head_users']:,} users or more, and a replay of it keeps"
        note += f" {assessed['head_share']:.0%} of the requests."
    return table("Traffic", "", note, ["Figure", *streams.values()], map(row, assessed["figures"]))


def _score(score: Figures) -> list[Cell | str]:
    ours = cell(f"{score['score']:.1f}", "{low:.1f} to {high:.1f}".format_map(score["interval"]))
    gap = cell(
        f"{score['score'] - score['copy_score']:+.1f}", "{low:+.1f} to {high:+.1f}".format_map(score["difference"])
    )
    return [
        cell(score["name"], f"{score['better']} is better" if score.get("better") else ""),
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
