"""METEOR 1.5 as a metric. The work is in `phrasemill.evaluation.meteor`."""

from itertools import pairwise

from phrasemill.evaluation import meteor
from phrasemill.evaluation.scoring.batch import Batch
from phrasemill.evaluation.scoring.kernels import Array
from phrasemill.evaluation.scoring.languages import Survey, primary
from phrasemill.evaluation.scoring.metric import Metric
from phrasemill.v1.scoring_pb2 import ScoreOptions

_ENGLISH_SHARE = 0.6  # of the references' words that METEOR's English lists hold


class Meteor(Metric):
    name = "METEOR"
    settings = meteor.SIGNATURE

    def __init__(self, options: ScoreOptions) -> None:
        self._language = primary(options.language)

    def statistics(self, batch: Batch) -> Array:
        texts = list(batch.references)
        references = [texts[start:end] for start, end in pairwise(batch.groups.tolist())]
        return meteor.statistics(list(batch.hypotheses), references, batch.first)

    def scores(self, totals: Array) -> Array:
        return meteor.aggregate(totals)

    def caveat(self, references: Survey) -> str:
        if references.has_non_latin:
            found = f"{references.fraction(references.non_latin)} are in another script"
        elif self._language not in ("", "en"):
            found = f"the language is {self._language}"
        elif not self._language and (share := meteor.english_share(references.sample)) < _ENGLISH_SHARE:
            found = f"it knows only {share:.0%} of the references' words"
        else:
            return ""
        return f"METEOR's stems, synonyms and paraphrases are English, and {found}; for other languages, use chrf"
