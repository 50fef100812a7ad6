"""Finds every way in which words of a hypothesis could match words of a reference.

A match is a row of five numbers. The order of the rows settles ties in the search, so it is part
of the metric: exact, stem, synonym, the reference's paraphrases, then the hypothesis's.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numpy.typing import NDArray

from phrasemill.evaluation.meteor.formula import EXACT, PARAPHRASE, STEM, SYNONYM
from phrasemill.evaluation.meteor.lexicon import Vocabulary
from phrasemill.evaluation.meteor.table import Table

Function = TypeVar("Function", bound=Callable[..., Any])
Ints = NDArray[np.int32]
Matches = NDArray[np.int16]

# The columns of a match. Add 0 for the hypothesis and 1 for the reference to the first two.
START, LENGTH, KIND = 0, 2, 4
HYP, REF = 0, 1

_NODE, _AT, _WORDS, _NEXT = range(4)  # the columns of a phrase found in a sentence
_LONGEST_PHRASE = 7
_BUCKETS = 4096

kernel = njit(cache=True, nogil=True)


def leaf(function: Function) -> Function:
    """Compile a function that allocates nothing. Counting references to its arrays would cost more than its work."""
    options: dict[str, Any] = {"cache": True, "nogil": True, "forceinline": True, "_nrt": False}
    return cast(Function, njit(**options)(function))


@kernel
def find_phrases(words: Ints, vocabulary: Vocabulary, table: Table) -> Ints:
    """Return the sentence's phrases that the table knows, by position and then by length."""
    last_word, child_starts, table_word = table.last_word, table.child_starts, vocabulary.table_word
    found = np.empty((len(words) * _LONGEST_PHRASE, 4), np.int32)
    count = 0
    for at in range(len(words)):
        node, end = table_word[words[at]], at + 1
        while node >= 0:
            found[count, _NODE], found[count, _AT], found[count, _WORDS] = node, at, end - at
            count += 1
            if end == len(words):
                break
            wanted = table_word[words[end]]
            low, stop = child_starts[node], child_starts[node + 1]
            high = stop
            while low < high:
                middle = (low + high) >> 1
                if last_word[middle] < wanted:
                    low = middle + 1
                else:
                    high = middle
            node = low if low < stop and last_word[low] == wanted else -1
            end += 1
    return found[:count]


@kernel
def find_matches(hyp: Ints, ref: Ints, hyp_phrases: Ints, vocabulary: Vocabulary, table: Table, out: Matches) -> int:
    """Write the matches to `out` and return their number, which may exceed the room there."""
    count = 0
    for j in range(len(ref)):
        for i in range(len(hyp)):
            if hyp[i] == ref[j]:
                count = _add(out, count, HYP, i, 1, j, 1, EXACT)
    if _same(hyp, ref):
        return count

    stem = vocabulary.stem
    for j in range(len(ref)):
        for i in range(len(hyp)):
            if stem[hyp[i]] == stem[ref[j]] and hyp[i] != ref[j]:
                count = _add(out, count, HYP, i, 1, j, 1, STEM)
    count = _add_synonyms(hyp, ref, vocabulary.synset_starts, vocabulary.synsets, out, count)
    ref_phrases = find_phrases(ref, vocabulary, table)
    count = _add_paraphrases(ref_phrases, hyp_phrases, REF, table, out, count)
    return _add_paraphrases(hyp_phrases, ref_phrases, HYP, table, out, count)


@kernel
def _add_synonyms(hyp: Ints, ref: Ints, starts: NDArray[np.int64], synsets: Ints, out: Matches, count: int) -> int:
    """Add a match wherever two different words share a synset. A lossy filter spares most of the comparisons."""
    holders = np.zeros(_BUCKETS, np.int32)  # bit i % 32: hypothesis word i has a synset in this bucket
    for i in range(len(hyp)):
        for entry in range(starts[hyp[i]], starts[hyp[i] + 1]):
            holders[synsets[entry] & (_BUCKETS - 1)] |= 1 << (i & 31)
    for j in range(len(ref)):
        likely = 0
        for entry in range(starts[ref[j]], starts[ref[j] + 1]):
            likely |= holders[synsets[entry] & (_BUCKETS - 1)]
        for i in range(len(hyp) if likely else 0):
            if likely >> (i & 31) & 1 and hyp[i] != ref[j] and _meet(starts, synsets, hyp[i], ref[j]):
                count = _add(out, count, HYP, i, 1, j, 1, SYNONYM)
    return count


@kernel
def _add_paraphrases(own: Ints, other: Ints, side: int, table: Table, out: Matches, count: int) -> int:
    """Add a match wherever a paraphrase of a phrase in `own`, found on `side`, is in `other`."""
    first = np.full(_BUCKETS, -1, np.int16)
    for row in range(len(other) - 1, -1, -1):
        bucket = other[row, _NODE] & (_BUCKETS - 1)
        other[row, _NEXT], first[bucket] = first[bucket], row
    starts, paraphrases = table.paraphrase_starts, table.paraphrases
    for phrase in range(len(own)):
        node, at, words = own[phrase, _NODE], own[phrase, _AT], own[phrase, _WORDS]
        for entry in range(np.uint32(starts[node]), np.uint32(starts[node + 1])):
            wanted = paraphrases[entry]
            row = first[wanted & (_BUCKETS - 1)]
            while row >= 0:
                if other[row, _NODE] == wanted:
                    there, length = other[row, _AT], other[row, _WORDS]
                    count = _add(out, count, side, at, words, there, length, PARAPHRASE)
                row = other[row, _NEXT]
    return count


@leaf
def _add(out: Matches, count: int, side: int, at: int, words: int, there: int, length: int, kind: int) -> int:
    if count < len(out):
        out[count, START + side], out[count, LENGTH + side] = at, words
        out[count, START + 1 - side], out[count, LENGTH + 1 - side] = there, length
        out[count, KIND] = kind
    return count + 1


@leaf
def _same(hyp: Ints, ref: Ints) -> bool:
    agreed = 0
    while agreed < min(len(hyp), len(ref)) and hyp[agreed] == ref[agreed]:
        agreed += 1
    return agreed == len(hyp) == len(ref)


@leaf
def _meet(starts: NDArray[np.int64], synsets: Ints, one: int, other: int) -> bool:
    """Tell whether two words share a synset."""
    a, b = starts[one], starts[other]
    while a < starts[one + 1] and b < starts[other + 1] and synsets[a] != synsets[b]:
        behind = synsets[a] < synsets[b]
        a += behind
        b += 1 - behind
    return bool(a < starts[one + 1] and b < starts[other + 1])
