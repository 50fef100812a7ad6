"""Which words are public, and so never secret by themselves: those of word lists, short numbers and single letters."""

import functools
from collections.abc import Sequence

import polars as pl

from phrasemill.text import ngrams
from phrasemill.text.word_lists import listed_words

_NEVER_SECRET = r"^(?:.|[0-9]{2}|(?:19|20)[0-9]{2})$"


@functools.cache
def of_language(language: str) -> pl.Series:
    """A list's words, in the form that a log's words take."""
    return ngrams.words(ngrams.table(listed_words(language)))["ngram"]


def is_listed(words: pl.Series, word_lists: Sequence[str], more: pl.Series | None = None) -> pl.Series:
    """`more` has other public words, such as a catalogue's."""
    public = pl.concat([*map(of_language, word_lists), *([] if more is None else [more])])
    return words.is_in(public.implode()) | words.str.contains(_NEVER_SECRET)
