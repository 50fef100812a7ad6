"""Where each tokenizer ends a word: a table gives every character a kind, and a pass over a text settles the rest."""

import functools
import re
import string
import sys
from enum import IntEnum

import numpy as np

from phrasemill.evaluation.scoring.kernels import Array
from phrasemill.evaluation.scoring.kernels.native import helper


class Split(IntEnum):
    """The tokenizers."""

    SPACES = 0  # str.split
    MTEVAL = 1  # sacreBLEU's 13a, after its replacements
    CHRF = 2  # chrF++: one punctuation mark comes off a word's end or, failing that, its start
    CHINESE = 3  # sacreBLEU's zh
    INTERNATIONAL = 4  # sacreBLEU's intl
    CHARACTERS = 5  # sacreBLEU's char
    JIWER = 6  # str.split, except that a lone tab, no-break space or the like is part of a word
    ASCII = 7  # rouge-score's: runs of a-z and 0-9
    UNICODE = 8  # runs of letters, marks and digits, but each character of a script without spaces is a word


# A word is a run of characters that are neither SPACE nor ALONE, or one that is ALONE.
WORD, SPACE, ALONE = 0, 1, 2
_DIGIT, _STOP, _DASH, _PUNCTUATION, _OTHER_SPACE = 4, 8, 16, 32, 64

# Inclusive ranges of code points.
HAN = [(0x3005, 0x3007), (0x3400, 0x4DBF), (0x4E00, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x3FFFF)]
KANA = [(0x3041, 0x30FF), (0xFF66, 0xFF9F)]
SOUTHEAST_ASIAN = [(0x0E00, 0x109F), (0x1780, 0x17FF)]  # Thai, Lao, Tibetan, Myanmar and Khmer
# sacreBLEU means its first range to start at U+20000, but a slip makes it cover dashes, quotes, arrows and signs.
_CHINESE = [
    *((0x2001, 0x2A6D), (0x2E80, 0x2FDF), (0x2FF0, 0x303F), (0x3100, 0x312F), (0x31A0, 0x31EF), (0x3200, 0x4DB5)),
    *((0x4E00, 0x9FBB), (0xF900, 0xFA2D), (0xFA30, 0xFA6A), (0xFA70, 0xFAD9), (0xFE10, 0xFE1F), (0xFE30, 0xFE4F)),
    (0xFF00, 0xFFEF),
]
_LAST_SPACE = 0x3000


@functools.cache
def kinds(split: Split) -> Array:
    """The kind of each code point. Those past the end of the table are of the last one's kind."""
    table = np.zeros(sys.maxunicode + 1, np.uint8)
    if split in (Split.MTEVAL, Split.CHINESE):
        table[_codes(string.punctuation.replace("'", ""))] = ALONE
        table[_codes(string.digits)], table[_codes(".,")], table[ord("-")] = _DIGIT, _STOP, _DASH
        for first, last in _CHINESE if split == Split.CHINESE else []:
            table[first : last + 1] = ALONE
    elif split == Split.CHRF:
        table[_codes(string.punctuation)] = _PUNCTUATION
    elif split == Split.INTERNATIONAL:
        table[_having(r"\p{N}")], table[_having(r"\p{P}")], table[_having(r"\p{S}")] = _DIGIT, _STOP, ALONE
    elif split == Split.CHARACTERS:
        table[:] = ALONE
    elif split == Split.ASCII:
        table[:] = SPACE
        table[_codes(string.ascii_lowercase + string.digits)] = WORD
    elif split == Split.UNICODE:
        for first, last in HAN + KANA + SOUTHEAST_ASIAN:
            table[first : last + 1] = ALONE
        table[~_having(r"[\p{L}\p{M}\p{N}]")] = SPACE
        table[0xFE00:0xFE10] = SPACE  # Variation selectors are marks, but most follow an emoji.
    spaces = _codes("".join(re.findall(r"\s", _characters(_LAST_SPACE))))
    table[spaces], table[ord(" ")] = _OTHER_SPACE if split == Split.JIWER else SPACE, SPACE
    unlike_the_last = table.tobytes().rstrip(table[-1:].tobytes())
    return table[: len(unlike_the_last) + 1].copy()


def _codes(characters: str) -> list[int]:
    return list(map(ord, characters))


def _characters(last: int) -> str:
    return np.arange(last + 1, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")


def _having(pattern: str) -> Array:
    """Which code points match, by the Unicode tables of `regex`, which sacreBLEU uses too."""
    import regex

    found = np.zeros(sys.maxunicode + 1, np.bool_)
    for run in regex.finditer(pattern + "+", _characters(0x3FFFF)):  # Later planes hold only tags and private use.
        found[run.start() : run.end()] = True
    return found


@helper
def settle(line: Array, size: int, split: int) -> None:
    """Decide the characters whose neighbours matter. `line` has the kinds of one text, and then a SPACE."""
    if split == Split.MTEVAL.value:
        _mark_stops(line, -1, size, size)
    elif (split == Split.CHINESE.value) | (split == Split.INTERNATIONAL.value):
        first, last = 0, size - 1
        while last >= 0 and line[last] == SPACE:
            last -= 1
        while split == Split.CHINESE.value and first < last and line[first] == SPACE:
            first += 1
        _mark_stops(line, first, last, size)
    elif split == Split.CHRF.value:
        _mark_chrf(line, size)
    elif split == Split.JIWER.value:
        for i in range(size):
            if line[i] == _OTHER_SPACE and (i == 0 or (line[i - 1] | line[i + 1]) & (SPACE | _OTHER_SPACE)):
                line[i] = SPACE


@helper
def _mark_stops(line: Array, first: int, last: int, size: int) -> None:
    """Mark the stops and dashes that mteval's patterns set apart. They see the text from `first` to `last`.

    The pattern for "a stop after a non-digit" consumes both characters, so in a run it takes every other stop. A stop
    that it skips stays attached to a following digit: `a..5` gives `a . .5`. 13a pads the text with spaces; the others
    do not, so they also skip a stop at the start, and leave one attached to a digit at the end.
    """
    taken = first - 1
    for i in range(size):
        if line[i] & (_STOP | _DASH):
            after_digit = i > 0 and line[i - 1] == _DIGIT
            if line[i] & _DASH:
                alone = after_digit
            elif after_digit or taken == i - 1:
                alone = i < last and line[i + 1] != _DIGIT
            else:
                alone, taken = True, i
            if alone:
                line[i] = ALONE


@helper
def _mark_chrf(line: Array, size: int) -> None:
    start = 0
    for i in range(size + 1):
        if line[i] == SPACE:
            if i > start and line[i - 1] == _PUNCTUATION:
                line[i - 1] = ALONE
            elif line[start] == _PUNCTUATION:
                line[start] = ALONE
            start = i + 1
