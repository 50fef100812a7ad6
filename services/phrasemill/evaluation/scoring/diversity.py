"""Diversity metrics for several outputs of one input: pairwise BLEU and Distinct-n. They need no references."""

from itertools import chain

import numpy as np

from phrasemill.core.options import build
from phrasemill.evaluation.scoring.batch import Batch
from phrasemill.evaluation.scoring.bleu import Bleu
from phrasemill.evaluation.scoring.kernels import Array
from phrasemill.evaluation.scoring.kernels.symbols import lengths_of, number_words
from phrasemill.evaluation.scoring.metric import Metric, signature
from phrasemill.v1.scoring_pb2 import Score, ScoreOptions


class Diversity(Bleu):
    """100 less the pairwise BLEU (Shen et al. 2019): corpus BLEU of each output against each other one of its segment.

    A row is the sum of BLEU's rows for a segment's ordered pairs. A segment of one output counts as one of two copies.
    """

    name = "diversity"
    uses_references, uses_outputs = False, True

    def __init__(self, options: ScoreOptions) -> None:
        options = build(ScoreOptions, options)
        options.bleu.effective_order = True  # Or else copies of a short text would be as diverse as can be.
        super().__init__(options)

    def statistics(self, batch: Batch) -> Array:
        groups = [outputs if len(outputs) > 1 else outputs * 2 for outputs in batch.outputs]
        outputs, sizes = list(chain.from_iterable(groups)), lengths_of(groups)
        firsts = np.cumsum(sizes) - sizes
        first, size = np.repeat(firsts, sizes), np.repeat(sizes, sizes)
        place, rows = np.arange(len(outputs)) - first, np.zeros((len(outputs), 2 + 2 * self._order), np.int64)
        for shift in range(1, sizes.max()):  # Each round pairs every output with another, so memory stays linear.
            ours = np.flatnonzero(size > shift)
            theirs = first[ours] + (place[ours] + shift) % size[ours]
            hypotheses, references = ([outputs[at] for at in side.tolist()] for side in (ours, theirs))
            rows[ours] += super().statistics(Batch(hypotheses, references, np.arange(len(ours) + 1), [], batch.first))
        return np.add.reduceat(rows, firsts)

    def scores(self, totals: Array) -> Array:
        return np.where(totals[:, 0] > 0, np.maximum(100 - super().scores(totals), 0), 0.0)

    def describe(self, totals: Array) -> Score:
        score = Metric.describe(self, totals)
        if score.score == 0:
            score.note = "no segment has outputs that differ; a hypothesis holds its outputs with tabs between them"
        return score


class Distinct1(Bleu):
    """Distinct-n (Li et al. 2016) within each segment: the share of its outputs' n-grams that are no repeats.

    A row is the distinct n-grams and all n-grams. The words are BLEU's.
    """

    name, order = "distinct-1", 1
    uses_references, uses_outputs = False, True

    def __init__(self, options: ScoreOptions) -> None:
        super().__init__(options)
        self.settings = signature(
            case="lc" if options.bleu.lowercase else "mixed", tok=self._tokenizer, scope="segment"
        )

    def statistics(self, batch: Batch) -> Array:
        outputs, sizes = list(chain.from_iterable(batch.outputs)), lengths_of(batch.outputs)
        found = self._words(Batch(outputs, [], batch.groups, [], batch.first))
        by_segment = found._replace(bounds=found.bounds[np.concatenate(([0], np.cumsum(sizes)))])
        words = number_words(by_segment, np.zeros_like(batch.groups)).values
        output = np.repeat(np.arange(len(outputs)), np.diff(found.bounds))
        starts = np.flatnonzero(np.arange(len(words)) + self.order <= found.bounds[output + 1])
        segment = np.repeat(np.arange(len(sizes)), sizes)[output[starts]]
        keys = segment
        for at in range(self.order):  # A chunk has under 2^21 segments, and a segment under 2^21 words.
            keys = keys << 21 | words[starts + at]
        distinct = np.unique(keys) >> 21 * self.order
        return np.column_stack([np.bincount(each, minlength=len(sizes)) for each in (distinct, segment)])

    def scores(self, totals: Array) -> Array:
        shares: Array = totals[:, 0] / np.maximum(totals[:, 1], 1)
        return 100 * shares

    def describe(self, totals: Array) -> Score:
        return Metric.describe(self, totals)


class Distinct2(Distinct1):
    name, order = "distinct-2", 2
