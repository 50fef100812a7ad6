"""Helpers for the cleaning rules: limits on length, and the canonical form under which two texts are repeats."""

import polars as pl

from phrasemill.text import overlap
from phrasemill.text.tidying import patched as patched
from phrasemill.text.tidying import refined as refined
from phrasemill.text.tidying import tidy as tidy


def rewritten(texts: pl.Series, pattern: str, replacement: str) -> pl.Series:
    """`replace_all` for a pattern that few texts match: the others are not copied."""
    return patched(texts, pattern, lambda some: some.str.replace_all(pattern, replacement))


def too_long(texts: pl.Series, words: int, chars: int) -> pl.Series:
    def test(some: pl.Series) -> pl.Series:
        return (word_counts(some) > words) | (some.str.len_chars() > chars)

    return refined(texts, texts.str.len_bytes() > min(2 * words, chars), test)


def word_counts(texts: pl.Series) -> pl.Series:
    return texts.str.count_matches(" ", literal=True) + 1


def has_no_information(texts: pl.Series) -> pl.Series:
    return refined(texts, ~texts.str.contains("[a-zA-Z]"), lambda some: ~some.str.contains(r"[\p{L}\p{N}]"))


def canonical(texts: pl.Series, ignore: str) -> pl.Series:
    """Tidy texts without what is ignored, so that repeats are equal."""
    if ignore == "punctuation":
        return overlap.skeletons(texts)
    if ignore == "word_order":
        return overlap.unordered(texts)
    return texts.str.to_lowercase() if ignore == "case" else texts
