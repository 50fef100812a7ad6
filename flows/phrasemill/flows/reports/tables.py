"""A table of text, and how it is written as Markdown. The macro `table` of the templates writes it as HTML."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict


class Cell(TypedDict):
    text: str
    beside: str
    """In small print, such as an interval."""
    tone: str


class Table(TypedDict):
    section: str
    title: str
    note: str
    warn: bool
    """Its figures are not comparable with the run's."""
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]


def cell(text: str, beside: str = "", tone: str = "") -> Cell:
    return {"text": text, "beside": beside, "tone": tone}


def table(section: str, title: str, note: str, header: Sequence[str], rows: Iterable[Sequence[Cell | str]]) -> Table:
    cells = [[cell(each) if isinstance(each, str) else each for each in row] for row in rows]
    return {"section": section, "title": title, "note": note, "warn": False, "header": header, "rows": cells}


def of_paper(
    section: str, title: str, paper: Mapping[str, Any], header: Sequence[str], rows: Iterable[Sequence[Cell | str]]
) -> Table:
    """A table of published figures, with their source and whether they are comparable."""
    return table(section, title, f"From {paper['source']}. {paper['why']}", header, rows) | {
        "warn": not paper["comparable"]
    }


def markdown(verdict: Iterable[Mapping[str, Any]], tables: Iterable[Table]) -> str:
    """The lines of a verdict as a list, and then each table under its heading."""
    parts = ["\n".join(f"- {escaped(line['text'])}" for line in verdict)]
    for each in tables:
        lines = [each["header"], ["---"] * len(each["header"]), *(list(map(_text, row)) for row in each["rows"])]
        parts += [
            "## " + ": ".join(filter(None, [escaped(each["section"]), each["title"]])),
            "Not comparable. " * each["warn"] + each["note"],
            "\n".join(f"| {' | '.join(line)} |" for line in lines),
        ]
    return "\n\n".join(filter(None, parts)) + "\n"


def escaped(text: str) -> str:
    """Text on one line, in which Markdown finds no markup."""
    return re.sub(r"[\\`*_\[\]<>|#!&~]", r"\\\g<0>", " ".join(text.split()))


def _text(each: Cell) -> str:
    return escaped(f"{each['text']} ({each['beside']})" if each["beside"] else each["text"])
