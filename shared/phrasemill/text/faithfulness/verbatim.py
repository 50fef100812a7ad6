"""Rules for what a rewrite must copy character for character: slots, addresses, and terms that the user protects."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

import regex

from phrasemill.text.words import UNSPACED

SLOT = re.compile(
    r"\[(?P<value>[^\[\]\n]{1,200})\](?:\([^()\n]{1,200}\)|\{[^{}\n]{1,200}\})"  # Rasa's [two](size)
    r"|\[[\w .-]{1,60} : (?P<filler>[^\[\]\n]{1,200})\]"  # MASSIVE's [date : tomorrow]
    r"|\{\{[^{}\n]{1,200}\}\}|\$?\{[^{}\n]{0,200}\}|\[[^\[\]\n]{1,200}\]|</?[^\W\d][^<>\n]{0,200}>|`[^`\n]{1,200}`"
    r"|(?<![\w%])%(?:\(\w{1,60}\)|\d\$)?[sdf@](?!\w)|(?<![\w$@#])[$@#][^\W\d]\w*|\b_{1,2}[^\W_]\w{0,60}_\b"
    r"|\b(?:https?://|www\.)[^\s<>\"]*[^\s<>\".,;:!?)']|(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+"
)
"""A template's placeholder, an annotated entity, a tag, code, a handle, or a web or e-mail address."""

_LETTER = rf"[\w--[{UNSPACED}]]"


def slots(text: str) -> Counter[str]:
    return Counter(match[0] for match in SLOT.finditer(text))


def unmarked(text: str) -> str:
    """The text with each annotated entity as its value, which is how a reader would say it."""
    return SLOT.sub(lambda match: match["value"] or match["filler"] or match[0], text)


def remarked(source: str, rewrite: str) -> str:
    """A rewrite of the unmarked source, with each of the source's annotations back on its value."""
    annotations: dict[str, list[str]] = {}
    for match in SLOT.finditer(source):
        if value := match["value"] or match["filler"]:
            annotations.setdefault(value.casefold(), []).append(match[0])
    if not annotations:
        return rewrite

    def annotated(match: regex.Match[str]) -> str:
        """A value with two different annotations gets neither, since nothing says which is which."""
        left = annotations.get(match[0].casefold(), [])
        return left.pop() if len(set(left)) == 1 else str(match[0])

    return str(_whole_words(*sorted(annotations, key=len, reverse=True)).sub(annotated, rewrite))


def changed_slot(source: str, rewrite: str) -> str:
    ours, theirs = slots(source), slots(rewrite)
    return difference(ours - theirs, theirs - ours)


def difference(lost: Iterable[object], added: Iterable[object]) -> str:
    """What a rewrite lost and added, in words. It is empty if there is neither."""
    before, after = (", ".join(sorted(map(str, side))[:3]) for side in (lost, added))
    if before and after:
        return f"{before} became {after}"
    return f"lost {before}" if before else after and f"added {after}"


class ProtectedTerms:
    """Terms that are in both texts or in neither, as whole words and in any case.

    A term with capitals, such as iPhone, must keep them if the source has them.
    """

    def __init__(self, terms: Iterable[str]) -> None:
        self._terms = {_plain(term) for term in terms if term.strip()}

    def changed(self, source: str, rewrite: str) -> str:
        if not self._terms:
            return ""
        ours, theirs = self._found(source), self._found(rewrite)
        respelled = {term for term in ours if not term.islower() and term in ours[term] - theirs.get(term, set())}
        return difference(ours.keys() - theirs.keys() | respelled, theirs.keys() - ours.keys())

    def _found(self, text: str) -> dict[str, set[str]]:
        """How the text spells each term that it has."""
        text = _plain(text)
        folded = text.casefold()
        likely = (term for term in self._terms if term.casefold() in folded)
        return {term: spellings for term in likely if (spellings := set(_whole_words(term).findall(text)))}


def _whole_words(*terms: str) -> regex.Pattern[str]:
    """Finds any of the terms, in any case, but not as part of a longer word."""
    edge = rf"(?:(?<!{_LETTER})|(?!{_LETTER}))"
    return regex.compile(f"{edge}(?:{'|'.join(map(regex.escape, terms))}){edge}", regex.VERSION1 | regex.IGNORECASE)


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split()).replace("’", "'")
