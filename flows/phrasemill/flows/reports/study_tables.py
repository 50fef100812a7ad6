"""A study's figures as tables of text, which its page and its Markdown both show."""

from collections.abc import Iterator, Mapping
from typing import Any

from phrasemill.core.figures import show
from phrasemill.flows.reports import published
from phrasemill.flows.reports.tables import Cell, Table, cell, of_paper, table
from phrasemill.flows.reports.verdict import side

Figures = Mapping[str, Any]
_TONES = {1: "good", 0: "", -1: "bad"}
_QUERY_FIGURES = {
    "lsa_mean_cosine": "Mean cosine",
    "lsa_above_0_7": "Count above 0.7",
    "lsa_above_0": "Count above 0",
    "non_word_share": "Non-words",
    "copy_rate": "Copies",
}


def of_test(test: Figures) -> Iterator[Table]:
    rows, section = test["rows"], test["name"]
    names: dict[str, str] = {}
    for key, name in test["metrics"].items():
        names |= {key: name, "bleu_lowercase": "BLEU, lower-cased"} if key == "bleu" else {key: name}

    def scores(of: Figures) -> list[Cell]:
        return [cell(f"{of[key]['value']:.1f}", _interval(of[key], "")) for key in names]

    lines = [[cell("Copying"), cell("–"), cell("–"), *scores(test["copy"])]]
    lines += [[*_label(row), cell(f"{row['parameters'] / 1e6:.1f}M"), *scores(row["scores"])] for row in rows]
    lower = "".join(f" For {names[key]}, lower is better." for key, way in test["better"].items() if way == "lower")
    note = f"{test['test_rows']:,} sentences, with 95% intervals.{lower}"
    yield table(section, "scores", note, ["Model", "Stages", "Parameters", *names.values()], lines)

    judged = {key: name for key, name in names.items() if key in test["better"]}

    def differences(of: Figures) -> list[Cell]:
        tones = {key: _TONES[side(of[key], test["better"][key])] for key in judged}
        return [cell(f"{of[key]['value']:+.1f}", _interval(of[key], "+"), tone) for key, tone in tones.items()]

    note, header = "Paired differences, with 95% intervals.", ["Model", "Stages", "Against", *judged.values()]
    gains = [[*_label(row), cell(other), *differences(gain)] for row in rows for other, gain in row["gains"].items()]
    if gains:
        yield table(section, "what the early stages gained", note, header, gains)
    lines = [[*_label(row), cell("Copying"), *differences(row["against_copying"])] for row in rows]
    yield table(section, "against copying", note, header, lines)
    if known := [row for row in rows if row["published"]]:
        lines = [[*_label(row), *(cell(f"{each:.1f}") for each in row["published"].values())] for row in known]
        yield of_paper(
            section, "published figures", test["published"], ["Model", "Stages", "BLEU", "TER", "METEOR"], lines
        )


def of_queries(figures: Figures) -> Iterator[Table]:
    rows, real, section = figures["rows"], figures["real"], "Results"
    lines = [
        [cell(row["name"]), cell(f"{row['parameters']:,}"), cell(f"{row['examples_seen']:,}")]
        + [cell(f"{loss['value']:.2f}", _range(loss)) for loss in row["loss"].values()]
        for row in rows
    ]
    note = "Nats a character. The training loss is a running mean, with dropout on, so in a short run it lags."
    yield table(section, "loss", note, ["Model", "Parameters", "Examples seen", "Training", "Validation"], lines)

    names = {key: name for key, name in _QUERY_FIGURES.items() if key in real["figures"]}
    lines = [[cell("Real queries"), *(cell(_shown(key, real["figures"][key])) for key in names), cell("–")]]
    for row in rows:
        flagged = f"{sum(each['flagged'] for each in row['figures'].values())} of {len(row['figures'])}"
        lines.append([cell(row["name"]), *(_figure(key, row["figures"].get(key)) for key in names), cell(flagged)])
    note = (
        f"Higher is not better: read each figure as a distance from {real['count']:,} held-out real queries. One that "
        "differs by chance alone has the real figure within its 95% interval."
    )
    yield table(section, "LSA and non-words", note, ["Model", *names.values(), "Checks flagged"], lines)

    note = "Empty until people rate. `phrasemill review create queries/*.txt --out review` draws a blind sample."
    lines = [[cell(row["name"]), cell("–")] for row in rows]
    yield table(section, "expert review", note, ["Model", "Good, of 100"], lines)

    keys, lines = list(_QUERY_FIGURES)[:-1], []
    for name in published.QUERY_LOSS | published.QUERY_FIGURES:
        losses = [f"{each:.2f}" for each in published.QUERY_LOSS.get(name, {}).values()] or ["–", "–"]
        shown = (_shown(key, published.QUERY_FIGURES.get(name, {}).get(key)) for key in keys)
        lines.append([cell(text) for text in (name, *losses, *shown, str(published.QUERY_GOOD.get(name, "–")))])
    header = ["Model", "Training", "Validation", *(_QUERY_FIGURES[key] for key in keys), "Good, of 100"]
    yield of_paper(section, "published figures", figures["published"], header, lines)


def _label(row: Figures) -> list[Cell]:
    return [cell(row["model"]), cell(row["chain"])]


def _interval(figure: Figures, sign: str) -> str:
    low, high = (f"{figure[end]:{sign}.1f}" for end in ("low", "high"))
    return "" if low == high else f"{low} to {high}"


def _range(loss: Figures) -> str:
    return f"{loss['low']:.2f} to {loss['high']:.2f}" if len(loss["seeds"]) > 1 else ""


def _shown(key: str, value: float | None) -> str:
    return "–" if value is None else show(value, key.endswith(("_share", "_rate")))


def _figure(key: str, figure: Figures | None) -> Cell:
    if figure is None:
        return cell("–")
    interval = f"{_shown(key, max(0, figure['low']))} to {_shown(key, figure['high'])}"
    return cell(_shown(key, figure["value"]), interval, "warn" if figure["flagged"] else "")
