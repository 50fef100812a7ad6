"""Turns hypotheses and references into METEOR's segment statistics, a batch at a time."""

import functools
import re
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from phrasemill.core.errors import InvalidInput
from phrasemill.evaluation.meteor import resources, table
from phrasemill.evaluation.meteor.alignment import align_all
from phrasemill.evaluation.meteor.formula import COLUMNS, unit_score
from phrasemill.evaluation.meteor.lexicon import Lexicon, numbering, numbers, starts
from phrasemill.evaluation.meteor.normalise import END, split_words

MAX_WORDS = 2_000  # aligning takes time and memory in proportion to the product of two lengths
MAX_CHARACTERS = 100_000
_BATCH_CHARACTERS = 1 << 20

_loading = threading.Lock()


def statistics(hypotheses: Sequence[str], references: Sequence[Sequence[str]], first: int = 0) -> NDArray[np.int32]:
    """Return a row of counts for each hypothesis, against the first of its best references.

    Rows add up: `aggregate(rows.sum(0))` is the corpus score, and `aggregate(rows)` the segments'.
    If these are part of a corpus, `first` is how many segments precede them, for error messages.
    """
    if len(hypotheses) != len(references):
        raise InvalidInput(
            f"there are {len(hypotheses)} hypotheses but references for {len(references)}: "
            "give one list of references for each hypothesis"
        )
    rows = np.empty((len(hypotheses), COLUMNS), np.int32)
    for at, sentences, counts in _batches(hypotheses, references, first):
        with _loading:
            scorer = _shared_scorer()
        rows[at : at + len(counts)] = scorer.statistics(first + at, sentences, counts)
    return rows


def english_share(texts: Sequence[str]) -> float:
    """The share of words that METEOR's English lists hold. Words of one or two letters are in every language."""
    words = Counter(re.findall(r"[^\W\d_]{3,}", " ".join(text[:1000] for text in texts).lower()))
    with _loading:
        lexicon = _shared_scorer().lexicon
    return sum(count for word, count in words.items() if lexicon.knows(word)) / words.total() if words else 1.0


def _batches(
    hypotheses: Sequence[str], references: Sequence[Sequence[str]], first: int
) -> Iterator[tuple[int, list[str], list[int]]]:
    """Yield a starting index, each hypothesis followed by its references, and how many those are."""
    sentences: list[str] = []
    counts: list[int] = []
    size = 0
    for number, (hypothesis, group) in enumerate(zip(hypotheses, references, strict=True), 1):
        if isinstance(group, str) or not group:
            raise InvalidInput(f"segment {first + number} needs a list of one or more references")
        sentences.append(hypothesis)
        sentences.extend(group)
        counts.append(len(group))
        size += len(hypothesis) + sum(map(len, group), 16 * len(group))  # empty text costs too
        if size >= _BATCH_CHARACTERS or number == len(hypotheses):
            yield number - len(counts), sentences, counts
            sentences, counts, size = [], [], 0


class _Scorer:
    """The language resources, ready for use by any number of threads."""

    def __init__(self) -> None:
        self._english = resources.read_english()
        table_words, self._table = table.load()
        self.lexicon = Lexicon(self._english, table_words)

    def statistics(self, first: int, sentences: list[str], counts: list[int]) -> NDArray[np.int32]:
        pair_starts = starts(counts)
        _check_lengths(np.fromiter(map(len, sentences), np.int64), MAX_CHARACTERS, "characters", first, pair_starts)
        known: defaultdict[str, int] = numbering()
        words = numbers(split_words(sentences, self._english), known)
        sentence_starts = np.concatenate(([0], np.flatnonzero(words == known[END]) + 1))
        _check_lengths(np.diff(sentence_starts) - 1, MAX_WORDS, "words and punctuation marks", first, pair_starts)

        pairs = np.zeros((pair_starts[-1], COLUMNS), np.int32)
        vocabulary = self.lexicon.vocabulary(known)
        align_all(words, sentence_starts, pair_starts, vocabulary, self._table, pairs)
        if len(pairs) == len(counts):
            return pairs
        best_first = np.lexsort((-unit_score(pairs), np.repeat(np.arange(len(counts)), counts)))
        return pairs[best_first[pair_starts[:-1]]]


_shared_scorer = functools.cache(_Scorer)


def _check_lengths(
    lengths: NDArray[np.int64], limit: int, unit: str, first: int, pair_starts: NDArray[np.int64]
) -> None:
    if lengths.max() <= limit:
        return
    sentence = np.argmax(lengths > limit)
    hypotheses = pair_starts + np.arange(len(pair_starts))
    segment = np.searchsorted(hypotheses, sentence, side="right") - 1
    role = "the hypothesis" if sentence == hypotheses[segment] else "a reference"
    raise InvalidInput(
        f"{role} of segment {first + segment + 1} has {lengths[sentence]:,} {unit}, "
        f"and METEOR takes at most {limit:,}: split it into sentences"
    )
