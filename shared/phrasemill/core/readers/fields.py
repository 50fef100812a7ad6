"""Finds the fields of JSON records: their dotted names, their values, and where in a file new ones first appear."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import polars as pl

Path = tuple[str | int, ...]
"""The keys that lead to a value. A number is a place in a list, from 0."""

_STRING = r'"(?:[^"\\]|\\.)*"'
_TOKEN = re.compile(rf"({_STRING})(?:\s*(:)\s*(\{{?))?")
_MAX_KEY_CHARS = 50_000  # Of their patterns: some 1,000 keys. Records with more have data for keys.
_LINES_A_ROUND = 10
_MAX_DEPTH = 8
_MAX_ITEMS = 10


def leaves(value: Any, named: Sequence[str] = (), path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Each value of a record that is no object, no list of objects, and no list of which an item is `named`."""
    if len(path) > _MAX_DEPTH:
        return
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from leaves(inner, named, (*path, key))
    elif isinstance(value, list) and (
        any(isinstance(item, dict) for item in value) or any(name.startswith(f"{dotted(path)}.") for name in named)
    ):
        for place, item in enumerate(value[:_MAX_ITEMS]):
            yield from leaves(item, named, (*path, place))
    else:
        yield path, value


def dotted(path: Path) -> str:
    return ".".join(map(str, path)).encode(errors="replace").decode()


def value_at(value: Any, path: Path) -> Any:
    for key in path:
        if isinstance(key, int):
            value = value[key] if isinstance(value, list) and key < len(value) else None
        else:
            value = value.get(key) if isinstance(value, dict) else None
    return value


def column_at(path: Path) -> pl.Expr:
    column = pl.selectors.by_name(str(path[0])).as_expr()
    for key in path[1:]:
        column = column.struct.field(str(key))
    return column


def struct_of(dtypes: dict[Path, Any]) -> pl.Struct:
    """The type of a record that has only these paths, none of which goes through a list."""
    heads = dict.fromkeys(path[0] for path in dtypes)
    inner = {head: {path[1:]: dtype for path, dtype in dtypes.items() if path[0] == head} for head in heads}
    return pl.Struct({str(head): rest.get(()) or struct_of(rest) for head, rest in inner.items()})


def lines_with_new_keys(frames: Iterable[pl.DataFrame]) -> Iterator[tuple[int, str]]:
    """Numbered lines, among them each that is the first to have some key, or to have an object under it.

    One regular expression passes over the other lines, many times as fast as parsing them.
    """
    keys: set[str] = set()
    for frame in frames:
        while sum(map(len, keys)) < _MAX_KEY_CHARS:
            seen = "|".join([rf'[^"]|{_STRING}\s*(?:[^:\s"]|$)', *sorted(keys)])
            frame = frame.filter(~pl.col("text").str.contains(f"^(?:{seen})*$"))
            for number, line in frame.head(_LINES_A_ROUND).iter_rows():
                keys |= {_key_pattern(key, brace) for key, colon, brace in _TOKEN.findall(line) if colon}
                yield number, line
            if not len(frame := frame.slice(_LINES_A_ROUND)):
                break


def _key_pattern(key: str, brace: str) -> str:
    return rf"{pl.escape_regex(key)}\s*:\s*" + (r"\{" if brace else rf'(?:{_STRING}|[^{{"\s])')
