"""Porter's stemmer (1980) with NLTK's departures from it, since that is the one that `rouge-score` uses.

Snowball's `porter` gives other stems, and NLTK's own takes longer for a test set's distinct words than all the rest of
ROUGE takes for its text. A word's measure, m, is how many times a vowel is followed by a consonant in it.
"""

import numpy as np

from phrasemill.evaluation.scoring.kernels import ZERO, Array
from phrasemill.evaluation.scoring.kernels.native import helper, kernel
from phrasemill.evaluation.scoring.kernels.symbols import Spans

_SHORTEST = 4  # rouge-score leaves shorter words alone

# In a step, the first suffix that ends the word is replaced if what precedes it has a large enough measure.
# Letters before a bar belong to the suffix, but count towards that measure.
_STEPS = (
    "skies>sky dying>die lying>lie tying>tie news>news innings>inning inning>inning outings>outing outing>outing "
    "cannings>canning canning>canning howe>howe proceed>proceed exceed>exceed succeed>succeed",
    "sses>ss ies>i ss>ss s>",
    "at>ate bl>ble iz>ize",
    "alli>al",
    "ational>ate tional>tion enci>ence anci>ance izer>ize bli>ble entli>ent eli>e ousli>ous ization>ize ation>ate "
    "ator>ate alism>al iveness>ive fulness>ful ousness>ous aliti>al iviti>ive biliti>ble fulli>ful l|ogi>og",
    "icate>ic ative> alize>al iciti>ic ical>ic ful> ness>",
    "al> ance> ence> er> ic> able> ible> ant> ement> ment> ent> s|ion> t|ion> ou> ism> ate> iti> ous> ive> ize>",
)
_IRREGULAR, _STEP_1A, _STEP_1B, _ADVERB, _STEP_2, _STEP_3, _STEP_4 = range(len(_STEPS))
_SUFFIX, _MASK, _REMOVED, _REPLACEMENT = range(4)


def _packed(letters: str) -> np.uint64:
    """Up to eight letters as one integer, with the last in the lowest byte."""
    return np.uint64(int.from_bytes(letters.encode(), "big"))


def _rules() -> Array:
    """By step and last letter, the rules in their order, and then zeros."""
    table = np.zeros((len(_STEPS), 32, 1 + max(len(rules.split()) for rules in _STEPS), 4), np.uint64)
    for step, rules in enumerate(_STEPS):
        for old, new in (rule.split(">") for rule in rules.split()):
            suffix, rows = old.replace("|", ""), table[step, ord(old[-1]) & 31]
            mask, removed = 256 ** len(suffix) - 1, len(old.rpartition("|")[2])
            row = (_packed(suffix), mask, removed, _packed(new[::-1]))
            rows[np.count_nonzero(rows[:, _MASK])] = np.array(row, np.uint64)
    return table


_RULES = _rules()
_IED, _EED, _IES, _ING, _ED = map(_packed, ("ied", "eed", "ies", "ing", "ed"))
_E, _I, _L, _S, _W, _Y, _Z = map(ord, "eilswyz")
_VOWELS = sum(1 << (ord(letter) - ord("a")) for letter in "aeiou")


def stemmed(words: Spans) -> Spans:
    """The same words, each ASCII one replaced by its stem. They must be in lower case."""
    out = words._replace(codes=words.codes.copy(), ends=words.ends.copy())
    _stem_all(out.codes, out.starts, out.ends, _RULES)
    return out


@helper
def _shape(word: Array, size: int) -> tuple[int, int]:
    """The measure of `word[:size]`, and a bit for each of its last 32 letters that is a vowel, the last lowest.

    The bit above those says whether it has any vowel.
    """
    measure, vowels, seen, vowel = 0, 0, 0, 0
    for i in range(size):
        letter, before = int(word[i]), vowel
        vowel = int(i > 0 and not before) if letter == _Y else (letter >= 97) & (_VOWELS >> ((letter - 97) & 31))
        measure += before & (1 - vowel)
        vowels, seen = (vowels << 1 | vowel) & 0xFFFFFFFF, seen | vowel
    return measure, vowels | seen << 32


@helper
def _is_one_short_syllable(word: Array, size: int) -> bool:
    """Whether m is 1, and the word ends in consonant, vowel, consonant (but not w, x or y) or is only the last two."""
    measure, vowels = _shape(word, size)
    return measure == 1 and vowels & 7 == 2 and (size == 2 or not _W <= word[size - 1] <= _Y)


@helper
def _tail(word: Array, size: int, letters: int) -> np.uint64:
    tail = ZERO
    for i in range(max(0, size - letters), size):
        tail = tail << np.uint64(8) | np.uint64(word[i])
    return tail


@helper
def _apply(word: Array, size: int, rules: Array, least: int, whole: bool) -> tuple[int, bool]:
    """One step, where m must be `least` or more, or the suffix the `whole` word. Returns the size and if it applied."""
    rows = rules[word[size - 1] & 31]
    tail, k = _tail(word, size, 8) if rows[0, _MASK] else ZERO, 0
    while rows[k, _MASK] and tail & rows[k, _MASK] != rows[k, _SUFFIX]:
        k += 1
    stem, letters = size - int(np.int64(rows[k, _REMOVED])), rows[k, _REPLACEMENT]
    if stem == size or (whole and stem) or (least and _shape(word, stem)[0] < least):
        return size, False
    while letters:
        word[stem] = letters & np.uint64(255)
        stem, letters = stem + 1, letters >> np.uint64(8)
    return stem, True


@helper
def _step_1b(word: Array, size: int, rules: Array) -> int:
    """Past participles and -ing."""
    tail = _tail(word, size, 3)
    if tail == _IED:
        return size - 1 if size == 4 else size - 2
    if tail == _EED:
        return size - (_shape(word, size - 3)[0] > 0)
    stem = size - 3 if tail == _ING else size - 2 if tail & np.uint64(0xFFFF) == _ED else 0
    vowels = _shape(word, stem)[1]
    if not vowels:
        return size
    size, restored = _apply(word, stem, rules, 0, False)
    last = word[size - 1]
    if restored:
        return size
    if size > 1 and last == word[size - 2] and not vowels & 1:
        return size - int(last != _L and last != _S and last != _Z)
    word[size] = _E
    return size + _is_one_short_syllable(word, size)


@helper
def _stem(word: Array, rules: Array) -> int:
    """Write the stem over the word, which is never shorter, and return its size."""
    size, irregular = _apply(word, len(word), rules[_IRREGULAR], 0, True)
    if irregular:
        return size
    size = 3 if size == 4 and _tail(word, size, 3) == _IES else _apply(word, size, rules[_STEP_1A], 0, False)[0]
    size = _step_1b(word, size, rules[_STEP_1B])
    if word[size - 1] == _Y and size > 2 and not _shape(word, size - 1)[1] & 1:
        word[size - 1] = _I
    for step in range(_ADVERB, _STEP_4 + 1):
        size = _apply(word, size, rules[step], 2 if step == _STEP_4 else 1, False)[0]
    if word[size - 1] == _E and _shape(word, size - 1)[0] > 0 and not _is_one_short_syllable(word, size - 1):
        size -= 1
    return size - int(size > 1 and word[size - 1] == word[size - 2] == _L and _shape(word, size - 1)[0] > 1)


@kernel
def _stem_all(codes: Array, starts: Array, ends: Array, rules: Array) -> None:
    for w in range(len(starts)):
        if ends[w] - starts[w] >= _SHORTEST:
            word, union = codes[starts[w] : ends[w]], 0
            for code in word:
                union |= code
            if union < 128:
                ends[w] = starts[w] + _stem(word, rules)
