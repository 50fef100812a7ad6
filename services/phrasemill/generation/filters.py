"""Detects degenerate model output: text that is empty, has broken characters, or loops."""

import re

_REPEATED_PHRASE = re.compile(r"(?:^| )(\S+(?: \S+){0,7})(?: \1){2}(?: |$)")
_REPEATED_LETTERS = re.compile(r"([^\W\d]{1,8})\1{5}")


def flaw(text: str) -> str | None:
    """Why a model's output is unusable, if it is."""
    if not text:
        return "empty"
    if "\ufffd" in text or len(text.splitlines()) > 1 or "\t" in text or "\0" in text:
        return "broken_text"
    words = text.lower().split()
    repeats = len(words) - len(set(words))
    few_words = len(words) >= 8 and 2 * repeats > len(words)
    if few_words or (repeats >= 2 and _REPEATED_PHRASE.search(" ".join(words))) or _REPEATED_LETTERS.search(text):
        return "looping"
    return None
