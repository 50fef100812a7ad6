"""The judges: classifiers that try to tell generated queries from real ones, each by features of its own.

Selecting samples by some features fools a judge that reads the same ones, so the worst of the judges is what counts.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import polars as pl

from phrasemill.core.errors import Unavailable
from phrasemill.evaluation.assessment import character_ngrams, classifier, language_model
from phrasemill.evaluation.assessment.estimates import Estimate, Estimates
from phrasemill.evaluation.assessment.samples import Samples
from phrasemill.text import embeddings

MIN_QUERIES = 20


class Judge(NamedTuple):
    name: str
    figure: str
    model: str
    read: Callable[[pl.Series], classifier.Matrix]


def panel(names: Sequence[str], language: str) -> list[Judge]:
    """The judges of these names, with models that suit the language."""
    encoder, masked = embeddings.model_for(language), language_model.model_for(language)
    judges = [
        Judge("embeddings", "classifier_auc", encoder, lambda texts: _embed(texts, encoder)),
        Judge("characters", "character_auc", "", character_ngrams.features),
        Judge("language_model", "language_model_auc", masked, lambda texts: language_model.features(texts, masked)),
    ]
    return [judge for judge in judges if judge.name in names]


def measure(samples: Samples, judges: Sequence[Judge], limit: int, check: Callable[[], None]) -> Estimates:
    """Each judge's AUC against the reference, of as many generated as held-out queries, and the worst of them."""
    size = min(len(samples.generated), len(samples.held_out), limit)
    if min(size, len(samples.reference)) < MIN_QUERIES:
        return {"worst_auc": None}
    reference_size = min(len(samples.reference), limit, 4 * size)
    parts = [samples.generated.texts[:size], samples.held_out.texts[:size], samples.reference.texts[:reference_size]]
    error, estimates = classifier.error_of_difference(size, reference_size), {}
    for judge in judges:
        check()
        try:
            rows = judge.read(pl.concat(parts))
        except Unavailable as failure:
            fix = "or judge without a model, with judges=characters or classifier_size=0"
            raise Unavailable(f"{failure}, {fix}", failure.reason) from None
        ours, theirs = (classifier.auc(rows[start : start + size], rows[2 * size :]) for start in (0, size))
        estimates[judge.figure] = Estimate(ours, theirs, error)
    highest = (max(each[side] for each in estimates.values()) for side in (0, 1))
    return {"worst_auc": Estimate(next(highest), next(highest), error), **estimates}


def _embed(texts: pl.Series, encoder: str) -> classifier.Matrix:
    return embeddings.embed(texts.to_list(), encoder).astype(float)
