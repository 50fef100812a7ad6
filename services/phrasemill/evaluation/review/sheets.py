"""The review as CSV: writing it for raters, and reading it back as spreadsheets save it."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from phrasemill.core.errors import InvalidInput
from phrasemill.evaluation.review.sampling import Item
from phrasemill.v1.review_pb2 import Ratings

_MARKS = {
    **dict.fromkeys(["good", "g", "yes", "y", "true", "1", "1.0"], True),
    **dict.fromkeys(["bad", "b", "no", "n", "false", "0", "0.0"], False),
}
_KINDS = {"person": "person", "human": "person", "model": "model", "llm": "model"}
_COLUMNS = ("item", "rating", "rater", "rater_kind")
_HEADER_WITHIN = 20  # Lines, since people put a title above it.


class Mark(NamedTuple):
    """`place` is the file and line, for errors."""

    place: str
    item: str
    rater: str
    kind: str
    good: bool


def identity(rater: str) -> str:
    """A rater's name without regard to case, extra spaces or a final period. "Li Na" and "Lina" stay different."""
    return " ".join(unicodedata.normalize("NFKC", rater).casefold().split()).rstrip(".") or rater


def write(items: Sequence[Item], question: str) -> str:
    """The question heads the column of texts, so that the sheet is one plain table."""
    sources = ["source"] if items[0].source is not None else []
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(["item", *sources, _as_text(f"text ({question} Rate it good or bad.)"), *_COLUMNS[1:]])
    for item in items:
        writer.writerow([item.id, *(_as_text(text) for text in item[1:] if text is not None), "", "", ""])
    return buffer.getvalue()


def _as_text(cell: str) -> str:
    """Put an apostrophe where a spreadsheet would run a formula or read a number, whatever it splits on."""
    cell = re.sub(r";(?=[\s\"]*[=+@-])", ";'", cell)
    return f"'{cell}" if cell and not cell[0].isalpha() else cell


def read(ratings: Ratings) -> list[Mark]:
    """The rows that have a rating. A rater or a rater's kind that is given once holds for the rows that lack it."""
    rows = list(_rows(ratings.name, ratings.sheet))
    raters = {identity(row["rater"]): row["rater"] for _, row in reversed(rows) if row["rater"]}
    kinds: dict[str, set[str]] = {}
    for place, row in rows:
        if len(raters) > 1 and row["rating"] and not row["rater"]:
            raise InvalidInput(f"{place}: the sheet has several raters, so name this row's", "BAD_RATINGS")
        row["rater"] = raters.get(identity(row["rater"])) or min(raters.values(), default=ratings.name)
        if row["rater_kind"] and row["rater_kind"].lower() not in _KINDS:
            raise InvalidInput(f"{place}: rater_kind must be person or model", "BAD_RATINGS")
        kinds.setdefault(row["rater"], {ratings.rater_kind}).add(_KINDS.get(row["rater_kind"].lower(), ""))
    marks = []
    for place, row in rows:
        if not row["rating"]:
            continue
        if (good := _MARKS.get(row["rating"].lower())) is None:
            raise InvalidInput(f"{place}: the rating must be good, bad or empty", "BAD_RATINGS")
        if not (kind := next((kind for kind in ("model", "person") if kind in kinds[row["rater"]]), None)):
            raise InvalidInput(
                f"{ratings.name} does not say who rated; put person or model in its rater_kind column, or use --by",
                "UNKNOWN_RATER_KIND",
            )
        marks.append(Mark(place, row["item"].lower(), row["rater"], kind, good))
    if not marks:
        raise InvalidInput(f"{ratings.name} has no ratings; put good or bad in its rating column", "NO_RATINGS")
    return marks


def _rows(name: str, sheet: str) -> Iterator[tuple[str, dict[str, str]]]:
    lines = io.StringIO(sheet.removeprefix("\ufeff"), newline="").readlines()
    try:
        start, delimiter, header = _find_header(name, lines)
        # Strict, since a quote that is never closed would swallow the ratings after it.
        reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
        for cells in reader:
            place = f"{name}, line {start + reader.line_num}"
            if any(cell.strip() for cell in cells[len(header) :]):
                raise InvalidInput(f"{place}: more cells than columns; quote a text that holds a comma", "BAD_RATINGS")
            row = dict(zip(header, cells, strict=False))
            if _column_name(row.get("item", "")) != "item":
                yield place, {column: " ".join(row.get(column, "").split()) for column in _COLUMNS}
    except csv.Error:
        raise InvalidInput(f"{name} has a stray or unclosed quote; save it from a spreadsheet", "BAD_RATINGS") from None


def _find_header(name: str, lines: list[str]) -> tuple[int, str, list[str]]:
    """The line after the header, the delimiter, and the columns' names."""
    for number, line in enumerate(lines[:_HEADER_WITHIN], 1):
        for delimiter in ",;\t|":
            header = [_column_name(cell) for cell in next(csv.reader([line], delimiter=delimiter), [])]
            if {"item", "rating"} <= set(header):
                if twice := [column for column in _COLUMNS if header.count(column) > 1]:
                    raise InvalidInput(f"{name} has two {twice[0]} columns; use a file for each rater", "BAD_RATINGS")
                return number, delimiter, header
    raise InvalidInput(f"{name} has no header with the columns item and rating; save it as CSV in UTF-8", "BAD_RATINGS")


def _column_name(cell: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", cell.lower()))
