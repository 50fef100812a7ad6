"""Decides which column holds the text, the user and so on: by the options, by the header, or by the cells."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from phrasemill.core.errors import InvalidInput
from phrasemill.core.readers import cells, column_checks, known
from phrasemill.core.readers.cells import Rows, is_number, mostly
from phrasemill.core.readers.known import Export
from phrasemill.core.readers.source import SourceFile, Want

ROLES = {"queries": ("user", "users", "count", "time"), "groups": ("label", "score"), "texts": ()}
"""The columns that are read beside the text."""
_DETAILS = ("date", "results")
_NAMES = {"user": ("person", "device")}
_ALL_NAMES = ("query", "source", "target", "peer", "person", "device", "users", "count", "label", "score")


@dataclass(frozen=True)
class Columns:
    texts: Sequence[int] | None
    """The positions of the text columns. None stands for all the cells of a row, however many."""
    extras: dict[str, int] = field(default_factory=dict)
    """The position of each of `ROLES` that the file has."""
    width: int = 0
    """How many cells a row may have, where that is known."""


def roles(source: SourceFile) -> tuple[str, ...]:
    return (*ROLES[source.want], *(_DETAILS if source.in_detail else ()))


def is_header(source: SourceFile, row: Sequence[str]) -> bool:
    """Whether the cells name the text columns that are wanted."""
    if given := [known.plain(name) for name in source.options.columns if not name.isdecimal()]:
        return set(given) <= set(map(known.plain, row))
    return not any(map(is_number, row)) and _are_known(source.want, *row)


@functools.lru_cache(128)  # The first rows are tried with each delimiter, which splits most of them alike.
def _are_known(want: Want, *names: str) -> bool:
    query = want != "groups" and bool(known.find(names, "query"))
    return query or (want != "queries" and len(_group_columns(names)) > 1)


def is_query_name(cell: str) -> bool:
    """Whether the cell is a name such as `query`, and no everyday word such as `text`."""
    return any(known.tiers([cell], "query")[:2])


def known_names(row: Sequence[str]) -> int:
    return len(known.find_all(row, *_ALL_NAMES))


def candidates(names: Sequence[str], role: str) -> list[int]:
    """Every column whose name could stand for a role, the likeliest first."""
    return known.find_all(names, *_NAMES.get(role, [role]))


def by_name(source: SourceFile, header: Sequence[str], rows: Rows = (), export: Export | None = None) -> Columns:
    """Choose the columns by the header. `rows` are the first ones under it that are not blank."""
    export = export or Export()
    texts = [_position(source, name, header) for name in source.options.columns]
    if not texts and source.want != "groups":
        texts = [header.index(export.text)] if export.text else known.find(header, "query")
        if len(texts) > 1:
            raise choose(source, "more than one column could hold the queries", [header[i] for i in texts])
    if not texts and source.want == "queries" and not source.per_user and len(urls := known.find(header, "url")) == 1:
        texts = _of_urls(source, header, urls[0], rows)
    if not texts and source.want != "queries":
        texts = known.find(header, "list") or _group_columns(header)
        if len(known.find([header[i] for i in texts], "source")) > 1:
            raise choose(source, "more than one column could hold the source", header)
    if not texts and len(header) == 1:
        texts = [0]
    if not texts:
        raise choose(source, "no column has a name that says it holds the text", header)
    found = {role: known.find(header, *_NAMES.get(role, [role])) for role in ROLES[source.want]}
    found |= _details(source, header, rows, found) if source.in_detail else {}
    chosen = _finish(source, texts, {role: at[0] for role, at in found.items() if at and at[0] not in texts}, header)
    if source.want == "queries" and not source.is_corpus:
        column_checks.check_user(source, header, rows)
        column_checks.check_counts(source, header, rows, texts[0], chosen.extras, export)
    elif source.want == "groups":
        column_checks.check_labels(source, rows, set(range(len(header))).difference(texts), chosen.extras)
    return replace(chosen, width=len(header))


def _of_urls(source: SourceFile, header: Sequence[str], position: int, rows: Rows) -> list[int]:
    """A column of URLs is the text's if `read.parameter` says where in them the query is."""
    if source.options.parameter:
        return [position]
    if any(re.search(r"\?[^ =]+=", cell) for cell in cells.filled(rows, position)):
        fix = "name the parameter that holds the query with --set read.parameter=NAME, or a column with read.columns=A"
        raise source.error(
            f"it has no column of queries, but URLs in {header[position][:40]!r}; {fix}", "AMBIGUOUS_FILE"
        )
    return []


def _details(
    source: SourceFile, header: Sequence[str], rows: Rows, found: dict[str, list[int]]
) -> dict[str, list[int]]:
    """The columns of the time of day, the date beside it, and the count of results.

    A column such as `results` may hold anything, so it must hold numbers. With `per_user` the rows may not decide that.
    """
    dates = known.tiers(header, "time")[-1]
    clocks = [i for i in found["time"] if i not in dates] or known.find(header, "clock")
    has_dates = source.options.time_column != "none" and (clocks or source.options.time_column)
    results = [] if source.per_user else known.find(header, "results")
    results = [i for i in results if mostly(cells.filled(rows, i), is_number)]
    return {"time": clocks or dates, "date": dates if has_dates else [], "results": results}


def by_content(source: SourceFile, rows: Rows) -> Columns:
    """The columns of a table with no header, from its first rows that are not blank."""
    width = max(map(len, rows), default=1)
    blank = [""] * width
    if source.options.columns:
        return _finish(source, [_position(source, name, blank) for name in source.options.columns], {}, blank)
    if width == 1:
        return _finish(source, [0], {}, blank)
    # `n` for each column of numbers and `t` for any other, but for those that only stray rows reach.
    usual = next(size for size in range(1, width + 1) if mostly(rows, lambda row, size=size: len(row) <= size))  # type: ignore[misc]
    shape = "".join("n" if mostly(cells.column(rows, i), is_number) else "t" for i in range(usual))

    def layout(texts: list[int], **extras: int) -> Columns:
        return replace(_finish(source, texts, extras, blank), width=usual)

    if source.want != "groups" and not source.per_user:
        if shape == "nt" or (shape == "nttt" and mostly(cells.column(rows, 2), re.compile(r"D\d+").fullmatch)):
            return layout([1])  # ORCAS
        if shape == "tn":
            chosen = layout([0], count=1)
            if source.want == "queries":
                column_checks.check_counts(source, blank, rows, 0, chosen.extras, Export())
            return chosen
    if source.want != "queries":
        if shape in ("nttn", "ntt") and mostly(rows, lambda row: row[0].strip() in ("0", "1")):
            return layout([1, 2], label=0)  # Wang et al.
        if shape == "ttn":  # ParaNMT has scores.
            labelled = set(cells.filled(rows, 2)) <= {"0", "1"}
            return layout([0, 1], label=2) if labelled else layout([0, 1], score=2)
        for label, texts in [(2, [0, 1]), (0, [1, 2])]:
            if width == 3 and len(rows) > 1 and cells.are_labels(cells.column(rows, label)):
                return layout(texts, label=label)
        if "n" not in shape and 2 * sum(any(map(is_number, row)) for row in rows) <= len(rows):
            return _finish(source, None, {}, blank)
    raise choose(source, f"it has {width} columns and no header with a known name", [])


def _finish(source: SourceFile, texts: list[int] | None, extras: dict[str, int], header: Sequence[str]) -> Columns:
    if source.want == "queries" and texts and len(texts) > 1:
        raise InvalidInput("queries come from one column; give read.columns one name", "INVALID_OPTION")
    for role in roles(source):
        if (name := getattr(source.options, f"{role}_column")) == "none":
            extras.pop(role, None)
        elif name:
            position = _position(source, name, header)
            extras = {other: i for other, i in extras.items() if i != position} | {role: position}
    return Columns(texts, {role: extras[role] for role in roles(source) if role in extras})


def _group_columns(names: Sequence[str]) -> list[int]:
    sources, targets, peers = (known.find(names, role) for role in ("source", "target", "peer"))
    if len(peers) > 1:
        return sorted(peers, key=lambda i: (len(known.plain(names[i])), known.plain(names[i])))
    return sources + targets if targets and len(sources + targets) > 1 else []


def _position(source: SourceFile, name: str, header: Sequence[str]) -> int:
    found = [i for i, cell in enumerate(header) if cell == name]
    found = found or [i for i, cell in enumerate(header) if cell and known.plain(cell) == known.plain(name)]
    if len(found) == 1:
        return found[0]
    if name.isdecimal() and 1 <= int(name) <= len(header):
        return int(name) - 1
    problem = f"{'more than one' if found else 'no'} column is called {name[:80]!r}"
    fix = f"give a name from its header, or a number up to {len(header)}; if it is another file's, add read.only=FILE"
    raise source.error(f"{problem}; {fix}", "NO_SUCH_COLUMN")


def choose(source: SourceFile, problem: str, names: Sequence[str]) -> InvalidInput:
    """The error that asks which columns hold the text."""
    among = f" (it has {', '.join(repr(name[:40]) for name in names[:12])})" if names else ""
    example = "A,B" if source.want == "groups" else "A"
    fix = f"choose by name or number with --set read.columns={example}"
    if not names and source.want == "queries":
        fix += " (and any user ids with read.user_column=B)"
    if not names and source.want != "groups":
        fix += "; or, if each whole line is a text, --set read.format=lines"
    return source.error(f"{problem}{among}; {fix}", "AMBIGUOUS_FILE")
