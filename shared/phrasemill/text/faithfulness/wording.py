"""A text in the forms that the rules of faithfulness read, and the comparison that most of them share."""

import unicodedata
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

import regex

from phrasemill.text.faithfulness import verbatim
from phrasemill.text.words import UNSPACED

T = TypeVar("T")

_LETTERS = rf"[[\p{{L}}\p{{M}}]--[{UNSPACED}]]+"
_TOKEN = regex.compile(
    rf"(?:(?<![^\s(])-)?\d+(?:[.,:]\d+)*|'{_LETTERS}(?<={_LETTERS}'(?i:s|m|d|ll|re|ve))|{_LETTERS}|\S", regex.VERSION1
)
_SPELLED_OUT = [
    (regex.compile(pattern, regex.IGNORECASE), plain)
    for pattern, plain in {
        r"\b(?:can ?'?t|ca n't|cannot)\b": "can not",
        r"\b(?:won'?t|wo n't)\b": "will not",
        r"\b(do|does|did|is|are|was|were|has|have|had|could|would|should|must|need|ai) ?n'?t\b": r"\1 not",
        r" '(s|m|d|ll|re|ve)\b": r"'\1",
        r"\b(what|that|who|where|how|there|today|tonight|tomorrow)s\b": r"\1's",
        r"\b(i)(m|ve)\b": r"\1'\2",
        r"(?<![^\W\d])([ap])\. ?m\b\.?": r"\1m",
        r"(?<![\w.])(\p{L})\.(\p{L})\.(?:(\p{L})\b\.?)?(?!\w)": r"\1\2\3",
        r"(?<=\d) ?: (?=\d\d\b)": ":",
        r"\b(?:half an|a half|half)[ -]hour\b": "30 minutes",
        r"\bo'?clock\b": "",
        r"(?<![\w.])\.(?=\d)": "0.",
    }.items()
]
_AFTERNOON = regex.compile(r"(?<![\d:])(1[3-9]|2[0-3])(:[0-5]\d)(?![\d:])")


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


DETERMINERS = word_set("a an the my your our his her their its this that these those some any")
FUNCTION_WORDS = DETERMINERS | word_set(
    """i me mine myself you yours yourself we us ours he him she it they them 's 'm 'd 'll 're 've am is are was were be
    been being do does did have has had having can could will would shall should may might must and or but if so as
    than then of in on at to for from by with about into onto out up off over what which who whom whose how why when
    where there here not no please just also very really all get got"""
)


class Wording:
    """The tokens of a text, with contractions, dotted abbreviations and times written one way."""

    def __init__(self, raw: str) -> None:
        self.raw = raw
        self.spoken = verbatim.unmarked(raw)
        text = unicodedata.normalize("NFKC", regex.sub(r"(?<=\d)(?=[¼-¾⅐-⅞²³])", " ", self.spoken)).replace("’", "'")
        for pattern, plain in _SPELLED_OUT:
            text = pattern.sub(plain, text)
        text = _AFTERNOON.sub(lambda time: f"{int(time[1]) - 12}{time[2]} pm", text)
        self.cased: list[str] = _TOKEN.findall(text.replace("−", "-").replace("⁄", "/"))
        self.tokens = [token.lower() for token in self.cased]
        self.vocabulary = frozenset(self.tokens)
        self.line = " ".join(self.tokens)
        """The tokens with spaces between them, for patterns of several words."""
        self._found: dict[Hashable, Any] = {}

    def read(self, reader: Callable[["Wording"], T]) -> T:
        """What `reader` finds in this text. It is cached, since a source meets many rewrites."""
        if reader not in self._found:
            self._found[reader] = reader(self)
        return cast(T, self._found[reader])

    def at(self, position: int) -> str:
        """The token at a position, or nothing beyond either end."""
        return self.tokens[position] if 0 <= position < len(self.tokens) else ""


@dataclass
class Mentions:
    """What a text says of one kind, such as its numbers.

    What it states must be in the other text. What it hints at need not be, and can answer for what the other states:
    "a table" hints at 1, and "the morning" at am.
    """

    stated: set[str] = field(default_factory=set)
    hinted: set[str] = field(default_factory=set)

    def missing_from(self, other: "Mentions") -> set[str]:
        return self.stated - other.stated - other.hinted


def compare(reader: Callable[[Wording], Mentions], source: Wording, rewrite: Wording) -> str:
    """What only one of the two texts states."""
    ours, theirs = source.read(reader), rewrite.read(reader)
    return verbatim.difference(ours.missing_from(theirs), theirs.missing_from(ours))


def table(lines: str) -> dict[str, str]:
    """Maps each word of a group to the group's first. Semicolons part the groups."""
    groups: Iterable[list[str]] = (group.split() for group in lines.split(";"))
    return {word: group[0] for group in groups for word in group}


def stem(word: str) -> str:
    """A rough English stem, so that `cancels`, `cancelled` and `cancelling` are one word."""
    base: str = regex.sub(r"(?<=\w{3})(?:ing|ed|(?<!s)s)$", "", word)
    return regex.sub(r"(?<=\w{3})(?:ie|[eiy])$|(?<=\w\w(\w))\1$", "", base) or word
