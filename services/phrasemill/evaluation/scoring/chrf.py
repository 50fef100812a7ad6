"""chrF and chrF++ (Popović 2015, 2017) as sacreBLEU computes them.

A row has three counts for each order, characters first: the hypothesis's n-grams, the best reference's, and matches.
"""

import numpy as np

from phrasemill.core.errors import InvalidInput
from phrasemill.core.options import build
from phrasemill.evaluation.scoring.batch import Batch
from phrasemill.evaluation.scoring.kernels import Array, ngrams
from phrasemill.evaluation.scoring.kernels.boundaries import Split
from phrasemill.evaluation.scoring.kernels.native import kernel
from phrasemill.evaluation.scoring.kernels.symbols import Symbols, characters, words
from phrasemill.evaluation.scoring.metric import Metric, sacrebleu_settings
from phrasemill.v1.scoring_pb2 import ChrfStatistics, Score, ScoreOptions

_EPSILON = 1e-16  # sacreBLEU's


class Chrf(Metric):
    def __init__(self, options: ScoreOptions) -> None:
        self._options = chrf = options.chrf
        if chrf.char_order + chrf.word_order == 0:
            raise InvalidInput("chrf.char_order and chrf.word_order are both 0; raise one", "INVALID_OPTION")
        self.name = f"chrF{chrf.beta}" + "+" * chrf.word_order
        self.settings = sacrebleu_settings(
            case="lc" if chrf.lowercase else "mixed",
            eff=not chrf.eps_smoothing,
            nc=chrf.char_order,
            nw=chrf.word_order,
            space=chrf.whitespace,
        )

    def statistics(self, batch: Batch) -> Array:
        chrf, parts = self._options, []
        text = batch.code_points(chrf.lowercase)
        if chrf.char_order:
            parts.append(_counts(characters(text, chrf.whitespace), batch, chrf.char_order))
        if chrf.word_order:
            parts.append(_counts(words(text, batch.groups, Split.CHRF), batch, chrf.word_order))
        rows = np.hstack(parts)
        if len(rows) == len(batch.hypotheses):
            return rows
        return batch.best(rows, self.scores(rows.astype(np.float64)))

    def scores(self, totals: Array) -> Array:
        out = np.empty(len(totals))
        _scores(np.ascontiguousarray(totals), self._options.beta**2, self._options.eps_smoothing, out)
        return out

    def describe(self, totals: Array) -> Score:
        score, chrf, counts = super().describe(totals), self._options, [int(count) for count in totals]
        score.chrf.CopyFrom(
            ChrfStatistics(
                char_order=chrf.char_order,
                word_order=chrf.word_order,
                beta=chrf.beta,
                sys_totals=counts[0::3],
                ref_totals=counts[1::3],
                counts=counts[2::3],
            )
        )
        return score


class ChrfPlusPlus(Chrf):
    def __init__(self, options: ScoreOptions) -> None:
        options = build(ScoreOptions, options)
        options.chrf.word_order = 2
        super().__init__(options)


def _counts(text: Symbols, batch: Batch, order: int) -> Array:
    """The three counts of each order, for each reference."""
    lengths, segments = text.lengths, len(batch.hypotheses)
    theirs = ngrams.totals(lengths[segments:], order)
    ours = ngrams.totals(np.repeat(lengths[:segments], batch.counts), order) * (theirs > 0)
    matches = ngrams.matches(text, batch.groups, order, pooled=False)
    return np.stack((ours, theirs, matches), axis=2).reshape(len(matches), -1)


@kernel
def _scores(totals: Array, factor: int, smooth: bool, out: Array) -> None:
    """`CHRF._compute_f_score` for many rows, with its operations in its order, so that the floats are the same."""
    order = totals.shape[1] // 3
    for i in range(len(totals)):
        smoothed, precisions, recalls, used = 0.0, 0.0, 0.0, 0
        for n in range(order):
            ours, theirs, matched = totals[i, 3 * n], totals[i, 3 * n + 1], totals[i, 3 * n + 2]
            precision = matched / ours if ours > 0 else _EPSILON
            recall = matched / theirs if theirs > 0 else _EPSILON
            if smooth:
                divisor = factor * precision + recall
                smoothed += (1 + factor) * precision * recall / divisor if divisor > 0 else _EPSILON
            elif ours > 0 and theirs > 0:
                precisions, recalls, used = precisions + precision, recalls + recall, used + 1
        if smooth:
            out[i] = 100 * smoothed / order
        elif precisions + recalls == 0:
            out[i] = 0.0
        else:
            precision, recall = precisions / used, recalls / used
            out[i] = 100 * ((1 + factor) * precision * recall / (factor * precision + recall))
