"""Detects degenerate model output: text that is empty, has broken characters, or loops."""

import re

from phrasemill.text.words import INVISIBLE

_BROKEN = re.compile(rf"[\x00-\x1f\x7f-\x9f\u2028\u2029\ufffd]|{INVISIBLE}")
"""A control character, a line break, the mark of invalid UTF-8, or an invisible character."""
_REPEATED_PHRASE = re.compile(r"(?:^| )(\S+(?: \S+){0,7})(?: \1){2}(?: |$)")
_REPEATED_LETTERS = re.compile(r"([^\W\d]{1,8})\1{5}")


def flaw(text: str) -> str | None:
    """Why a model's output is unusable, if it is."""
    if not text:
        return "empty"
    if _BROKEN.search(text):
        return "broken_text"
    words = text.lower().split()
    repeats = len(words) - len(set(words))
    few_words = len(words) >= 8 and 2 * repeats > len(words)
    if few_words or (repeats >= 2 and _REPEATED_PHRASE.search(" ".join(words))) or _REPEATED_LETTERS.search(text):
        return "looping"
    return None
