"""Rejoining text that a tokeniser took apart, with Moses' detokeniser. Text that shows no sign of one stays as it is."""

import functools
from typing import Any

import polars as pl

from phrasemill.cleaning.normalize import patched

_BRACKETS = {"-lrb-": "(", "-rrb-": ")", "-lsb-": "[", "-rsb-": "]", "-lcb-": "{", "-rcb-": "}"}
_CLITIC = r"(?i-u:n't|'(?:s|m|d|ll|re|ve))"
_MARK = r"[,.?!:;%]+"
_SPLIT_WORD = r"(?i-u:\b(gon|wan) (na)\b|\b(got) (ta)\b)"
_TREEBANK = r"(?i-u:-[lr][rsc]b-)|(?:^| )(?:``?|'')(?: |$)"
_TOKENISED = rf" (?:{_MARK}|{_CLITIC}|\))(?: |$)|{_TREEBANK}|{_SPLIT_WORD}"
_LOOSE = rf" ((?:{_CLITIC}|{_MARK})(?: |$))"
_PAIRED = r"""(?:^| )(?:[\p{Sc}(\[{¿¡]+|['"„“`]+|[)\]}\\]+)(?: |$)"""


def detokenize(texts: pl.Series) -> pl.Series:
    """`texts` must be tidy."""
    return patched(texts, _TOKENISED, _rejoin)


def _rejoin(texts: pl.Series) -> pl.Series:
    texts = patched(texts, _TREEBANK, _plain_marks)
    texts = patched(texts, _SPLIT_WORD, lambda some: some.str.replace_all(_SPLIT_WORD, "${1}${2}${3}${4}"))
    texts = patched(texts, _PAIRED, _moses)
    # Moses leaves the Treebank's `n't` apart. For the other tokens here it does just this, far more slowly.
    texts = texts.str.replace_all(_LOOSE, "${1}")
    return patched(texts, _LOOSE, lambda some: some.str.replace_all(_LOOSE, "${1}"))  # Matches cannot overlap.


def _plain_marks(texts: pl.Series) -> pl.Series:
    marks = _BRACKETS | {"``": '"', "''": '"', "`": "'"}
    return texts.str.replace_many(marks, ascii_case_insensitive=True, leftmost=True)


def _moses(texts: pl.Series) -> pl.Series:
    return pl.Series([_detokenizer().detokenize(text.split(" "), unescape=False) for text in texts])


@functools.cache
def _detokenizer() -> Any:
    from sacremoses import MosesDetokenizer

    return MosesDetokenizer("en")
