"""TER (Snover et al. 2006) as sacreBLEU computes it. A row is the fewest edits and the references' mean length."""

import numpy as np

from phrasemill.core.options import to_dict
from phrasemill.evaluation.scoring.batch import Batch
from phrasemill.evaluation.scoring.kernels import Array
from phrasemill.evaluation.scoring.kernels.boundaries import Split
from phrasemill.evaluation.scoring.kernels.edits import fewest_edits
from phrasemill.evaluation.scoring.kernels.symbols import code_points, words
from phrasemill.evaluation.scoring.languages import Survey
from phrasemill.evaluation.scoring.metric import Metric, sacrebleu_settings
from phrasemill.v1.scoring_pb2 import Score, ScoreOptions


class Ter(Metric):
    name = "TER"
    lower_is_better = True

    def __init__(self, options: ScoreOptions) -> None:
        self._options = ter = options.ter
        self.settings = sacrebleu_settings(
            case="mixed" if ter.case_sensitive else "lc",
            tok="tercom",
            norm=ter.normalized,
            punct=not ter.no_punct,
            asian=ter.asian_support,
        )

    def statistics(self, batch: Batch) -> Array:
        if self._options.normalized or self._options.no_punct:
            from sacrebleu.metrics.ter import TER

            prepare = TER(**to_dict(self._options))._preprocess_segment
            # sacreBLEU prepares references twice, and the second pass can split what the first left whole.
            text = code_points([*map(prepare, batch.hypotheses), *map(prepare, map(prepare, batch.references))])
        else:
            text = batch.code_points(lowercase=not self._options.case_sensitive)
        text = words(text, batch.groups, Split.SPACES)
        ends = text.bounds[len(batch.hypotheses) + batch.groups]
        return np.column_stack((fewest_edits(text, batch.groups), (ends[1:] - ends[:-1]) / batch.counts))

    def scores(self, totals: Array) -> Array:
        edits, length = totals.T
        rates: Array = np.divide(edits, length, out=(edits > 0).astype(np.float64), where=length > 0)
        return 100 * rates

    def describe(self, totals: Array) -> Score:
        score = super().describe(totals)
        score.ter.num_edits, score.ter.ref_length = int(totals[0]), totals[1]
        return score

    def caveat(self, references: Survey) -> str:
        if self._options.normalized and self._options.asian_support and references.chinese == references.unspaced:
            return ""
        # Tercom's Asian support sets apart Han characters, but leaves a run of kana or Thai letters whole.
        chinese = 2 * references.chinese > references.unspaced and not self._options.asian_support
        fix = "set ter.normalized=true and ter.asian_support=true" if chinese else "use chrf or cer"
        return references.unspaced_caveat("TER", fix)
