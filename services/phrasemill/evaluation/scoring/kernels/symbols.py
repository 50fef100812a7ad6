"""Turns a batch's strings into runs of integers, one for each character or word, in a few passes over one buffer."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phrasemill.evaluation.scoring.kernels import Array
from phrasemill.evaluation.scoring.kernels.boundaries import ALONE, SPACE, Split, kinds, settle
from phrasemill.evaluation.scoring.kernels.native import helper, kernel
from phrasemill.evaluation.scoring.kernels.packed import Packed, lower

_SHORT = 1024


class Symbols(NamedTuple):
    """Text `t` is `values[bounds[t]:bounds[t + 1]]`. A batch's hypotheses come first, then all its references."""

    values: Array
    bounds: Array

    @property
    def lengths(self) -> Array:
        return self.bounds[1:] - self.bounds[:-1]

    @property
    def longest(self) -> int:
        """No text is longer. It sizes scratch arrays, so for a few short texts their total will do, and is quicker."""
        return total if (total := len(self.values)) < _SHORT else int(self.lengths.max())

    @property
    def highest(self) -> int:
        return int(self.values.item(self.values.argmax())) if len(self.values) else 0  # `max` takes longer to start.


class Spans(NamedTuple):
    """Word `w` is `codes[starts[w]:ends[w]]`, and text `t` has the words `bounds[t]:bounds[t + 1]`."""

    codes: Array
    starts: Array
    ends: Array
    bounds: Array


def code_points(texts: Sequence[str], lowercase: bool = False) -> Symbols:
    if type(texts) is Packed:
        text = Symbols(*texts.code_points())
        if not lowercase or lower(text.values):
            return text
    if lowercase:
        texts = list(map(str.lower, texts))
    bounds = np.zeros(len(texts) + 1, np.int64)
    np.add.accumulate(lengths_of(texts), out=bounds[1:])
    encoded = "".join(texts).encode("utf-32", "surrogatepass")
    return Symbols(np.frombuffer(encoded, np.uint32, -1, 4), bounds)


def lengths_of(texts: Sequence[Sequence[object]]) -> Array:
    return texts.lengths if type(texts) is Packed else np.fromiter(map(len, texts), np.int64, len(texts))


def characters(text: Symbols, keep_spaces: bool) -> Symbols:
    """The characters that chrF compares."""
    kept, bounds = np.empty(len(text.values), np.uint32), np.zeros(len(text.bounds), np.int64)
    _drop_kind(*text, kinds(Split.SPACES), 0 if keep_spaces else SPACE, kept, bounds)
    return Symbols(kept[: bounds[-1]], bounds)


def stripped(text: Symbols) -> Symbols:
    """Each text without the white space at its ends."""
    kept, bounds = np.empty(len(text.values), np.uint32), np.zeros(len(text.bounds), np.int64)
    _strip(*text, kinds(Split.SPACES), kept, bounds)
    return Symbols(kept[: bounds[-1]], bounds)


def words(text: Symbols, groups: Array, split: Split) -> Symbols:
    return number_words(find_words(text, split), groups)


def find_words(text: Symbols, split: Split) -> Spans:
    size, bounds = len(text.values) + 1, np.zeros(len(text.bounds), np.int64)
    starts, ends = np.empty(size, np.uint32), np.empty(size, np.uint32)
    _find_words(*text, kinds(split), int(split), np.empty(text.longest + 1, np.uint8), starts, ends, bounds)
    found = bounds.item(-1)
    return Spans(text.values, starts[:found], ends[:found], bounds)


def number_words(found: Spans, groups: Array) -> Symbols:
    """Number each segment's words: 1, 2, ... for those of its hypothesis, and 0 for any other.

    No metric asks whether two reference words are equal, so the numbers stay small and exact, with no vocabulary.
    Segment `s` has the references `groups[s]:groups[s + 1]`.
    """
    out = Symbols(np.empty(len(found.starts), np.uint32), found.bounds)
    _number_words(*found, groups, np.zeros(max(1024, 16 << out.longest.bit_length()), np.uint32), out.values)
    return out


@kernel
def _drop_kind(codes: Array, bounds: Array, table: Array, kind: int, out: Array, out_bounds: Array) -> None:
    kept, last = np.uint64(0), np.uint32(len(table) - 1)
    for t in range(len(bounds) - 1):
        for code in codes[bounds[t] : bounds[t + 1]]:
            out[kept] = code
            kept += np.uint64(table[min(code, last)] & kind == 0)
        out_bounds[t + 1] = kept


@kernel
def _strip(codes: Array, bounds: Array, table: Array, out: Array, out_bounds: Array) -> None:
    for t in range(len(bounds) - 1):
        start, end = bounds[t], bounds[t + 1]
        while start < end and table[min(codes[start], len(table) - 1)] == SPACE:
            start += 1
        while start < end and table[min(codes[end - 1], len(table) - 1)] == SPACE:
            end -= 1
        text, copy, out_bounds[t + 1] = codes[start:end], out[out_bounds[t] :], out_bounds[t] + end - start
        for i in range(len(text)):
            copy[i] = text[i]


@kernel
def _find_words(
    codes: Array, bounds: Array, table: Array, split: int, line: Array, starts: Array, ends: Array, out_bounds: Array
) -> None:
    found, last = np.uint64(0), np.uint32(len(table) - 1)
    for t in range(len(bounds) - 1):
        offset = bounds[t]
        text = codes[offset : bounds[t + 1]]
        for i in range(len(text)):
            line[i] = table[min(text[i], last)]
        line[len(text)] = SPACE
        settle(line, len(text), split)
        # Word ends are unpredictable, so this loop has no branch: it always writes, and moves on when a word ends.
        start = offset
        for i in range(len(text)):
            starts[found], ends[found] = start, offset + i + 1
            boundary = (line[i] | line[i + 1]) & (SPACE | ALONE) != 0
            found += np.uint64(boundary & (line[i] != SPACE))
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
