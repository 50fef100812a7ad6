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
from phrasemill.v1.scoring_pb2 import Score, ScoreOptions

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
        rows = np.hstack(parts) if len(parts) > 1 else parts[0]
        if len(rows) == len(batch.hypotheses):
            return rows
        return batch.best(rows, self.scores(rows.astype(np.float64)))

    def scores(self, totals: Array) -> Array:
        out = np.empty(len(totals))
        _scores(np.ascontiguousarray(totals), self._options.beta**2, self._options.eps_smoothing, out)
        return out

    def describe(self, totals: Array) -> Score:
        score, counts = super().describe(totals), totals.astype(np.int64).tolist()
        found, chosen = score.chrf, self._options
        found.char_order, found.word_order, found.beta = chosen.char_order, chosen.word_order, chosen.beta
        found.sys_totals.extend(counts[0::3])
        found.ref_totals.extend(counts[1::3])
        found.counts.extend(counts[2::3])
        return score


class ChrfPlusPlus(Chrf):
    def __init__(self, options: ScoreOptions) -> None:
        options = build(ScoreOptions, options)
        options.chrf.word_order = 2
        super().__init__(options)


def _counts(text: Symbols, batch: Batch, order: int) -> Array:
    """The three counts of each order, for each reference."""
    matches = ngrams.matches(text, batch.groups, order, pooled=False)
    rows = np.empty((len(matches), 3 * order), np.int32)
    _rows(text.bounds, batch.groups, matches, rows)
    return rows


@kernel
def _rows(bounds: Array, groups: Array, matches: Array, out: Array) -> None:
    """As in sacreBLEU, the hypothesis's n-grams do not count at an order of which the reference has none."""
    segments = len(groups) - 1
    for s in range(segments):
        length = bounds[s + 1] - bounds[s]
        for r in range(groups[s], groups[s + 1]):
            ref_length = bounds[segments + r + 1] - bounds[segments + r]
            for n in range(matches.shape[1]):
                out[r, 3 * n] = max(length - n, 0) if ref_length > n else 0
                out[r, 3 * n + 1], out[r, 3 * n + 2] = max(ref_length - n, 0), matches[r, n]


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
