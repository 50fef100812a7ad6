"""Normalises columns of text (Unicode form, spaces, invisible characters), doing costly work only where needed."""

from collections.abc import Callable
from typing import Any, cast

import polars as pl

from phrasemill.text.words import INVISIBLE

NOT_PLAIN = r"[^ -~]|^ | $|  "
_COLOUR = "\x1b\\[[0-9;]*[mK]"  # A terminal's codes, as `grep --color` leaves them.
_FRACTION, _RAISED = "[¼-¾⅐-⅟↉]", "⁰¹²³⁴-⁹"
_MERGING = f"{_FRACTION}|[0-9]⁻?[{_RAISED}]|[™℠]"


def patched(texts: pl.Series, pattern: str, change: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """`texts`, with a costly `change` made only to those that match `pattern`."""
    where = texts.str.contains(pattern).arg_true()
    return texts.clone().scatter(where, change(texts.gather(where))) if len(where) else texts


def refined(texts: pl.Series, maybe: pl.Series, test: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """The result of a costly `test` that only the texts marked `maybe` can pass."""
    return maybe.scatter(maybe.arg_true(), test(texts.filter(maybe))) if maybe.any() else maybe


def tidy(texts: pl.Series, form: str) -> pl.Series:
    """Texts in a Unicode normal form, with single spaces and no invisible characters."""

    def change(some: pl.Series) -> pl.Series:
        some = some.str.replace_all(f"{_COLOUR}|{INVISIBLE}", "")
        some = (patched(some, _MERGING, _kept_apart) if form == "NFKC" else some).str.normalize(cast(Any, form))
        return some.str.replace_all(r"[\s\x1c-\x1f]{2,}|[[\s\x1c-\x1f]&&[^ ]]", " ").str.strip_chars(" ")

    return patched(texts.fill_null(""), NOT_PLAIN, change)


def fold(texts: pl.Series) -> pl.Series:
    """The form in which rules and measures read texts: tidy, in NFKC and in lower case."""
    return tidy(texts, "NFKC").str.to_lowercase()


def _kept_apart(texts: pl.Series) -> pl.Series:
    """NFKC that keeps a fraction or a power apart from the digit before it. Alone, it turns `10²` into `102`."""
    texts = texts.str.replace_all(f"([0-9])({_FRACTION})", "${1} ${2}").str.replace_all("[™℠]", "")
    texts = texts.str.replace_all(f"([0-9])(⁻?[{_RAISED}]{{1,2}}(?:[^{_RAISED}]|$))", "${1}^${2}")
    return texts.str.normalize("NFKC").str.replace_all("⁄", "/", literal=True)
