"""The rule that dates stay: weekdays, months, and words such as `tomorrow` and `next week`."""

import re

from phrasemill.text.faithfulness.wording import Mentions, Wording, compare, table, word_set

DAYS = table(
    """Monday monday mondays; Tuesday tuesday tuesdays tues; Wednesday wednesday wednesdays;
    Thursday thursday thursdays thurs; Friday friday fridays fri; Saturday saturday saturdays; Sunday sunday sundays;
    January january; February february feb; April april; June june; July july; August august aug;
    September september sept sep; October october oct; November november nov; December december dec;
    today; tonight; tomorrow; yesterday; weekend weekends; noon midday; midnight"""
)
_DOUBTFUL = table(
    """Monday mon; Tuesday tue; Wednesday wed; Thursday thu; Saturday sat; Sunday sun; January jan; March march mar;
    April apr; May may; June jun; July jul"""
)
_BEFORE_A_MONTH = word_set("in of since until till during next last early late by before after from")
_RELATIVE = re.compile(
    r"\b(next|following|(?:up|forth)?coming|last|previous|past|prior|this|current|every|each) (?:\w+ )??"
    r"(week|weekend|month|year|(?:mon|tues|wednes|thurs|fri|satur|sun)day)s?\b"
)
_DIRECTIONS = table("next following coming upcoming forthcoming; last previous past prior; this current; every each")
_HINTS = {
    "today": r"now(?:adays)?|(?:curr|pres)ent(?:ly)?|tonight|th(?:is|e|ese) (?:days?|morning|evening|afternoon)",
    "tonight": r"this evening|today",
    "tomorrow": r"(?:next|following) day",
    "yesterday": r"last night|previous day|day before",
    "noon": r"12(?::00)?(?! am)",
    "midnight": r"12(?::00)? am",
    "every week": r"weekly|(?:a|per) week",
    "every month": r"monthly|(?:a|per) month",
    "every year": r"yearly|annual(?:ly)?|(?:a|per) year",
}
_HINT_PATTERNS = {date: re.compile(rf"\b(?:{pattern})\b") for date, pattern in _HINTS.items()}


def changed_date(source: Wording, rewrite: Wording) -> str:
    return compare(_mentions, source, rewrite)


def _mentions(text: Wording) -> Mentions:
    found = Mentions(hinted={date for date, pattern in _HINT_PATTERNS.items() if pattern.search(text.line)})
    for position, token in enumerate(text.tokens):
        if token in DAYS:
            found.stated.add(DAYS[token])
        elif token in _DOUBTFUL:
            before, after = text.at(position - 1), text.at(position + 1)
            is_date = token in ("march", "may") and (before in _BEFORE_A_MONTH or after.isdigit())
            (found.stated if is_date else found.hinted).add(_DOUBTFUL[token])
    for word, period in _RELATIVE.findall(text.line):
        found.stated.add(f"{_DIRECTIONS[word]} {period}")
        if word.endswith("coming"):
            found.stated.discard(f"next {period}")
            found.hinted.update([f"next {period}", f"this {period}"])
    return found
