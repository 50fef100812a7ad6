"""Longest common subsequences (LCS) for ROUGE-L and ROUGE-Lsum, by the bit-parallel method of Hyyrö (2004)."""

import numpy as np

from phrasemill.evaluation.scoring.kernels import ALL, ONE, ZERO, Array
from phrasemill.evaluation.scoring.kernels.native import helper, kernel
from phrasemill.evaluation.scoring.kernels.symbols import Symbols


def lengths(text: Symbols, groups: Array) -> Array:
    """For each reference, the length of its LCS with its hypothesis. The symbols are numbered words."""
    out, width = np.empty(groups[-1], np.int64), text.longest + 1
    _lengths(*text, groups, np.zeros(width, np.uint64), np.empty((2, width), np.uint64), out)
    return out


def union_lengths(text: Symbols, groups: Array, sentences: Array) -> Array:
    """For each reference, the summary-level LCS (Lin 2004), with the tie order of `rouge-score`.

    Each sentence of the reference is matched with each of the hypothesis, and a word counts if any such LCS holds it,
    up to as often as the hypothesis has it. `sentences` are the ascending positions in `text.values` where one starts;
    they include `text.bounds`.
    """
    out, width = np.empty(groups[-1], np.int64), text.longest + 1
    longest = int(np.diff(sentences).max(initial=0)) + 1
    scratch = np.zeros(width, np.uint64), np.empty((longest // 64 + 2, longest), np.uint64)
    firsts = np.searchsorted(sentences, text.bounds)
    _union_lengths(text.values, sentences, firsts, groups, *scratch, np.zeros((2, width), np.int32), out)
    return out


@helper
def _fill(hypothesis: Array, reference: Array, places: Array, rows: Array, keep: bool) -> int:
    """Return the length of the LCS, taking 64 words of the reference at a time. `rows[0]` holds the carries.

    `rows[1 + block, i]` marks the words of the reference that add nothing to the LCS with `hypothesis[: i + 1]`.
    Unless `keep`, each block overwrites the one before.
    """
    carries, length = rows[0], 0
    for i in range(len(hypothesis)):
        carries[i] = ZERO
    for block in range((len(reference) + 63) >> 6):
        window, row, idle = reference[64 * block : 64 * block + 64], rows[1 + block * keep], ALL
        for j in range(len(window)):
            places[window[j]] |= ONE << np.uint64(j)
        for i in range(len(hypothesis)):
            matched = idle & places[hypothesis[i]]
            total = idle + matched + carries[i]
            carries[i] = (matched | (idle & ~total)) >> np.uint64(63)
            row[i] = idle = total | (idle ^ matched)
        for word in window:
            places[word] = ZERO
        while idle != ALL:
            idle |= idle + ONE
            length += 1
    return length


@kernel
def _lengths(words: Array, bounds: Array, groups: Array, places: Array, rows: Array, out: Array) -> None:
    segments = len(groups) - 1
    for s in range(segments):
        hypothesis = words[bounds[s] : bounds[s + 1]]
        for r in range(groups[s], groups[s + 1]):
            out[r] = _fill(hypothesis, words[bounds[segments + r] : bounds[segments + r + 1]], places, rows, False)


@helper
def _mark(hypothesis: Array, reference: Array, rows: Array, marks: Array) -> None:
    """Walk back through the table, and mark the words of the reference that one LCS holds."""
    i, j = len(hypothesis) - 1, len(reference) - 1
    while i >= 0 and j >= 0:
        same = hypothesis[np.uint64(i)] == reference[np.uint64(j)]
        idle = rows[np.uint64(1 + (j >> 6)), np.uint64(i)] >> np.uint64(j & 63) & ONE != ZERO
        marks[np.uint64(j)] |= same
        i, j = i - (same | (not idle)), j - (same | idle)


@kernel
def _union_lengths(
    words: Array, sentences: Array, firsts: Array, groups: Array, places: Array, rows: Array, work: Array, out: Array
) -> None:
    segments, unused, marks = len(groups) - 1, work[0], work[1]
    for s in range(segments):
        whole = words[sentences[firsts[s]] : sentences[firsts[s + 1]]]
        for r in range(groups[s], groups[s + 1]):
            for word in whole:
                unused[word] = 0
            for word in whole:
                unused[word] += 1
            out[r] = 0
            for theirs in range(firsts[segments + r], firsts[segments + r + 1]):
                reference = words[sentences[theirs] : sentences[theirs + 1]]
                for ours in range(firsts[s], firsts[s + 1]):
                    hypothesis = words[sentences[ours] : sentences[ours + 1]]
                    if _fill(hypothesis, reference, places, rows, True):
                        _mark(hypothesis, reference, rows, marks)
                for j in range(len(reference)):
                    if marks[j] and unused[reference[j]]:
                        unused[reference[j]] -= 1
                        out[r] += 1
                    marks[j] = 0
