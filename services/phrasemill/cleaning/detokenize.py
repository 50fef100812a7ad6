"""Detokenises text, such as `do n't -LRB- yet -RRB- .` Text that shows no sign of a tokeniser stays as it is.

Moses' detokeniser places brackets, currency signs and straight quotes. It does not know the Penn Treebank's
spellings, so they are mapped for it. Most texts need only a closed space before a mark, which polars does in bulk.
"""

import functools
from typing import Any

import polars as pl

from phrasemill.cleaning.normalize import patched, rewritten

_CLITIC = r"(?:(?i-u:n)['’](?i-u:t)|['’](?i-u:s|m|d|ll|re|ve))"
_LOOSE = rf" ({_CLITIC}(?:[ ,.?!:;)”]|$)|[,.?!:;%]+['’”]*(?: |$))"
_SPLIT_WORD = r"(?i-u:\b(gon|wan) (na)\b|\b(got) (ta)\b)"
_TREEBANK = r"(?i-u:-[lr][rsc]b-)|(?:^| )(?:``?|'')(?: |$)"
_ESCAPED = r"(?:^| )&(?:apos;|quot;(?: |$)|(?:amp|lt|gt|#91|#93|#124); )| @[-,.]@ "
_CURLY = r"(?:^| )(?:“ [^“”„]+ ”|‘ [^‘’]+ ’)(?: |$)"
TOKENISED = rf"{_LOOSE}|{_TREEBANK}|{_SPLIT_WORD}|{_ESCAPED}|{_CURLY}| \)(?: |$)"
_FOR_MOSES = r"""(?:^| )(?:[\p{Sc}(\[{¿¡]+|['"„“`]+|[)\]}]+)(?: |$)"""

_OPEN, _CLOSE = "\x01", "\x02"  # Stand for quotes whose side is known. Tidy text never holds them.
_QUOTE = f"[{_OPEN}{_CLOSE}]"
_SPELLINGS = {"-lrb-": "(", "-rrb-": ")", "-lsb-": "[", "-rsb-": "]", "-lcb-": "{", "-rcb-": "}"}
_SPELLINGS |= {"``": _OPEN, "''": _CLOSE}
_ESCAPES = {"&apos;": "'", "&quot;": '"', "&amp;": "&", "&lt;": "<", "&gt;": ">"}
_ESCAPES |= {"&#91;": "[", "&#93;": "]", "&#124;": "|"}
_PLAIN = f"[^{_OPEN}{_CLOSE}]*"
_CSV_CELL = f"^{_QUOTE} {_PLAIN}(?:{_QUOTE} {_QUOTE}{_PLAIN})+ {_QUOTE}$"


def detokenize(texts: pl.Series) -> pl.Series:
    """`texts` must be tidy."""
    return patched(texts, TOKENISED, _rejoin)


def _rejoin(texts: pl.Series) -> pl.Series:
    texts = rewritten(texts, _SPLIT_WORD, "${1}${2}${3}${4}")
    texts = patched(texts, _ESCAPED, _unescaped)
    texts = patched(texts, _CURLY, _with_quotes_closed)
    texts = patched(texts, _TREEBANK, _from_treebank)
    texts = patched(texts, _FOR_MOSES, _moses)
    return rewritten(_closed(texts), f"{_OPEN} ?| ?{_CLOSE}", '"')


def _closed(texts: pl.Series) -> pl.Series:
    """Matches cannot overlap, so each pass closes every other gap in a run of marks."""
    return patched(texts.str.replace_all(_LOOSE, "${1}"), _LOOSE, _closed)


def _unescaped(texts: pl.Series) -> pl.Series:
    """Moses' tokeniser escapes marks, splits `don 't` after the n, and may set hyphens apart as `@-@`."""
    texts = texts.str.replace_all(" @([-,.])@ ", "${1}").str.replace_all("([nN]) (&apos;[tT]\\b)", "${1}${2}")
    feet = patched(texts, r"^(?:[^&]|[0-9] &apos; |&[^a]|&apos;[a-z])*(?:[0-9] &apos;)?$", _with_feet_closed)
    return feet.str.replace_many(_ESCAPES)


def _with_feet_closed(texts: pl.Series) -> pl.Series:
    """Where every lone apostrophe follows a number, none is a quote."""
    return texts.str.replace_all("([0-9]) &apos;", "${1}'")


def _with_quotes_closed(texts: pl.Series) -> pl.Series:
    """Only a pair shows which way a curly quote faces, since German closes with the one that opens in English."""
    return texts.str.replace_all("“ ([^“”„]+) ”", "“${1}”").str.replace_all("‘ ([^‘’]+) ’", "‘${1}’")


def _from_treebank(texts: pl.Series) -> pl.Series:
    texts = texts.str.replace_many(_SPELLINGS, ascii_case_insensitive=True)
    texts = patched(texts, _CSV_CELL, _without_csv_quoting)
    texts = rewritten(texts, r" ` (s|t|m|d|ll|re|ve)( |$)", "'${1}${2}")
    return rewritten(texts, r"(^| )` ([^`]+?) '( |$)", "${1}'${2}'${3}")


def _without_csv_quoting(texts: pl.Series) -> pl.Series:
    """Wang et al. tokenised Quora's cells with their outer and doubled quotes still on."""
    return texts.str.replace_all(f"^{_QUOTE} | {_QUOTE}$", "").str.replace_all(f"{_QUOTE} {_QUOTE}", '"')


def _moses(texts: pl.Series) -> pl.Series:
    return pl.Series([_detokenizer().detokenize(text.split(" "), unescape=False) for text in texts])


@functools.cache
def _detokenizer() -> Any:
    from sacremoses import MosesDetokenizer

    return MosesDetokenizer("en")
