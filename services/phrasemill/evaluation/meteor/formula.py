"""The columns of METEOR's statistics, and the score that they give.

A column for the hypothesis is always followed by its twin for the reference.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

SIGNATURE = "lang:en|norm:yes|task:rank|modules:exact+stem+synonym+paraphrase|version:1.5"

ALPHA, BETA, GAMMA, DELTA = 0.85, 0.2, 0.6, 0.75
EXACT, STEM, SYNONYM, PARAPHRASE = range(4)
WEIGHTS = (1.0, 0.6, 0.8, 0.6)

WORDS = 0
FUNCTION_WORDS = 2
MATCHED = 4  # MATCHED + 4 * kind counts content words; two columns on, function words
CHUNKS = 20  # 0 for a segment matched whole in one chunk, which bears no penalty
COLUMNS = 21


def aggregate(totals: NDArray[Any]) -> NDArray[np.float64]:
    """Return the 0-100 score of each row of statistics, or of each sum of rows."""
    return np.asarray(100 * unit_score(totals))


def unit_score(totals: NDArray[Any]) -> NDArray[np.float64]:
    """Return scores from 0 to 1. References are compared on these, as scaling would round them."""
    counts = np.moveaxis(np.asarray(totals, dtype=np.float64), -1, 0)
    matched = counts[MATCHED:CHUNKS].sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        precision, recall = _share_matched(counts, 0), _share_matched(counts, 1)
        mean = 1 / ((1 - ALPHA) / precision + ALPHA / recall)
        penalty = GAMMA * (counts[CHUNKS] / (matched / 2)) ** BETA
        return np.where(matched > 0, mean * (1 - penalty), 0.0)


def _share_matched(counts: NDArray[np.float64], side: int) -> NDArray[np.float64]:
    """Return the weighted share of one side's words that are matched.

    Rounding settles ties between references, so the order of the sum matters.
    """
    matched = sum(
        counts[MATCHED + 4 * kind + column + side] * weight * worth
        for column, worth in ((0, DELTA), (2, 1 - DELTA))
        for kind, weight in enumerate(WEIGHTS)
    )
    function = counts[FUNCTION_WORDS + side]
    length = DELTA * (counts[WORDS + side] - function) + (1 - DELTA) * function
    return np.asarray(matched / length)
