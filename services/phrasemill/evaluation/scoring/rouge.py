"""ROUGE-1, -2, -L and -Lsum (Lin 2004) as `rouge-score` computes them, against each segment's best reference."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from phrasemill.evaluation.scoring.batch import Batch, refuse_over
from phrasemill.evaluation.scoring.kernels import Array, ngrams, porter, subsequences
from phrasemill.evaluation.scoring.kernels.boundaries import Split
from phrasemill.evaluation.scoring.kernels.native import kernel
from phrasemill.evaluation.scoring.kernels.symbols import Spans, Symbols, code_points, find_words, number_words
from phrasemill.evaluation.scoring.languages import Survey, primary
from phrasemill.evaluation.scoring.metric import MeanF1, signature
from phrasemill.v1.scoring_pb2 import ScoreOptions

MAX_SENTENCES = 2_000  # of one text, since ROUGE-Lsum compares every pair


class _Words(NamedTuple):
    text: Symbols
    spans: Spans
    numbers: Symbols


class _Rouge(MeanF1):
    order = 1  # words in each unit that is counted

    def __init__(self, options: ScoreOptions) -> None:
        rouge, english = options.rouge, primary(options.language) in ("", "en")
        tokenizer = rouge.tokenize or ("ascii" if english else "unicode")
        self._split, self._stem, self._line_break = Split[tokenizer.upper()], rouge.stem, rouge.line_break
        self.settings = signature(case="lc", tok=tokenizer, stem=rouge.stem, agg="mean-f1")

    @abstractmethod
    def matches(self, batch: Batch, words: _Words) -> Array:
        """For each reference, the units that it shares with its hypothesis."""

    def statistics(self, batch: Batch) -> Array:
        words, rows = batch.shared(_Words, self._words), np.zeros((len(batch.hypotheses), 4))
        _rows(words.numbers.bounds, batch.groups, self.matches(batch, words), self.order, rows)
        return rows

    def caveat(self, references: Survey) -> str:
        if self._split != Split.ASCII:
            return ""
        if references.non_latin:
            found = f"{references.fraction(references.non_latin)} are in another script than Latin, and it drops that"
        elif references.has_accents:
            found = f"{references.fraction(references.accented)} have accented letters, and it splits words at those"
        else:
            return ""
        return f"ROUGE's ascii tokenizer keeps only a-z and 0-9: {found}; set rouge.tokenize=unicode"

    def _words(self, batch: Batch) -> _Words:
        if self._line_break:
            text = code_points([each.replace(self._line_break, "\n") for each in batch.texts], lowercase=True)
        else:
            text = batch.code_points(lowercase=True)
        spans = find_words(text, self._split)
        return _Words(text, spans, number_words(porter.stemmed(spans) if self._stem else spans, batch.groups))


class Rouge1(_Rouge):
    name = "ROUGE-1"

    def matches(self, batch: Batch, words: _Words) -> Array:
        both: Array = batch.shared(Rouge1, lambda _: ngrams.matches(words.numbers, batch.groups, 2, pooled=False))
        return both[:, self.order - 1].astype(np.int64)


class Rouge2(Rouge1):
    name, order = "ROUGE-2", 2


class RougeL(_Rouge):
    name = "ROUGE-L"

    def matches(self, batch: Batch, words: _Words) -> Array:
        return batch.shared(RougeL, lambda _: subsequences.lengths(words.numbers, batch.groups))


class RougeLsum(RougeL):
    """ROUGE-L for texts of several sentences, each on a line of its own."""

    name = "ROUGE-Lsum"

    def matches(self, batch: Batch, words: _Words) -> Array:
        breaks = np.flatnonzero(words.text.values == ord("\n"))
        if not len(breaks):
            return super().matches(batch, words)
        bounds, segments = words.numbers.bounds, len(batch.hypotheses)
        sentences = np.union1d(bounds, np.searchsorted(words.spans.starts, breaks))
        counts = np.diff(np.searchsorted(sentences, bounds))
        most = np.maximum(counts[:segments], np.maximum.reduceat(counts[segments:], batch.groups[:-1]))
        refuse_over(MAX_SENTENCES, most, "a text of segment {}", "lines", batch.first, "use rougeL, or shorter texts")
        return subsequences.union_lengths(words.numbers, batch.groups, sentences)


@kernel
def _rows(bounds: Array, groups: Array, matches: Array, order: int, out: Array) -> None:
    """Each segment's row for the first reference with its best F1, with the operations of `rouge-score`."""
    segments = len(groups) - 1
    for s in range(segments):
        out[s, 3] = 1.0
        for r in range(groups[s], groups[s + 1]):
            if matches[r]:
                precision = matches[r] / (bounds[s + 1] - bounds[s] - order + 1)
                recall = matches[r] / (bounds[segments + r + 1] - bounds[segments + r] - order + 1)
                f1 = 2 * precision * recall / (precision + recall)
                if f1 > out[s, 2]:
                    out[s, 0], out[s, 1], out[s, 2] = precision, recall, f1
