"""Detects personal data in short texts: contact details, identifying numbers, and the user's own patterns.

Cleaning, training and generation all ask here. A verdict depends on the text alone, and not on its case. Every
pattern runs in polars' regex engine, which takes linear time. Names are not detected.
"""

import functools
import operator
import re
import unicodedata
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from types import ModuleType

import polars as pl

from phrasemill.core.errors import InvalidInput
from phrasemill.core.options import WITHHELD
from phrasemill.text.personal import addresses, emails, numbers
from phrasemill.text.personal.rule import Check, Rule
from phrasemill.text.tidying import fold, patched, refined
from phrasemill.v1.personal_pb2 import PersonalDataOptions

HINT = f"[0-9]|{emails.SIGN}"
"""A cheap pattern that every folded text matches, if a built-in rule finds something in it."""

KINDS = (emails, numbers, addresses)
"""Each has `RULES`, and a `SIGN` that matches wherever they find something, but in far fewer texts than `HINT`."""
_FOR_NUMBERS = ThreadPoolExecutor(pl.thread_pool_size(), "personal")
"""The number rules get threads of their own, because polars caches only 32 compiled regexes for each thread.

On one thread all rules would be compiled again for each frame, and cleaning would take about a tenth longer.
"""

_SAME = {
    **{"ß": "ss", "ς": "σ", "ı": "i", "\u0307": ""},  # What upper case and back would change.
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212", "-"),
    **{chr(zero + digit): str(digit) for zero in (0x660, 0x6F0, 0x966, 0x9E6, 0xE50) for digit in range(10)},
}
"""Characters that are matched as others. The digits are those of Arabic, Persian, Devanagari, Bengali and Thai."""
_NOT_UNIFIED = f"[{''.join(_SAME)}]"


def holds_personal_data(
    texts: pl.Series, options: PersonalDataOptions | None = None, *, is_folded: bool = False
) -> pl.Series:
    """Whether each text seems to hold personal data. `is_folded` says that `fold` has been applied."""
    options = options or PersonalDataOptions()
    texts = texts if is_folded else fold(texts)
    allowed = _unified(fold(pl.Series(options.allow))).to_list() if options.allow else []

    def by_kind(kind: ModuleType, some: pl.Series) -> pl.Series:
        return refined(some, some.str.contains(kind.SIGN), _test(kind.RULES, allowed))

    def by_built_in_rules(some: pl.Series) -> pl.Series:
        some = _unified(some)
        has_number = _FOR_NUMBERS.submit(by_kind, numbers, some.clone())
        return by_kind(emails, some) | by_kind(addresses, some) | has_number.result()

    found = refined(texts, texts.str.contains(f"{HINT}|{_NOT_UNIFIED}"), by_built_in_rules)
    if not options.patterns:
        return found
    texts = _unified(texts)
    own = texts.str.contains(_union(options.patterns))
    if allowed:  # Each pattern on its own, since in their union an allowed match could hide a longer one.
        doubtful = own & texts.str.contains_any(allowed)
        rules = (Rule(_union([pattern])) for pattern in options.patterns)
        own = (own & ~doubtful) | refined(texts, doubtful, _test(rules, allowed))
    return found | own


def check(options: PersonalDataOptions) -> None:
    """Refuse patterns and terms that cannot work. An error gives an item's number, since its text may be sensitive."""
    if WITHHELD in (*options.patterns, *options.allow):
        raise _invalid(f"has {WITHHELD}, which a report shows in place of your patterns and terms; put them back")
    for place in (_unified(fold(pl.Series(options.allow, dtype=pl.String))) == "").arg_true():
        raise _invalid(f"has a blank term in `allow`, number {place + 1}; remove it")
    for number, pattern in enumerate(options.patterns, 1):
        if problem := _problem(pattern) or _problem(_union([pattern])):
            raise _invalid(f"cannot use pattern number {number} ({problem}); mend it, in the syntax of Rust's regex")
    if options.patterns and (problem := _problem(_union(options.patterns))):
        raise _invalid(f"cannot use its patterns together ({problem}); give fewer or simpler ones")


def _invalid(problem: str) -> InvalidInput:
    return InvalidInput(f"the option `personal` {problem}", "INVALID_OPTION")


def _problem(pattern: str) -> str | None:
    try:
        matches_nothing = pl.Series([""]).str.contains(pattern).item()
    except pl.exceptions.ComputeError as error:
        reason = re.search(r"^error: (.*)|exceeds size limit", str(error), re.MULTILINE)
        return (reason[1] or "too large") if reason else "not valid"
    return "it matches an empty text" if matches_nothing else None


def _test(rules: Iterable[Rule], allowed: list[str]) -> Check:
    return lambda texts: functools.reduce(operator.or_, (rule.finds(texts, allowed) for rule in rules))


def _union(patterns: Iterable[str]) -> str:
    """The user's patterns as one. Their characters are folded as a text's are, so that `Straße` matches."""

    def folded(character: re.Match[str]) -> str:
        lower = unicodedata.normalize("NFKC", character[0]).lower()
        return re.escape(lower.translate(str.maketrans(_SAME)))

    return re.sub(r"[^\x00-\x7f]", folded, "|".join(f"(?i:{pattern})" for pattern in patterns))


def _unified(texts: pl.Series) -> pl.Series:
    return patched(texts, _NOT_UNIFIED, lambda some: some.str.replace_many(_SAME))
