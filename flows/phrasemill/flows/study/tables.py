"""A study's figures as tables of text, which its page and its Markdown both show."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from phrasemill.core.figures import show
from phrasemill.flows import published
from phrasemill.flows.study.paraphrase_verdict import side
from phrasemill.flows.summary import plain
from phrasemill.flows.summary import table as markdown_table

Figures = Mapping[str, Any]
_TONES = {1: "good", 0: "", -1: "bad"}
_QUERY_FIGURES = {
    "lsa_mean_cosine": "Mean cosine",
    "lsa_above_0_7": "Count above 0.7",
    "lsa_above_0": "Count above 0",
    "non_word_share": "Non-words",
    "copy_rate": "Copies",
}


def tables(figures: Figures) -> list[dict[str, Any]]:
    if figures["task"] == "queries":
        return list(_of_queries(figures))
    return [each for test in figures["tests"] for each in _of_test(test)]


def markdown(report: Figures) -> str:
    parts = ["\n".join(f"- {plain(line['text'])}" for line in report["verdict"])]
    for each in report["tables"]:
        rows = (
            [cell["text"] + (f" ({cell['beside']})" if cell["beside"] else "") for cell in row] for row in each["rows"]
        )
        note = ("Not comparable. " if each["warn"] else "") + each["note"]
        parts += [f"## {plain(each['section'])}: {each['title']}", note, markdown_table(each["header"], rows)]
    return "\n\n".join(parts) + "\n"


def _of_test(test: Figures) -> Iterator[dict[str, Any]]:
    rows, section = test["rows"], test["name"]
    names: dict[str, str] = {}
    for key, name in test["metrics"].items():
        names |= {key: name, "bleu_lowercase": "BLEU, lower-cased"} if key == "bleu" else {key: name}

    def scores(of: Figures) -> list[dict[str, str]]:
        return [_cell(f"{of[key]['value']:.1f}", _interval(of[key], "")) for key in names]

    lines = [[_cell("Copying"), _cell("–"), _cell("–"), *scores(test["copy"])]]
    lines += [[*_label(row), _cell(f"{row['parameters'] / 1e6:.1f}M"), *scores(row["scores"])] for row in rows]
    lower = "".join(f" For {names[key]}, lower is better." for key, way in test["better"].items() if way == "lower")
    note = f"{test['test_rows']:,} sentences, with 95% intervals.{lower}"
    yield _table(section, "scores", note, ["Model", "Stages", "Parameters", *names.values()], lines)

    judged = {key: name for key, name in names.items() if key in test["better"]}

    def differences(of: Figures) -> list[dict[str, str]]:
        return [_cell(f"{of[k]['value']:+.1f}", _interval(of[k], "+"), _TONES[side(test, k, of[k])]) for k in judged]

    note, header = "Paired differences, with 95% intervals.", ["Model", "Stages", "Against", *judged.values()]
    gains = [[*_label(row), _cell(other), *differences(gain)] for row in rows for other, gain in row["gains"].items()]
    if gains:
        yield _table(section, "what the early stages gained", note, header, gains)
    lines = [[*_label(row), _cell("Copying"), *differences(row["against_copying"])] for row in rows]
    yield _table(section, "against copying", note, header, lines)
    if known := [row for row in rows if row["published"]]:
        lines = [[*_label(row), *(_cell(f"{each:.1f}") for each in row["published"].values())] for row in known]
        yield _published(section, test["published"], ["Model", "Stages", "BLEU", "TER", "METEOR"], lines)


def _of_queries(figures: Figures) -> Iterator[dict[str, Any]]:
    rows, real, section = figures["rows"], figures["real"], "Results"
    lines = [
        [_cell(row["name"]), _cell(f"{row['parameters']:,}"), _cell(f"{row['examples_seen']:,}")]
        + [_cell(f"{loss['value']:.2f}", _range(loss)) for loss in row["loss"].values()]
        for row in rows
    ]
    note = "Nats a character. The training loss is a running mean, with dropout on, so in a short run it lags."
    yield _table(section, "loss", note, ["Model", "Parameters", "Examples seen", "Training", "Validation"], lines)

    names = {key: name for key, name in _QUERY_FIGURES.items() if key in real["figures"]}
    lines = [[_cell("Real queries"), *(_cell(_shown(key, real["figures"][key])) for key in names), _cell("–")]]
    for row in rows:
        flagged = f"{sum(each['flagged'] for each in row['figures'].values())} of {len(row['figures'])}"
        lines.append([_cell(row["name"]), *(_figure(key, row["figures"].get(key)) for key in names), _cell(flagged)])
    note = (
        f"Higher is not better: read each figure as a distance from {real['count']:,} held-out real queries. One that "
        "differs by chance alone has the real figure within its 95% interval."
    )
    yield _table(section, "LSA and non-words", note, ["Model", *names.values(), "Checks flagged"], lines)

    note = "Empty until people rate. `phrasemill review create queries/*.txt --out review` draws a blind sample."
    lines = [[_cell(row["name"]), _cell("–")] for row in rows]
    yield _table(section, "expert review", note, ["Model", "Good, of 100"], lines)

    keys, lines = list(_QUERY_FIGURES)[:-1], []
    for name in published.QUERY_LOSS | published.QUERY_FIGURES:
        losses = [f"{each:.2f}" for each in published.QUERY_LOSS.get(name, {}).values()] or ["–", "–"]
        shown = (_shown(key, published.QUERY_FIGURES.get(name, {}).get(key)) for key in keys)
        lines.append([_cell(text) for text in (name, *losses, *shown, str(published.QUERY_GOOD.get(name, "–")))])
    header = ["Model", "Training", "Validation", *(_QUERY_FIGURES[key] for key in keys), "Good, of 100"]
    yield _published(section, figures["published"], header, lines)


def _table(section: str, title: str, note: str, header: Sequence[str], rows: Sequence[Any]) -> dict[str, Any]:
    return {"section": section, "title": title, "note": note, "warn": False, "header": header, "rows": rows}


def _published(section: str, paper: Figures, header: Sequence[str], rows: Sequence[Any]) -> dict[str, Any]:
    note = f"From {paper['source']}. {paper['why']}"
    return _table(section, "published figures", note, header, rows) | {"warn": not paper["comparable"]}


def _cell(text: str, beside: str = "", tone: str = "") -> dict[str, str]:
    return {"text": text, "beside": beside, "tone": tone}


def _label(row: Figures) -> list[dict[str, str]]:
    return [_cell(row["model"]), _cell(row["chain"])]


def _interval(figure: Figures, sign: str) -> str:
    low, high = (f"{figure[end]:{sign}.1f}" for end in ("low", "high"))
    return "" if low == high else f"{low} to {high}"


def _range(loss: Figures) -> str:
    return f"{loss['low']:.2f} to {loss['high']:.2f}" if len(loss["seeds"]) > 1 else ""


def _shown(key: str, value: float | None) -> str:
    return "–" if value is None else show(value, key.endswith(("_share", "_rate")))


def _figure(key: str, figure: Figures | None) -> dict[str, str]:
    if figure is None:
        return _cell("–")
    interval = f"{_shown(key, max(0, figure['low']))} to {_shown(key, figure['high'])}"
    return _cell(_shown(key, figure["value"]), interval, "warn" if figure["flagged"] else "")
