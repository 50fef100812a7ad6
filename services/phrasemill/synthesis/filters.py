"""Filters for the form of an LLM's reply: refusals, preambles, lists and copies, among others.

Rules that read words know English only. Meaning is left to the check of faithfulness, which `selection` applies next.
"""

import re
from collections.abc import Callable, Collection

from phrasemill.synthesis import markup
from phrasemill.synthesis.tasks import Reply
from phrasemill.text.overlap import skeleton
from phrasemill.text.words import lower_case, words

_QUOTES = {'"': '"', "“": "”", "'": "'", "‘": "’", "«": "»", "`": "`", "**": "**"}
_REFUSAL = re.compile(
    r"^(?:i'?m sorry|i am sorry|sorry|i apologi[sz]e|unfortunately)?[, ]*(?:but )?"
    r"i(?: can ?not| can't| won't| will not|(?: am|'m) (?:unable|not able) to) "
    r"(?:help|assist|comply|fulfil|provide|rewrite|rephrase|do that|answer)"
    r"|\bas an ai\b|^(?:please|could you(?: please)?) provide (?:me with )?(?:the|a|more) (?:text|sentence|context)"
)
_PREAMBLE = re.compile(
    r"^(?:sure|certainly|of course|okay|absolutely)[,!.:]|^here(?:'s| is| are)\b.{0,80}(?::|version|rewrit|way to)"
    r"|^[*#\s]*(?:\w+ ){0,3}(?:rewrit\w+|simpl\w+|paraphras\w+|rephras\w+|reword\w+|revis\w+|answer|output)"
    r"(?: \w+){0,3}\**:|^(?:say this )?in other words|\((?:note|simplified|rewritten)\b"
    r"|^(?:this|the) (?:sentence|text|phrase|statement|question) (?:means|is ask|can be|could be|says|asks)"
)
_BULLET = re.compile(r"(?:\d{1,2}[.)]|[-*•])\s")
_NEGATION = re.compile(r"\b(?:not|no|never|cannot|unable)\b|n't\b")


class Text:
    """A source or a rewrite, in the forms that the rules read."""

    __slots__ = ("lower", "raw", "skeleton", "words")

    def __init__(self, raw: str) -> None:
        self.raw = raw
        self.lower = lower_case(raw)
        self.words = words(self.lower.replace("'", " "))  # The rules must see the `i` of `i'm`.
        self.skeleton = skeleton(raw)

    def is_same(self, other: "Text") -> bool:
        return self.skeleton == other.skeleton


def tidy(source: str, text: str) -> str:
    """A reply without its markup, or the quotes that a model put round it."""
    text = markup.remove(text, source)
    for opening, closing in _QUOTES.items():
        if text.startswith(opening) and text.endswith(closing) and not source.startswith(opening):
            inner = text[len(opening) : -len(closing)]
            before, found, _ = inner.partition(closing)
            if not found or before.endswith(" ") or opening in before or opening == "'":  # Not `"This" or "that"`.
                return inner.strip()
    return text


def is_chatter(text: str) -> bool:
    """Whether a line is the model talking to its user."""
    lower = lower_case(text)
    return bool(_REFUSAL.search(lower) or _PREAMBLE.search(lower))


def _preamble(source: Text, rewrite: Text) -> bool:
    return bool(_PREAMBLE.search(rewrite.lower)) and not _PREAMBLE.search(source.lower)


def _list(source: Text, rewrite: Text) -> bool:
    return len(rewrite.raw.splitlines()) > 1 or bool(_BULLET.match(rewrite.raw) and not _BULLET.match(source.raw))


def _length(source: Text, rewrite: Text) -> bool:
    return not 0.4 * len(source.raw) - 5 <= len(rewrite.raw) <= 2 * len(source.raw) + 25


RULES: dict[str, Callable[[Text, Text], bool]] = {
    "preamble": _preamble,
    "list": _list,
    "copy": Text.is_same,
    "length": _length,
}


def judge(source: Text, reply: Reply, skipped: Collection[str] = ()) -> tuple[Text, str]:
    """The tidied rewrite, and the reason to reject it, which is empty if there is none."""
    rewrite = Text(tidy(source.raw, reply.text))
    if reply.finish != "stop":
        return rewrite, {"length": "truncated", "refusal": "refused", "ramble": "length"}[reply.finish]
    if not rewrite.words:
        return rewrite, "empty"
    if markup.remains(rewrite.raw, source.raw):
        return rewrite, "markup"
    if _REFUSAL.search(rewrite.lower) and not _is_apology(source):
        return rewrite, "refused"
    return rewrite, next((name for name, rule in RULES.items() if name not in skipped and rule(source, rewrite)), "")


def _is_apology(source: Text) -> bool:
    """Whether a faithful rewrite of the source could sound like a refusal."""
    return bool(
        _REFUSAL.search(source.lower) or (source.words[:1] in (["i"], ["sorry"]) and _NEGATION.search(source.lower))
    )
