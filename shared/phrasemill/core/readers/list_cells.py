"""Parses cells that hold a list of texts, as pandas and Hugging Face's datasets write one to CSV."""

import ast
import json
import re
from contextlib import suppress

import polars as pl

_STRING = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_LIST = rf"^\s*\[\s*(?:{_STRING}\s*,?\s*)*\]\s*$"  # NumPy writes no commas.


def spread(groups: pl.Series) -> pl.Series:
    """Groups in which each such cell is replaced by its texts."""
    if not groups.explode().str.starts_with("[").any():
        return groups
    where = groups.list.eval(pl.element().str.contains(_LIST)).list.any().arg_true()
    changed = [[text for cell in group for text in _texts(cell)] for group in groups.gather(where).to_list()]
    order = pl.int_range(len(groups), eager=True).scatter(where, range(len(groups), len(groups) + len(where)))
    return pl.concat([groups, pl.Series(groups.name, changed, groups.dtype)]).gather(order)


def _texts(cell: str | None) -> list[str | None]:
    if not cell or not re.match(_LIST, cell):
        return [cell]
    return [_unescaped(literal).encode(errors="replace").decode() for literal in re.findall(_STRING, cell)]


def _unescaped(literal: str) -> str:
    """A string literal's text. JSON is tried first, as it writes an emoji as two escapes that Python keeps apart."""
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError):
            return str(parse(literal))
    return literal[1:-1]
