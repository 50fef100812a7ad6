"""The `Rule` class of the personal-data detector: a regex that proposes matches, and a check that confirms them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import polars as pl

Check: TypeAlias = Callable[[pl.Series], pl.Series]
"""Says of each of some texts whether it passes."""

EDGE = r"(?-u:\b)"
"""The edge of an ASCII word. Chinese has no space before a number, and Unicode's `\\b` is far slower."""
LETTER = "[a-zà-öø-ɏа-яё]"
"""Latin and Cyrillic letters in lower case. A repeat of `\\p{L}` would be slow to compile."""


def one_of(*words: str) -> str:
    """A group that matches any of the patterns in `words`, which spaces separate. `_` stands for a space."""
    return f"(?:{'|'.join(' '.join(words).split()).replace('_', ' ')})"


@dataclass(frozen=True)
class Rule:
    """The regex engine has no look-around. In its place, `pattern` may take in context that `check` then refuses."""

    pattern: str
    check: Check | None = None
    """Which of the pattern's matches count."""
    context: str | None = None
    """A pattern that the text must match too."""

    def finds(self, texts: pl.Series, allowed: list[str]) -> pl.Series:
        """Whether each folded text has a match that counts, and that is not wholly within an `allowed` term."""
        found = texts.str.contains(self.context or self.pattern)
        if not (found.any() and (self.check or self.context or allowed)):
            return found
        matches = pl.DataFrame({"row": found.arg_true(), "text": texts.filter(found)})
        if allowed:
            terms = pl.col("text").str.extract_many(allowed, leftmost=True)
            matches = matches.with_columns(terms=terms.list.join("\n"))
        matches = matches.with_columns(match=pl.col("text").str.extract_all(self.pattern).list.unique())
        matches = matches.explode("match", empty_as_null=False).with_columns(pl.col("match").str.strip_chars(" ,"))
        if allowed:
            matches = matches.filter(_times_matched("text") > _times_matched("terms"))
        if self.check and len(matches):
            matches = matches.filter(self.check(matches["match"]))
        return pl.repeat(False, len(texts), eager=True).scatter(matches["row"], True)


def _times_matched(column: str) -> pl.Expr:
    return pl.col(column).str.count_matches(pl.col("match"), literal=True)
