"""A classifier two-sample test: how well a linear model tells two sets of feature vectors apart."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from phrasemill.evaluation.assessment.queries import Array

Matrix = Any
"""A NumPy array or a sparse SciPy one, with a row for each query."""

_FOLDS = 5
_RIDGE = 1.0
_FOLD_DEPENDENCE = 1.3  # Folds share training rows, which makes the AUC vary more than that of independent scores.


def auc(first: Matrix, second: Matrix) -> float:
    """The cross-validated chance that a ridge discriminant ranks a row of `first` above one of `second`."""
    wins = pairs = 0.0
    for fold in range(_FOLDS):
        direction = _discriminant(*(side[np.arange(side.shape[0]) % _FOLDS != fold] for side in (first, second)))
        ours, theirs = (np.sort(side[fold::_FOLDS] @ direction) for side in (first, second))
        wins += (np.searchsorted(theirs, ours, "left") + np.searchsorted(theirs, ours, "right")).sum() / 2
        pairs += len(ours) * len(theirs)
    return float(wins / pairs)


def error_of_difference(size: int, reference_size: int) -> float:
    """The standard error of the difference between two AUCs near 0.5, each of `size` rows against the reference."""
    return float(_FOLD_DEPENDENCE * np.sqrt(2 * (1 / size + 1 / reference_size) / 12))


def _discriminant(first: Matrix, second: Matrix) -> Array:
    """Fisher's direction with a ridge. Conjugate gradients never form the scatter matrix, so features may be many."""
    rows = sparse.vstack([first, second]) if sparse.issparse(first) else np.concatenate([first, second])
    centre = rows.mean(0)

    def scatter(vector: Array) -> Array:
        return np.asarray(rows.T @ (rows @ vector - centre @ vector) + _RIDGE * vector)

    operator = LinearOperator((len(centre), len(centre)), scatter, dtype=float)
    return np.asarray(cg(operator, first.mean(0) - second.mean(0), rtol=1e-4)[0])
