"""A classifier two-sample test: how well a linear model on sentence embeddings tells queries from real ones."""

import numpy as np

from phrasemill.core.errors import Unavailable
from phrasemill.evaluation.assessment.estimates import Estimate
from phrasemill.evaluation.assessment.queries import Array
from phrasemill.evaluation.assessment.samples import Samples
from phrasemill.text.embeddings import embed

MIN_QUERIES = 20

_FOLDS = 5
_RIDGE = 1.0
_FOLD_DEPENDENCE = 1.3  # Folds share training rows, which makes the AUC vary more than that of independent scores.


def two_sample_test(samples: Samples, limit: int) -> Estimate | None:
    """The AUC against the reference, of as many generated as held-out queries."""
    size = min(len(samples.generated), len(samples.held_out), limit)
    if min(size, len(samples.reference)) < MIN_QUERIES:
        return None
    try:
        generated, held_out = (embed(each.texts[:size].to_list()) for each in (samples.generated, samples.held_out))
        reference = embed(samples.reference.texts[: min(limit, 4 * size)].to_list())
    except Unavailable as error:
        raise Unavailable(f"{error}, or skip the classifier with classifier_size=0", error.reason) from None
    error_of_difference = _FOLD_DEPENDENCE * np.sqrt(2 * (1 / size + 1 / len(reference)) / 12)
    return Estimate(auc(generated, reference), auc(held_out, reference), float(error_of_difference))


def auc(first: Array, second: Array) -> float:
    """The cross-validated chance that a ridge discriminant ranks a row of `first` above one of `second`."""
    sides = [np.asarray(first, float), np.asarray(second, float)]
    wins = pairs = 0.0
    for fold in range(_FOLDS):
        training = [side[np.arange(len(side)) % _FOLDS != fold] for side in sides]
        centred = np.concatenate([side - side.mean(0) for side in training])
        scatter = centred.T @ centred + _RIDGE * np.eye(centred.shape[1])
        direction = np.linalg.solve(scatter, training[0].mean(0) - training[1].mean(0))
        ours, theirs = (np.sort(side[fold::_FOLDS] @ direction) for side in sides)
        wins += (np.searchsorted(theirs, ours, "left") + np.searchsorted(theirs, ours, "right")).sum() / 2
        pairs += len(ours) * len(theirs)
    return float(wins / pairs)
