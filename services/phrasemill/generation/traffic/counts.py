"""Counts of counts: turns a survival curve into counts, scales them to another sample size, and deals them out."""

import numpy as np

from phrasemill.core.traffic_model import Floats, Integers

_MAX_DISCOUNT = 0.999


class Urn:
    """Sampling without replacement, so that each item comes exactly as often as its count. An empty urn is refilled."""

    def __init__(self, counts: Integers, chance: np.random.Generator) -> None:
        self._counts, self._left, self._chance = counts, counts.copy(), chance

    def draw(self, size: int) -> Integers:
        taken = np.zeros_like(self._counts)
        while size > (left := self._left.sum()):
            taken, size, self._left = taken + self._left, size - left, self._counts.copy()
        more = self._chance.multivariate_hypergeometric(self._left, size)
        self._left -= more
        return self._chance.permutation(np.arange(len(taken)).repeat(taken + more))


def at_shares(survival: Floats, shares: Floats) -> Integers:
    """The count of the thing that lies at each share of the way from the largest to the smallest."""
    found: Integers = np.searchsorted(-survival, -shares * survival[0]).clip(1)
    return found


def expected_items(survival: Floats, total: float) -> float:
    """About how many items `scaled` gives, by Heaps' law."""
    return float(min(total, survival[0] * max(1, total / survival.sum()) ** _discount(survival))) if total else 0


def scaled(survival: Floats, total: int, chance: np.random.Generator) -> Integers:
    """Each item's count in a sample of `total` from the population that gave the curve, largest first.

    A smaller sample is a binomial thinning. A larger one continues a Pitman-Yor process, so new items keep arriving at
    the Good-Turing rate, and their number grows by Heaps' law.
    """
    if not total or len(survival) == 1:
        return np.ones(total, np.int64)
    items, discount = max(1, round(survival[0])), _discount(survival)
    counts = at_shares(survival, (np.arange(items) + 0.5) / items)
    if (growth := total / counts.sum()) <= 1:
        counts = chance.binomial(counts, growth)
    else:
        arrivals = chance.uniform(1, growth**discount, round(items * (growth**discount - 1))) ** (
            1 / max(discount, 1e-3)
        )
        counts, starts = np.append(counts, np.ones(len(arrivals), int)), np.append(np.ones(items), arrivals)
        counts += chance.negative_binomial(counts - discount, (starts / growth).clip(max=1))
    return _with_sum(np.sort(counts[counts > 0])[::-1], total)


def _discount(survival: Floats) -> float:
    """The share of items that were seen once, which estimates Pitman-Yor's discount and Heaps' exponent."""
    return min(_MAX_DISCOUNT, 1 - float(survival[1:2].sum()) / survival[0])


def _with_sum(counts: Integers, total: int) -> Integers:
    """Make up for chance at the rare end, so that the counts add up to `total`."""
    kept = counts[counts.cumsum() <= total]
    return np.append(kept, np.ones(total - kept.sum(), np.int64))


def rounded(expected: Floats, chance: np.random.Generator) -> Integers:
    """Systematic rounding: each value goes up or down without bias, and the sum stays."""
    totals: Integers = np.floor(np.append(0, expected.cumsum()) + chance.uniform(0.001, 0.999)).astype(np.int64)
    return np.diff(totals)
