"""Which column holds what: by the options, by the columns' names or, with no header, by what the cells look like."""

import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from phrasemill.core.errors import InvalidInput
from phrasemill.core.readers.source import SourceFile, Want

Rows = Sequence[Sequence[str]]

# Names are compared in lower case, without spaces or punctuation. In each list, an earlier entry wins.
_QUERY = [
    "(top|search|user|raw)?quer(y|ies)(text|string)?|(site|customer)?search(term|phrase)s?|"
    "(häufigste)?suchanfragen?|suchbegriffe?|requêtes?(lesplusfréquentes)?|consultas?(principales)?",
    "(search)?keywords?",
    "text|sentence|question|utterance",
    "q|term|search|phrase",
]
_EXTRAS = {
    "user": ["anonid|userid|user|uid|userpseudoid|visitorid|clientid|customerid|username"],
    "users": ["(total|unique|distinct)?users"],
    "count": ["count|freq|frequency|(total|unique)?searches|(search)?volume", "impressions|impr", "clicks"],
    "label": ["isduplicate|duplicate|isparaphrase", "label|quality", "target|issimilar|ismatch|issame"],
    "score": ["(para|paraphrase|paragram|similarity)?score|similarity"],
}
_SOURCE = "source|src|(source|original|input)(text|sentence)?|text|sentence|question|query"
_TARGET = r"(target|tgt|paraphrase|rewrite|rewritten|translation|output|reference|ref)(text|sentence|s|\d+)?"
_PEER = r"(question|sentence|sent|text|query|caption)(\d+|a|b)|[qs]\d|\d+string"
_LIST = "texts|sentences|captions|questions"
YES = ["1", "true", "yes", "y", "duplicate", "paraphrase"]
NO = ["0", "false", "no", "n", "not_duplicate", "not duplicate", "not_paraphrase"]
_NUMBER = re.compile(r"[-+]?(\d[\d,.]*|\.\d+)([eE][-+]?\d+)?%?")


@dataclass(frozen=True)
class Columns:
    texts: Sequence[int] | None
    """The positions of the text columns. None stands for all the cells of a row, however many."""
    extras: dict[str, int] = field(default_factory=dict)
    """The positions of `user`, `users`, `count`, `label` and `score`, where the file has them."""
    width: int = 0
    """How many cells a row may have, where that is known."""


def is_header(source: SourceFile, cells: Sequence[str]) -> bool:
    """Whether the cells name the text columns that are wanted."""
    names = [_plain(cell) for cell in cells]
    if given := [_plain(name) for name in source.options.columns if not name.isdecimal()]:
        return set(given) <= set(names)
    if any(is_number(cell) for cell in cells):
        return False
    return _are_known(source.want, *names)


@functools.lru_cache(128)  # The first rows are tried with each delimiter, which splits most of them alike.
def _are_known(want: Want, *names: str) -> bool:
    query = want != "groups" and bool(_find(names, _QUERY))
    return query or (want != "queries" and len(_group_columns(names)) > 1)


def is_query_name(cell: str) -> bool:
    """Whether the cell is a name such as `query`, and no everyday word such as `text`."""
    return bool(_find([_plain(cell)], _QUERY[:2]))


def known_names(cells: Sequence[str]) -> int:
    patterns = [*_QUERY, _SOURCE, _TARGET, _PEER, *(tier for tiers in _EXTRAS.values() for tier in tiers)]
    return len(_find([_plain(cell) for cell in cells], ["|".join(patterns)]))


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell.strip()) is not None


def mostly(rows: Rows, test: Callable[[Sequence[str]], object]) -> bool:
    """Whether nine rows in ten pass, so that a stray line does not hide a layout."""
    return bool(rows) and sum(bool(test(row)) for row in rows) >= 0.9 * len(rows)


def by_name(source: SourceFile, header: Sequence[str], rows: Rows = ()) -> Columns:
    """`rows` are the first ones under the header that are not blank."""
    names = [_plain(cell) for cell in header]
    texts = [_position(source, name, header) for name in source.options.columns]
    if not texts and source.want != "groups":
        texts = _find(names, _QUERY)
        if len(texts) > 1:
            raise _choose(source, "more than one column could hold the queries", [header[i] for i in texts])
    if not texts and source.want != "queries":
        texts = _find(names, [_LIST]) or _group_columns(names)
        if len(_find([names[i] for i in texts], [_SOURCE])) > 1:
            raise _choose(source, "more than one column could hold the source", header)
    if not texts and len(header) == 1:
        texts = [0]
    if not texts:
        raise _choose(source, "no column has a name that says it holds the text", header)
    extras = {role: found[0] for role, tiers in _EXTRAS.items() if (found := _find(names, tiers))}
    chosen = _finish(source, texts, {role: i for role, i in extras.items() if i not in texts}, header)
    if source.want == "queries":
        _check_users(source, names, chosen)
    elif source.want == "groups":
        _check_labels(source, len(header), rows, chosen)
    return replace(chosen, width=len(header))


def _check_users(source: SourceFile, names: Sequence[str], chosen: Columns) -> None:
    """Ids of something else, or ids that pass for counts, would make one person's queries seem common."""
    if source.is_corpus or source.options.user_column:
        return
    if len(found := _find(names, _EXTRAS["user"])) > 1:
        numbers = " and ".join(str(i + 1) for i in found)
        fix = "choose the one that stays the same for a person with --set read.user_column=NUMBER"
        raise source.error(f"columns {numbers} could each hold the user; {fix}", "AMBIGUOUS_FILE")
    users, (text,) = chosen.extras.get("users"), chosen.texts or [0]
    if users is not None and names[users] == "users" and users < text and not source.options.users_column:
        fix = "--set read.user_column=users if it holds ids, or read.users_column=users if it counts people"
        raise source.error(f"the column `users` could be read in two ways; {fix}", "AMBIGUOUS_FILE")


def _check_labels(source: SourceFile, width: int, rows: Rows, chosen: Columns) -> None:
    """A label under an unknown name would let pairs that differ in meaning pass for paraphrases."""
    if "label" in chosen.extras or source.options.label_column or len(rows) <= 2:
        return
    for i in set(range(width)).difference(chosen.texts or (), chosen.extras.values()):
        if _holds_labels(rows, i):
            fix = f"--set read.label_column={i + 1} if it says which pairs are paraphrases, or else =none"
            raise source.error(f"column {i + 1} holds only yes and no; {fix}", "AMBIGUOUS_FILE")


def _holds_labels(rows: Rows, position: int) -> bool:
    cells = {"".join(row[position : position + 1]).strip().lower() for row in rows}
    return cells <= {*YES, *NO} and not cells.isdisjoint(NO)


def by_content(source: SourceFile, rows: Rows) -> Columns:
    """The columns of a table with no header, from its first rows that are not blank."""
    width = max(map(len, rows), default=1)
    blank = [""] * width
    if source.options.columns:
        return _finish(source, [_position(source, name, blank) for name in source.options.columns], {}, blank)
    if width == 1:
        return _finish(source, [0], {}, blank)
    shape = "".join("n" if mostly(rows, _number_at(i)) else "t" for i in range(width)).rstrip("t")
    sizes = [size for size in range(2, 5) if mostly(rows, lambda row, size=size: len(row) == size)]  # type: ignore[misc]
    shape = shape.ljust(sizes[0], "t") if shape and sizes else shape

    def known(texts: list[int], **extras: int) -> Columns:
        return replace(_finish(source, texts, extras, blank), width=sizes[0] if sizes else 0)

    if source.want != "groups":
        if shape == "nt" or (shape == "nttt" and mostly(rows, lambda row: re.fullmatch(r"D\d+", "".join(row[2:3])))):
            return known([1])  # ORCAS
        if shape == "tn":
            return known([0], count=1)
    if source.want != "queries":
        if shape in ("nttn", "ntt") and mostly(rows, lambda row: row[0].strip() in ("0", "1")):
            return known([1, 2], label=0)  # Wang et al.
        if shape == "ttn":  # ParaNMT has scores.
            labelled = all(row[2].strip() in ("0", "1") for row in rows if len(row) > 2)
            return known([0, 1], label=2) if labelled else known([0, 1], score=2)
        for label, texts in [(2, [0, 1]), (0, [1, 2])]:
            if width == 3 and len(rows) > 1 and _holds_labels(rows, label):
                return known(texts, label=label)
        if not shape and 2 * sum(any(map(is_number, row)) for row in rows) <= len(rows):
            return _finish(source, None, {}, blank)
    raise _choose(source, f"it has {width} columns and no header with a known name", [])


def _number_at(position: int) -> Callable[[Sequence[str]], bool]:
    return lambda row: position < len(row) and is_number(row[position])


def _finish(source: SourceFile, texts: list[int] | None, extras: dict[str, int], header: Sequence[str]) -> Columns:
    if source.want == "queries" and texts and len(texts) > 1:
        raise InvalidInput("queries come from one column; give read.columns one name", "INVALID_OPTION")
    roles = {"queries": ("user", "users", "count"), "groups": ("label", "score"), "texts": ()}[source.want]
    for role in roles:
        if (name := getattr(source.options, f"{role}_column", "")) == "none":
            extras.pop(role, None)
        elif name:
            position = _position(source, name, header)
            extras = {other: i for other, i in extras.items() if i != position} | {role: position}
    return Columns(texts, {role: extras[role] for role in roles if role in extras})


def _group_columns(names: Sequence[str]) -> list[int]:
    sources, targets, peers = (_find(names, [pattern]) for pattern in (_SOURCE, _TARGET, _PEER))
    if len(peers) > 1:
        return sorted(peers, key=lambda i: (len(names[i]), names[i]))
    return sources + targets if targets and len(sources + targets) > 1 else []


def _find(names: Sequence[str], tiers: list[str]) -> list[int]:
    matches = ([i for i, name in enumerate(names) if re.fullmatch(tier, name)] for tier in tiers)
    return next(filter(None, matches), [])


def _position(source: SourceFile, name: str, header: Sequence[str]) -> int:
    found = [i for i, cell in enumerate(header) if cell == name]
    found = found or [i for i, cell in enumerate(header) if cell and _plain(cell) == _plain(name)]
    if len(found) == 1:
        return found[0]
    if name.isdecimal() and 1 <= int(name) <= len(header):
        return int(name) - 1
    problem = f"{'more than one' if found else 'no'} column is called {name[:80]!r}"
    raise source.error(f"{problem}; give a name from its header, or a number up to {len(header)}", "NO_SUCH_COLUMN")


def _choose(source: SourceFile, problem: str, names: Sequence[str]) -> InvalidInput:
    among = f" (it has {', '.join(repr(name[:30]) for name in names[:12])})" if names else ""
    example = "A,B" if source.want == "groups" else "A"
    fix = f"choose by name or number with --set read.columns={example}"
    if not names and source.want != "groups":
        fix += ", or take whole lines with --set read.format=lines"
    return source.error(f"{problem}{among}; {fix}", "AMBIGUOUS_FILE")


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name[:200].lower())
