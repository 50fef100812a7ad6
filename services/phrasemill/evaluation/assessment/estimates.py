"""Estimates a figure for generated and for held-out queries, with the standard error of their difference."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from phrasemill.evaluation.assessment.queries import Array

_SHUFFLES = 60


class Estimate(NamedTuple):
    generated: float
    held_out: float
    standard_error: float


Estimates = dict[str, Estimate | None]
"""By the figure's name. None where the samples give nothing to measure."""


def mean(generated: Array, held_out: Array) -> Estimate | None:
    """The means of one value a query."""
    return ratio((generated, np.ones(len(generated))), (held_out, np.ones(len(held_out))))


def ratio(generated: tuple[Array, Array], held_out: tuple[Array, Array]) -> Estimate | None:
    """The ratios of two sums, from a numerator and a denominator for each query.

    The standard error is clustered by query, since a query's words are not independent. It is the larger of the pooled
    and the unpooled one, as each alone is too small for rare events in samples of unequal size.
    """
    sides = [(np.asarray(top, float), np.asarray(bottom, float)) for top, bottom in (generated, held_out)]
    if not all(bottom.any() for _, bottom in sides):
        return None
    values, variances = zip(*(_ratio(top, bottom) for top, bottom in sides), strict=True)
    sizes = np.array([len(top) for top, _ in sides])
    _, pooled = _ratio(*np.concatenate(sides, axis=1))
    variance = max(pooled * sizes.sum() * (1 / sizes).sum(), sum(variances))
    return Estimate(values[0], values[1], float(np.sqrt(variance)))


def _ratio(top: Array, bottom: Array) -> tuple[float, float]:
    value = top.sum() / bottom.sum()
    return float(value), float(np.square(top - value * bottom).sum() / bottom.sum() ** 2)


def of_sets(statistic: Callable[[Array], float], size: int, random: np.random.Generator) -> Estimate:
    """Estimate a statistic of a whole set, with a standard error from random permutations.

    `statistic` takes a mask over `size` generated queries followed by as many held-out ones. The error is the root mean
    square difference between two halves when the queries are split at random.
    """
    first = np.arange(2 * size) < size
    splits = (random.permutation(first) for _ in range(_SHUFFLES))
    differences = [statistic(mask) - statistic(~mask) for mask in splits]
    return Estimate(statistic(first), statistic(~first), float(np.sqrt(np.mean(np.square(differences)))))
