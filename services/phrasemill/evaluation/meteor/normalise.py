"""Splits text into the lower-case words that METEOR aligns, as the jar's `-norm` option does.

Each rule makes one pass over a whole batch of segments, and most patterns begin with a literal
character, which the regular expression engine finds far sooner than a class.
"""

import re
from collections.abc import Iterable

from phrasemill.evaluation.meteor.resources import English

END = "\n"  # the word that closes each segment

# Latin, Cyrillic and phonetic letters. A letter of any other script is a word by itself.
_LETTERS = "A-Za-z\xc0-\xd6\xd8-\xf6\xf8-\u017e\u0400-\u0527\u1d00-\u1d7f\ua640-\ua66e\ua67e-\ua697"
_LETTER = re.compile(f"[{_LETTERS}]")
_SYMBOL = re.compile(f"([^ {_LETTERS}0-9\t-\r.,'`\u2018\u2019-])")
_ELLIPSIS = re.compile(r"(\.\.+)")
_WIDE_SPACES = "\xa0\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
_CONTROLS = "".join(map(chr, range(0x21)))
_CONTROL = re.compile("[\x00-\x09\x0b-\x1f]")
_SPELLINGS = (
    ("`", "'"),
    ("\u2018", "'"),
    ("\u2019", "'"),
    ("\u201c", ' " '),
    ("\u201d", ' " '),
    ("''", ' " '),
    ("\u2013", "-"),
    ("--", "-"),
)


class _Rule:
    """Rewrites a mark that stands between two classes of character.

    A neighbour serves one match only, so `a,b,c` becomes `a , b,c`.
    """

    def __init__(self, before: str, mark: str, after: str, replacement: str) -> None:
        self._pattern = re.compile(f"{mark}(?<=[{before}]{mark})([{after}]{mark}?)")
        self._replacement = replacement

    def apply(self, text: str) -> str:
        parts = self._pattern.split(text)
        parts[1::2] = [self._replacement + kept for kept in parts[1::2]]
        return "".join(parts)


_COMMAS = (
    _Rule("^0-9", ",", "^0-9", " , "),
    _Rule("0-9", ",", "^0-9", " , "),
    _Rule("^0-9", ",", "0-9", " , "),
)
_HYPHENS_AND_APOSTROPHES = (
    _Rule(f"{_LETTERS}0-9.", "-", f"{_LETTERS}0-9", " "),
    _Rule(f"^{_LETTERS}", "'", f"^{_LETTERS}", " ' "),
    _Rule(f"^{_LETTERS}0-9", "'", _LETTERS, " ' "),
    _Rule(_LETTERS, "'", f"^{_LETTERS}", " ' "),
    _Rule(_LETTERS, "'", _LETTERS, " '"),
    _Rule("0-9", "'", "s", " '"),
)


def split_words(segments: Iterable[str], english: English) -> list[str]:
    """Return the words of all the segments in one list, with `END` after each segment's."""
    text = "".join([f" {segment.replace(END, ' ')} {END}" for segment in segments])
    text = " ".join(_SYMBOL.split(text))
    text = " ".join(_ELLIPSIS.split(text))
    for rule in _COMMAS:
        text = rule.apply(text)
    for old, new in _SPELLINGS:
        text = text.replace(old, new)
    for rule in _HYPHENS_AND_APOSTROPHES:
        text = rule.apply(text)
    text = _split_full_stops(_blank(text, "\t\f\r"), english)
    text = _blank(text, _WIDE_SPACES)
    if _CONTROL.search(text):
        text = f" {END} ".join(line.strip(_CONTROLS) for line in text.split(END))
    return list(filter(None, text.lower().split(" ")))


def _blank(text: str, characters: str) -> str:
    for character in characters:
        text = text.replace(character, " ")
    return text


def _split_full_stops(text: str, english: English) -> str:
    """Detach each full stop that seems to end a sentence, and turn `U.S.` into `US`."""
    parts = text.split(". ")
    for index in range(len(parts) - 1):
        head, space, word = parts[index].rpartition(" ")
        following = parts[index + 1].lstrip(" ")[:1]
        if "." in word and _LETTER.search(word):
            parts[index] = head + space + word.replace(".", "")
        elif (
            word.endswith(".")  # an ellipsis
            or word in english.abbreviations
            or "a" <= following <= "z"
            or (word in english.number_labels and "0" <= following <= "9")
        ):
            parts[index] += "."
        else:
            parts[index] += " ."
    return " ".join(parts)
