"""Metrics against the source: self-BLEU, iBLEU and copy rate, which show copying, and meaning and faithfulness."""

from typing import cast

import numpy as np

from phrasemill.evaluation.scoring.batch import Batch
from phrasemill.evaluation.scoring.bleu import Bleu
from phrasemill.evaluation.scoring.kernels import Array
from phrasemill.evaluation.scoring.languages import Survey, primary
from phrasemill.evaluation.scoring.metric import Metric
from phrasemill.text import embeddings
from phrasemill.text.faithfulness import check
from phrasemill.v1.scoring_pb2 import Score, ScoreOptions

_ALPHA = 0.8


class SelfBleu(Bleu):
    """BLEU against the source."""

    name = "self-BLEU"
    uses_references, uses_sources = False, True

    def statistics(self, batch: Batch) -> Array:
        return super().statistics(batch.against_sources())


class IBleu(Bleu):
    """iBLEU (Sun and Zhou 2012): BLEU, less a share of self-BLEU. A row is one of each, side by side."""

    name = "iBLEU"
    uses_sources = True

    def __init__(self, options: ScoreOptions) -> None:
        super().__init__(options)
        self.settings = f"alpha:{_ALPHA}|{self.settings}"

    def statistics(self, batch: Batch) -> Array:
        return np.hstack((super().statistics(batch), super().statistics(batch.against_sources())))

    def scores(self, totals: Array) -> Array:
        bleu, self_bleu = map(super().scores, np.hsplit(totals, 2))
        return cast(Array, _ALPHA * bleu - (1 - _ALPHA) * self_bleu)

    def describe(self, totals: Array) -> Score:
        return Metric.describe(self, totals)


class _MeanOverSources(Metric):
    """A mean of one value a segment, which is 1 for a copy. A row is that value, and 1."""

    uses_references, uses_sources = False, True

    def __init__(self, options: ScoreOptions) -> None:
        """It has no options."""

    def statistics(self, batch: Batch) -> Array:
        hypotheses, sources = list(batch.hypotheses), list(batch.sources)
        pairs = enumerate(zip(hypotheses, sources, strict=True))
        changed = [s for s, (ours, theirs) in pairs if ours != theirs and ours.split() != theirs.split()]
        rows = np.ones((len(batch.sources), 2))
        if changed:
            rows[changed, 0] = self.compare([hypotheses[s] for s in changed], [sources[s] for s in changed], batch)
        return rows

    def compare(self, hypotheses: list[str], sources: list[str], batch: Batch) -> Array:
        """The values of hypotheses that are no copies."""
        return np.zeros(len(sources))

    def scores(self, totals: Array) -> Array:
        return cast(Array, 100 * totals[:, 0] / totals[:, 1])


class CopyRate(_MeanOverSources):
    """The share of hypotheses that equal their source, but for spacing."""

    name = "copy rate"
    settings = "case:mixed|space:collapsed"


class Meaning(_MeanOverSources):
    """The mean cosine between the sentence embeddings of hypothesis and source."""

    name = "meaning"
    settings = f"model:{embeddings.MODEL.partition('/')[2]}|sim:cosine"

    def __init__(self, options: ScoreOptions) -> None:
        self._language = primary(options.language)

    def caveat(self, references: Survey) -> str:
        found = references.english_model_caveat("its model", self._language)
        return found and f"{found}; use bertscore with the sources as references"

    def compare(self, hypotheses: list[str], sources: list[str], batch: Batch) -> Array:
        ours, theirs = np.split(embeddings.embed(hypotheses + sources), 2)
        return cast(Array, np.clip(np.einsum("ij,ij->i", ours, theirs), -1, 1))


class Faithful(_MeanOverSources):
    """The share of hypotheses that pass the check of faithfulness."""

    name = "faithful"

    def __init__(self, options: ScoreOptions) -> None:
        self._check, self._language = check.Check(options.protect), primary(options.language)
        self.settings = f"check:{check.VERSION}|protected:{len(options.protect)}"

    def caveat(self, references: Survey) -> str:
        found = references.english_model_caveat("its entailment model", self._language)
        return found and f"{found}; other languages get a weaker check, by a few rules and embeddings"

    def compare(self, hypotheses: list[str], sources: list[str], batch: Batch) -> Array:
        faults = self._check.faults(list(zip(sources, hypotheses, strict=True)), batch.check)
        return np.array([fault is None for fault in faults])
