"""Levenshtein alignments for WER and CER. Of several cheapest ones we take RapidFuzz's, as jiwer does.

On sentences, a call to RapidFuzz costs several times the alignment itself, so those are aligned here in one kernel.
Long pairs go to RapidFuzz, which aligns them in linear memory.
"""

from collections import Counter

import numpy as np

from phrasemill.evaluation.scoring.kernels import ALL, ONE, ZERO, Array
from phrasemill.evaluation.scoring.kernels.native import helper, kernel
from phrasemill.evaluation.scoring.kernels.symbols import Symbols

_LONG = 4 << 20  # cells of the table, from which RapidFuzz splits a pair in two, and so breaks ties differently
_PLUS, _MINUS = 0, 1


def edit_counts(text: Symbols, groups: Array) -> Array:
    """For each reference: the hits, substitutions, deletions and insertions that turn it into its hypothesis."""
    longest, segments = text.longest, len(groups) - 1
    out = np.empty((groups[-1], 4), np.int64)
    places = np.zeros(text.highest + 1, np.uint64)
    columns = np.empty((min(longest * longest, _LONG) // 64 + 2 * longest + 2, 2), np.uint64)
    _count(*text, groups, places, columns, np.empty((longest, 2), np.uint64), out)
    for r in np.flatnonzero(out[:, 0] < 0).tolist():
        s = int(np.searchsorted(groups, r, "right")) - 1
        out[r] = _count_long(*(text.values[text.bounds[t] : text.bounds[t + 1]].tolist() for t in (s, segments + r)))
    return out


def _count_long(hypothesis: list[int], reference: list[int]) -> tuple[int, int, int, int]:
    from rapidfuzz.distance import Levenshtein

    edits = Counter(edit.tag for edit in Levenshtein.editops(reference, hypothesis))
    return len(reference) - edits["replace"] - edits["delete"], edits["replace"], edits["delete"], edits["insert"]


@helper
def _fill(hypothesis: Array, reference: Array, places: Array, columns: Array, carries: Array) -> None:
    """Myers' bit-parallel table (1999), for 64 symbols of the reference at a time.

    Row `block * (n + 1) + i` of `columns` marks where, after `i` symbols of the hypothesis, one more symbol of the
    reference adds 1 to the distance, and where it takes 1 away. `carries` passes the last such step to the next block.
    """
    n, top = len(hypothesis), np.uint64(63)
    for i in range(n):
        carries[i, _PLUS], carries[i, _MINUS] = ONE, ZERO
    for block in range((len(reference) + 63) >> 6):
        window, rows = reference[64 * block : 64 * block + 64], columns[block * (n + 1) :]
        for j in range(len(window)):
            places[window[j]] |= ONE << np.uint64(j)
        rows[0, _PLUS], rows[0, _MINUS] = plus, minus = ALL, ZERO
        for i in range(n):
            grew_before, shrank_before = carries[i, _PLUS], carries[i, _MINUS]
            equal = places[hypothesis[i]] | shrank_before
            same = (((equal & plus) + plus) ^ plus) | equal | minus
            grew, shrank = minus | ~(same | plus), plus & same
            carries[i, _PLUS], carries[i, _MINUS] = grew >> top, shrank >> top
            grew, shrank = (grew << ONE) | grew_before, (shrank << ONE) | shrank_before
            rows[i + 1, _PLUS], rows[i + 1, _MINUS] = plus, minus = shrank | ~(same | grew), grew & same
        for symbol in window:
            places[symbol] = ZERO


@helper
def _trace(hypothesis: Array, reference: Array, columns: Array) -> tuple[int, int]:
    """Walk back along a cheapest path, preferring to delete, then to insert. Returns the hits and substitutions."""
    i, j, hits, paired = len(hypothesis), len(reference), 0, 0
    while i > 0 and j > 0:
        row, bit = np.uint64(((j - 1) >> 6) * (len(hypothesis) + 1) + i), ONE << np.uint64((j - 1) & 63)
        delete = columns[row, _PLUS] & bit != ZERO
        insert = (not delete) & (columns[row - ONE, _MINUS] & bit != ZERO)
        pair = not (delete | insert)
        hits += pair & (hypothesis[np.uint64(i - 1)] == reference[np.uint64(j - 1)])
        paired += pair
        i, j = i - (not delete), j - (not insert)
    return hits, paired - hits


@kernel
def _count(
    symbols: Array, bounds: Array, groups: Array, places: Array, columns: Array, carries: Array, out: Array
) -> None:
    segments = len(groups) - 1
    for s in range(segments):
        whole = symbols[bounds[s] : bounds[s + 1]]
        for r in range(groups[s], groups[s + 1]):
            theirs = symbols[bounds[segments + r] : bounds[segments + r + 1]]
            n, m, prefix, suffix = len(whole), len(theirs), 0, 0
            while prefix < min(n, m) and whole[prefix] == theirs[prefix]:
                prefix += 1
            while prefix + suffix < min(n, m) and whole[n - 1 - suffix] == theirs[m - 1 - suffix]:
                suffix += 1
            hypothesis, reference = whole[prefix : n - suffix], theirs[prefix : m - suffix]
            if len(hypothesis) * len(reference) >= _LONG:
                out[r, 0] = -1
                continue
            _fill(hypothesis, reference, places, columns, carries)
            hits, wrong = _trace(hypothesis, reference, columns)
            hits += prefix + suffix
            out[r, 0], out[r, 1], out[r, 2], out[r, 3] = hits, wrong, m - hits - wrong, n - hits - wrong
