"""One form for each text, and the keys under which texts count as the same."""

from collections.abc import Callable
from typing import Any, cast

import polars as pl

from phrasemill.text import overlap
from phrasemill.text.privacy import INVISIBLE

NOT_PLAIN = r"[^ -~]|^ | $|  "


def patched(texts: pl.Series, pattern: str, change: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """`texts`, with a costly `change` made only to those that match `pattern`."""
    where = texts.str.contains(pattern).arg_true()
    return texts.clone().scatter(where, change(texts.gather(where))) if len(where) else texts


def rewritten(texts: pl.Series, pattern: str, replacement: str) -> pl.Series:
    """`replace_all` for a pattern that few texts match: the others are not copied."""
    return patched(texts, pattern, lambda some: some.str.replace_all(pattern, replacement))


def tidy(texts: pl.Series, form: str) -> pl.Series:
    """Texts in a Unicode normal form, with single spaces and no invisible characters."""

    def change(some: pl.Series) -> pl.Series:
        some = some.str.replace_all(INVISIBLE, "").str.normalize(cast(Any, form))
        return some.str.replace_all(r"[\s\x1c-\x1f]{2,}|[[\s\x1c-\x1f]&&[^ ]]", " ").str.strip_chars(" ")

    return patched(texts.fill_null(""), NOT_PLAIN, change)


def too_long(texts: pl.Series, words: int, chars: int) -> pl.Series:
    def test(some: pl.Series) -> pl.Series:
        return (word_counts(some) > words) | (some.str.len_chars() > chars)

    return refined(texts, texts.str.len_bytes() > min(2 * words, chars), test)


def word_counts(texts: pl.Series) -> pl.Series:
    return texts.str.count_matches(" ", literal=True) + 1


def has_no_information(texts: pl.Series) -> pl.Series:
    return refined(texts, ~texts.str.contains("[a-zA-Z]"), lambda some: ~some.str.contains(r"[\p{L}\p{N}]"))


def refined(texts: pl.Series, maybe: pl.Series, test: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """The result of a costly `test` that only the texts marked `maybe` can pass."""
    where = maybe.arg_true()
    return maybe.scatter(where, test(texts.gather(where))) if len(where) else maybe


def canonical(texts: pl.Series, ignore: str) -> pl.Series:
    """Tidy texts without what is ignored, so that repeats are equal."""
    if ignore == "punctuation":
        return overlap.skeletons(texts)
    if ignore == "word_order":
        words = texts.str.to_lowercase().str.extract_all(r"[\p{L}\p{M}\p{N}\p{So}]+")
        return words.list.sort().list.join(" ")
    return texts.str.to_lowercase() if ignore == "case" else texts
