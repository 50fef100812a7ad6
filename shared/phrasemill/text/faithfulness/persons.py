"""The rule that grammatical person stays: `my card` does not become `your card` or `a card`, nor `he` become `she`."""

import re

from phrasemill.text.faithfulness import verbatim
from phrasemill.text.faithfulness.wording import Mentions, Wording, stem, table, word_set

_PERSONS = table(
    """I i me my mine myself; we us our ours ourselves; you your yours yourself u ur; he him his himself;
    she her hers herself; they them their theirs themselves"""
)
_OWNERS = word_set("my your our his her their")
_COURTESY = re.compile(
    r"\b(?:(?:can|could|would|will|may) (?:you|u)|(?:tell|show|give|help|let|get|find|for|provide|inform|assist) me"
    r"|i (?:'d|would) (?:like|love|appreciate)|i (?:want|need|wonder)|i (?:'m|am|was) (?:wondering|curious|looking)"
    r"|(?:can|could|may) i (?:get|have|know|ask|see)|do you (?:know|mind|think|have any|suggest|recommend)"
    r"|(?:thank|see) you|you to|let us|are you able|the us)\b"
)
"""Ways to frame a request, which come and go with their pronouns."""
_ANYONE = re.compile(r"\bhow (?:do|can|would|should|could) (?:i|you|we|they)\b")
"""Where the pronoun means anyone."""


def changed_person(source: Wording, rewrite: Wording) -> str:
    ours, theirs = source.read(_owners), rewrite.read(_owners)
    for thing in sorted(ours.keys() & theirs.keys()):
        if ours[thing].isdisjoint(theirs[thing]):
            return verbatim.difference(ours[thing], theirs[thing])
    if not theirs and (disowned := sorted(ours.keys() & rewrite.read(_indefinites))):
        return verbatim.difference(ours[disowned[0]], ["a"])
    before, after = source.read(_mentions), rewrite.read(_mentions)
    lost, added = before.missing_from(after), after.missing_from(before)
    if (
        (lost and added and lost | added != {"they", "you"})
        or (lost - {"they"} and after.stated - before.stated)
        or ("you" in added and before.stated - {"they"})
    ):
        return verbatim.difference(lost or before.stated, added or after.stated)
    return ""


def _owners(text: Wording) -> dict[str, set[str]]:
    """The possessives that come before each word."""
    found: dict[str, set[str]] = {}
    for position, token in enumerate(text.tokens):
        if token in _OWNERS and text.at(position + 1).isalpha():
            found.setdefault(stem(text.at(position + 1)), set()).add(token)
    return found


def _indefinites(text: Wording) -> set[str]:
    """The words that follow `a` or `an`."""
    return {stem(text.at(position + 1)) for position, token in enumerate(text.tokens) if token in ("a", "an")}


def _mentions(text: Wording) -> Mentions:
    plain = _COURTESY.sub("", _ANYONE.sub("", text.line)).split()
    return Mentions(*({_PERSONS[token] for token in tokens if token in _PERSONS} for tokens in (plain, text.tokens)))
