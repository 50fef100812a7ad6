"""Turns a batch's strings into runs of integers, one for each character or word, in a few passes over one buffer."""

import string
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from phrasemill.evaluation.scoring.kernels import Array
from phrasemill.evaluation.scoring.kernels.native import helper, kernel


class Symbols(NamedTuple):
    """Text `t` is `values[bounds[t]:bounds[t + 1]]`. A batch's hypotheses come first, then all its references."""

    values: Array
    bounds: Array

    @property
    def lengths(self) -> Array:
        return self.bounds[1:] - self.bounds[:-1]

    @property
    def longest(self) -> int:
        return int(self.lengths.max())


class Split(IntEnum):
    """Where words end."""

    SPACES = 0  # str.split
    MTEVAL = 1  # sacreBLEU's 13a, after its replacements
    CHRF = 2  # chrF++: one punctuation mark comes off a word's end or, failing that, its start


_WORD, _SPACE, _ALONE, _DIGIT, _STOP, _DASH, _PUNCTUATION = 0, 1, 2, 4, 8, 16, 32
_BEYOND_SPACES = 0x3001  # no later code point is white space, and this one is an ordinary character
_KINDS = np.zeros(_BEYOND_SPACES + 1, np.uint8)
for _characters, _kind in (
    (filter(str.isspace, map(chr, range(_BEYOND_SPACES))), _SPACE),
    (set(string.punctuation) - set(".,-'"), _ALONE),
    (string.digits, _DIGIT),
    (".,", _STOP),
    ("-", _DASH),
    (string.punctuation, _PUNCTUATION),
):
    _KINDS[[ord(character) for character in _characters]] |= _kind


def code_points(texts: Sequence[str], lowercase: bool = False) -> Symbols:
    if lowercase:
        texts = list(map(str.lower, texts))
    bounds = np.zeros(len(texts) + 1, np.int64)
    np.cumsum(lengths_of(texts), out=bounds[1:])
    encoded = "".join(texts).encode("utf-32", "surrogatepass")
    return Symbols(np.frombuffer(encoded, np.uint32, offset=4), bounds)


def lengths_of(texts: Sequence[Sequence[object]]) -> Array:
    return np.fromiter(map(len, texts), np.int64, len(texts))


def characters(text: Symbols, keep_spaces: bool) -> Symbols:
    """The characters that chrF compares."""
    out = Symbols(np.empty(len(text.values), np.uint32), np.zeros_like(text.bounds))
    _drop_kind(*text, _KINDS, 0 if keep_spaces else _SPACE, *out)
    return Symbols(out.values[: out.bounds[-1]], out.bounds)


def words(text: Symbols, groups: Array, split: Split) -> Symbols:
    """Number each segment's words: 1, 2, ... for those of its hypothesis, and 0 for any other.

    No metric asks whether two reference words are equal, so the numbers stay small and exact, with no vocabulary.
    Segment `s` has the references `groups[s]:groups[s + 1]`.
    """
    longest = text.longest
    out = Symbols(np.empty(len(text.values), np.uint32), np.zeros_like(text.bounds))
    spans = np.empty((2, len(text.values) + 1), np.uint32)
    _find_words(*text, _KINDS, int(split), np.empty(longest + 1, np.uint8), spans[0], spans[1], out.bounds)
    table = np.zeros(max(1024, 4 << longest.bit_length()), np.uint32)
    _number_words(text.values, spans[0], spans[1], out.bounds, groups, table, out.values)
    return Symbols(out.values[: out.bounds[-1]], out.bounds)


@kernel
def _drop_kind(codes: Array, bounds: Array, kinds: Array, kind: int, out: Array, out_bounds: Array) -> None:
    kept = np.uint64(0)
    for t in range(len(bounds) - 1):
        for code in codes[bounds[t] : bounds[t + 1]]:
            out[kept] = code
            kept += np.uint64(kinds[min(code, np.uint32(_BEYOND_SPACES))] & kind == 0)
        out_bounds[t + 1] = kept


@helper
def _mark_mteval(line: Array, size: int) -> None:
    """Mark the full stops, commas and dashes that 13a sets apart.

    Its pattern for "a stop after a non-digit" consumes both characters, so in a run it takes every other stop. A stop
    that it skips stays attached to a following digit: `a..5` gives `a . .5`.
    """
    taken = -2
    for i in range(size):
        if line[i] & (_STOP | _DASH):
            after_digit = i > 0 and line[i - 1] == _DIGIT
            if line[i] & _DASH:
                alone = after_digit
            elif after_digit or taken == i - 1:
                alone = line[i + 1] != _DIGIT
            else:
                alone, taken = True, i
            if alone:
                line[i] = _ALONE


@helper
def _mark_chrf(line: Array, size: int) -> None:
    start = 0
    for i in range(size + 1):
        if line[i] == _SPACE:
            if i > start and line[i - 1] == _PUNCTUATION:
                line[i - 1] = _ALONE
            elif line[start] == _PUNCTUATION:
                line[start] = _ALONE
            start = i + 1


@kernel
def _find_words(
    codes: Array, bounds: Array, kinds: Array, split: int, line: Array, starts: Array, ends: Array, out_bounds: Array
) -> None:
    wanted = _SPACE | (_PUNCTUATION if split == Split.CHRF.value else 0)
    if split == Split.MTEVAL.value:
        wanted |= _ALONE | _DIGIT | _STOP | _DASH
    found = np.uint64(0)
    for t in range(len(bounds) - 1):
        offset = bounds[t]
        text = codes[offset : bounds[t + 1]]
        for i in range(len(text)):
            line[i] = kinds[min(text[i], np.uint32(_BEYOND_SPACES))] & wanted
        line[len(text)] = _SPACE
        if split == Split.MTEVAL.value:
            _mark_mteval(line, len(text))
        elif split == Split.CHRF.value:
            _mark_chrf(line, len(text))
        # Word ends are unpredictable, so this loop has no branch: it always writes, and moves on when a word ends.
        start = offset
        for i in range(len(text)):
            starts[found], ends[found] = start, offset + i + 1
            boundary = (line[i] | line[i + 1]) & (_SPACE | _ALONE) != 0
            found += np.uint64(boundary & (line[i] != _SPACE))
            start = offset + i + 1 if boundary else start
        out_bounds[t + 1] = found


@helper
def _find_slot(codes: Array, starts: Array, ends: Array, word: int, table: Array, first: int) -> np.uint64:
    """The slot that holds a word's twin, or a free one. Entries up to `first` are an earlier segment's, so free."""
    start, end = np.uint64(starts[word]), np.uint64(ends[word])
    size, one = end - start, np.uint64(1)
    key = size
    for at in (start, start + (size >> np.uint64(2)), start + (size >> one), end - one):
        key = (key + np.uint64(codes[at])) * np.uint64(0x9E3779B97F4A7C15)
    slot = key >> np.uint64(40)
    while True:
        slot &= np.uint64(len(table) - 1)
        if table[slot] <= first:
            return slot
        other = np.uint64(table[slot]) - one
        twin, same = np.uint64(starts[other]), np.uint64(0)
        if np.uint64(ends[other]) - twin == size:
            while same < size and codes[start + same] == codes[twin + same]:
                same += one
            if same == size:
                return slot
        slot += one


@kernel
def _number_words(
    codes: Array, starts: Array, ends: Array, bounds: Array, groups: Array, table: Array, out: Array
) -> None:
    segments = len(groups) - 1
    for s in range(segments):
        first = bounds[s]
        for word in range(first, bounds[s + 1]):
            slot = _find_slot(codes, starts, ends, word, table, first)
            if table[slot] <= first:
                table[slot] = word + 1
            out[word] = table[slot] - first
        for word in range(bounds[segments + groups[s]], bounds[segments + groups[s + 1]]):
            out[word] = max(table[_find_slot(codes, starts, ends, word, table, first)] - first, 0)
