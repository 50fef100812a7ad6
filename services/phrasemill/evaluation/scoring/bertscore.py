"""BERTScore (Zhang et al. 2020) as `bert-score` computes it: each token is matched with its closest in the other text.

A row is `MeanF1`'s, and then how many of the segment's texts were too long for the model.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from phrasemill.core.errors import InvalidInput
from phrasemill.evaluation.scoring.batch import Batch, refuse_over
from phrasemill.evaluation.scoring.kernels import Array
from phrasemill.evaluation.scoring.languages import Survey, primary
from phrasemill.evaluation.scoring.metric import MeanF1, signature
from phrasemill.v1.scoring_pb2 import Score, ScoreOptions

if TYPE_CHECKING:
    from phrasemill.evaluation.scoring.encoder import TokenStates

MAX_SEGMENT_TOKENS = 100_000  # of one segment's references, whose states are in memory together


class _Known(NamedTuple):
    """What `bert-score` found for a model: its best layer, and there the mean P, R and F1 of unrelated sentences."""

    owner: str
    layer: int
    baselines: dict[str, tuple[float, float, float]]


_MULTILINGUAL = "bert-base-multilingual-cased"
_KNOWN = {
    "roberta-large": _Known("FacebookAI", 17, {"en": (0.83150584, 0.8314941, 0.83122575)}),
    "roberta-base": _Known("FacebookAI", 10, {"en": (0.8146725, 0.8146619, 0.814463)}),
    "distilroberta-base": _Known("distilbert", 5, {"en": (0.84732, 0.84759504, 0.8473319)}),
    "bert-base-uncased": _Known("google-bert", 9, {"en": (0.35375935, 0.3537393, 0.35219112)}),
    "distilbert-base-uncased": _Known("distilbert", 5, {"en": (0.6666034, 0.66660464, 0.66620487)}),
    "xlm-roberta-base": _Known("FacebookAI", 9, {"en": (0.81658614, 0.8165717, 0.81639785)}),
    "bert-base-chinese": _Known("google-bert", 8, {"zh": (0.54804957, 0.5480091, 0.54755783)}),
    "dbmdz/bert-base-turkish-cased": _Known("", 10, {}),
    _MULTILINGUAL: _Known(
        "google-bert",
        9,
        {
            "en": (0.6320527, 0.6320019, 0.63146895),
            "cs": (0.6044539, 0.6045382, 0.604006),
            "de": (0.61532813, 0.61528224, 0.6147353),
            "es": (0.63474494, 0.6346978, 0.6342529),
            "et": (0.61113626, 0.6111767, 0.6106605),
            "fi": (0.6112424, 0.6111909, 0.6107369),
            "fr": (0.62573117, 0.62573653, 0.6252499),
            "it": (0.62051994, 0.6205607, 0.62006223),
            "lv": (0.61489826, 0.6149375, 0.614489),
            "pt": (0.6314677, 0.6314837, 0.63099706),
            "zh": (0.62840384, 0.62833464, 0.62803453),
        },
    ),
}
_SHORT_NAMES = {f"{known.owner}/{name}": name for name, known in _KNOWN.items() if known.owner}
_DEFAULTS = {"en": "roberta-large", "zh": "bert-base-chinese", "tr": "dbmdz/bert-base-turkish-cased"}


class BertScore(MeanF1):
    name = "BERTScore"

    def __init__(self, options: ScoreOptions) -> None:
        self._options, self._language = options.bertscore, primary(options.language) or "en"
        self._model = self._options.model or _DEFAULTS.get(self._language, _MULTILINGUAL)
        name = _SHORT_NAMES.get(self._model, self._model)
        known = _KNOWN.get(name)
        self._is_english_only = known is not None and list(known.baselines) == ["en"] and "xlm" not in name
        if not known:
            self.needs_token = f"without a token, bertscore.model must be one of {', '.join(_KNOWN)}"
            if not self._options.HasField("layer"):
                raise InvalidInput(
                    f"the best layer of {name[:100]!r} is unknown; set bertscore.layer, or use one of "
                    + ", ".join(_KNOWN),
                    "INVALID_OPTION",
                )
        self._layer = known.layer if known and not self._options.HasField("layer") else self._options.layer
        baselines = known.baselines if known and self._layer == known.layer else {}
        self._baseline = baselines.get(self._language) if self._options.rescale else (0.0, 0.0, 0.0)
        self.settings = signature(
            model=name,
            layer=self._layer,
            idf=False,
            rescale=self._options.rescale and self._language,
            prefix=self._options.prefix_space,
        )

    def statistics(self, batch: Batch) -> Array:
        if self._baseline is None:
            raise InvalidInput(
                f"there is no baseline for layer {self._layer} of {self._model} in the language {self._language}; "
                "set language, use its default model and layer, or unset bertscore.rescale",
                "INVALID_OPTION",
            )
        from phrasemill.evaluation.scoring.encoder import load

        encoder, starts = load(self._model, self._layer), batch.groups[:-1]
        if BertScore not in batch.common:
            tokens = encoder.tokenize(batch.references, self._options.prefix_space)
            sizes = np.add.reduceat([len(each.ids) for each in tokens], starts)
            refuse_over(MAX_SEGMENT_TOKENS, sizes, "segment {}", "reference tokens", batch.first, "use fewer")
            batch.common[BertScore] = encoder.encode(tokens, {}, batch.check), tokens
        known, theirs = batch.common[BertScore]
        ours = encoder.tokenize(batch.hypotheses, self._options.prefix_space)
        states = encoder.encode(ours, known, batch.check)
        owners = batch.for_each_reference(np.arange(len(ours))).tolist()
        matches = [_match(states[ours[s].ids], states[each.ids]) for s, each in zip(owners, theirs, strict=True)]
        rows = np.maximum.reduceat(np.array(matches), starts)  # P, R and F1 each take their own best.
        rows[:, : self.COUNT] = (rows[:, : self.COUNT] - self._baseline) / np.subtract(1, self._baseline)
        cut = np.add.reduceat([int(each.is_cut) for each in theirs], starts) + [each.is_cut for each in ours]
        return np.column_stack((rows, cut))

    def describe(self, totals: Array) -> Score:
        score = super().describe(totals)
        if cut := int(totals[-1]):
            score.note = f"{cut:,} texts are longer than the model reads, so their ends were ignored; split them"
        return score

    def caveat(self, references: Survey) -> str:
        found = self._is_english_only and references.english_model_caveat(self._model, self._language)
        return f"{found}; set language, and leave bertscore.model to it" if found else ""


def _match(hypothesis: "TokenStates", reference: "TokenStates") -> tuple[float, float, float, float]:
    """A row for one pair. The start and end tokens can be matched with, but are not themselves counted."""
    if not (hypothesis.weights.any() and reference.weights.any()):
        return 0.0, 0.0, 0.0, 1.0
    cosines = hypothesis.vectors @ reference.vectors.T
    precision, recall = cosines.max(1) @ hypothesis.weights, cosines.max(0) @ reference.weights
    return precision, recall, 2 * precision * recall / (precision + recall or 1), 1.0
