"""Intervals, tests and agreement for good-or-bad marks. An output's value is the share of its marks that are good."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean, pvariance

_Z = NormalDist().inv_cdf(0.975)


def wilson(share: float, count: int) -> tuple[float, float]:
    """The 95% Wilson interval. `count` is of outputs, not ratings, since the outputs are what was sampled."""
    centre = share + _Z**2 / (2 * count)
    margin = _Z * math.sqrt(share * (1 - share) / count + _Z**2 / (4 * count**2))
    scale = 1 + _Z**2 / count
    return max(0.0, min(share, (centre - margin) / scale)), min(1.0, max(share, (centre + margin) / scale))


def unpaired_p(first: Sequence[float], second: Sequence[float]) -> float:
    """The p-value for two independent samples. With one rater, it is the chi-squared test with Yates's correction."""
    weight = 1 / len(first) + 1 / len(second)
    return _two_sided(abs(fmean(first) - fmean(second)) - weight / 2, pvariance([*first, *second]) * weight)


def paired_p(first: Sequence[float], second: Sequence[float]) -> float:
    """The p-value for paired samples. With one rater, it is McNemar's test with the continuity correction."""
    differences = [a - b for a, b in zip(first, second, strict=True)]
    return _two_sided(abs(sum(differences)) - 1, sum(each**2 for each in differences))


def _two_sided(distance: float, variance: float) -> float:
    return math.erfc(distance / math.sqrt(2 * variance)) if distance > 0 and variance else 1.0


def holm(p_values: Sequence[float]) -> list[float]:
    adjusted = [0.0] * len(p_values)
    highest = 0.0
    for rank, place in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[place] = highest = min(1.0, max(highest, (len(p_values) - rank) * p_values[place]))
    return adjusted


def agreement(items: Sequence[Sequence[bool]]) -> tuple[float, float | None]:
    """The observed agreement and Krippendorff's alpha, from items with two marks or more."""
    marks, good = sum(map(len, items)), sum(map(sum, items))
    observed = sum(2 * sum(item) * (len(item) - sum(item)) / (len(item) - 1) for item in items) / marks
    by_chance = 2 * good * (marks - good) / (marks * (marks - 1))
    return 1 - observed, 1 - observed / by_chance if by_chance else None
