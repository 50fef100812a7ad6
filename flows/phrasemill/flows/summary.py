"""A report in short, as Markdown for Prefect's pages. It takes the verdict and numbers, and never a sample."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from phrasemill.core.figures import show


def markdown(report: Mapping[str, Any]) -> str:
    headline, *lines = (plain(line["text"]) for line in report["verdict"])
    parts = [f"# {headline}", "\n".join(f"- {line}" for line in lines)]
    if assessed := report.get("assessment"):
        rows = (
            (
                each["description"],
                show(each["generated"], each["is_share"]) + " (flagged)" * each["flagged"],
                show(each["held_out"], each["is_share"]),
            )
            for each in assessed["figures"]
        )
        parts.append(table(("Figure", "Generated", "Real"), rows))
    if scores := report.get("scores"):
        parts.append(table(("Metric", "Model", "95% interval", "Copying"), map(_score, scores.values())))
    return "\n\n".join(parts) + "\n"


def _score(score: Mapping[str, Any]) -> Sequence[str]:
    interval = "{low:.1f} to {high:.1f}".format_map(score["interval"]) if "interval" in score else ""
    copying = f"{score['copy_score']:.1f}" if "copy_score" in score else ""
    return score["name"], f"{score['score']:.1f}", interval, copying


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *([plain(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def plain(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|#!&~]", r"\\\g<0>", " ".join(text.split()))
