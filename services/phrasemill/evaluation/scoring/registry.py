"""The metrics by name. A metric's module is imported when a request first asks for it."""

import functools
import pkgutil

from phrasemill.core.errors import InvalidInput
from phrasemill.core.options import SMALL_BYTES
from phrasemill.evaluation.scoring.metric import Metric
from phrasemill.v1.scoring_pb2 import ScoreOptions

METRICS = {
    "bleu": "bleu:Bleu",
    "chrf": "chrf:Chrf",
    "chrf++": "chrf:ChrfPlusPlus",
    "ter": "ter:Ter",
    "meteor": "meteor:Meteor",
    "rouge1": "rouge:Rouge1",
    "rouge2": "rouge:Rouge2",
    "rougeL": "rouge:RougeL",
    "rougeLsum": "rouge:RougeLsum",
    "wer": "error_rates:Wer",
    "cer": "error_rates:Cer",
    "bertscore": "bertscore:BertScore",
    "diversity": "diversity:Diversity",
    "distinct1": "diversity:Distinct1",
    "distinct2": "diversity:Distinct2",
    "self_bleu": "paraphrase:SelfBleu",
    "ibleu": "paraphrase:IBleu",
    "copy_rate": "paraphrase:CopyRate",
    "meaning": "paraphrase:Meaning",
    "faithful": "paraphrase:Faithful",
}
_SPELLINGS = {name.lower(): name for name in METRICS}


class Selection:
    """A request's metrics, and what follows from them. Calls and threads may share one, so nothing in it changes."""

    def __init__(self, options: ScoreOptions, has_sources: bool, has_references: bool = True) -> None:
        self.options, self.metrics = options, select(options, has_sources, has_references)
        self.for_segments = {name: each.for_segments() for name, each in self.metrics.items() if options.segments}
        self.uses_references = any(each.uses_references for each in self.metrics.values())
        self.uses_outputs = any(each.uses_outputs for each in self.metrics.values())
        self.needs_token = "".join(each.needs_token for each in self.metrics.values())


def selection(options: ScoreOptions, has_sources: bool, has_references: bool = True) -> Selection:
    """The request's metrics, cached by its options. Building them again takes as long as scoring a sentence."""
    serialized = options.SerializeToString()
    if len(serialized) <= SMALL_BYTES:
        return _remembered(serialized, has_sources, has_references)
    return Selection(options, has_sources, has_references)


@functools.lru_cache(128)
def _remembered(serialized: bytes, has_sources: bool, has_references: bool) -> Selection:
    """The cache's key is bytes, since the options message would keep its whole request, with the texts, in memory."""
    return Selection(ScoreOptions.FromString(serialized), has_sources, has_references)


def select(options: ScoreOptions, has_sources: bool, has_references: bool = True) -> dict[str, Metric]:
    """The metrics that resolved `options` ask for and, if there are sources, the paraphrase checks."""
    names = [_SPELLINGS.get(name.lower(), name) for name in options.metrics]
    if has_sources:
        # `meaning` loads torch, which takes several times as long as checking a short file's faithfulness.
        adds_meaning = options.meaning and (has_references or names != ["faithful"])
        names += ["self_bleu", *["ibleu"] * has_references, "copy_rate", *["meaning"] * adds_meaning]
        names += ["faithful"] * (options.meaning and options.faithful)
    for name in names:
        if name not in METRICS:
            raise InvalidInput(f"unknown metric {name[:40]!r}; the metrics are {', '.join(METRICS)}", "UNKNOWN_METRIC")
    metrics = {name: pkgutil.resolve_name(f"{__package__}.{METRICS[name]}")(options) for name in dict.fromkeys(names)}
    for name, metric in metrics.items():
        if metric.uses_sources and not has_sources:
            raise InvalidInput(f"{name} compares with the sources; give them too", "NO_SOURCES")
        if metric.uses_references and not has_references:
            raise InvalidInput(f"{name} compares with references; give one or more for each segment", "NO_REFERENCE")
    return metrics
