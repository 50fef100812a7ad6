"""The noise that each privacy mode adds to the statistics of traffic: none, sticky noise, or the Gaussian mechanism."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from phrasemill.core.traffic_model import Floats
from phrasemill.training.privacy import noise as secure

BUDGET = {
    "head": 0.36,
    "trends": 0.26,
    "days": 0.06,
    "hours": 0.05,
    "users": 0.04,
    "tail": 0.07,
    "picks": 0.03,
    "lengths": 0.04,
    "visits": 0.01,
    "transitions": 0.04,
    "pauses": 0.04,
}
"""Each statistic's share of μ², which is what adds up when Gaussian mechanisms are composed."""
NO_TIME = -(2**30)
"""The hour of a search that has no time."""
_STICKY_DEVIATION = 1.5


class Noisy(NamedTuple):
    values: Floats
    deviation: float

    def significant(self, deviations: float = 2) -> Floats:
        """The values, with 0 for those that noise alone could explain."""
        return np.where(self.values > deviations * self.deviation, self.values, 0)


class Noise(ABC):
    is_guarantee = False
    """Whether it gives differential privacy. Then each user's part in a statistic must be clipped to its `bound`."""

    @abstractmethod
    def add(
        self, statistic: str, values: Floats, cells: pl.Series, bound: float = 1, hours: range | None = None
    ) -> Noisy:
        """Add noise to the counts of the named `cells`, which are of the whole log or of the given `hours`.

        `bound` is the most that one user adds to them, as a Euclidean norm.
        """

    def threshold(self, statistic: str, cells_per_user: int) -> float:
        """What a noisy count must reach if its cell is to be named, where the cells themselves come from the log."""
        return 0


class NoNoise(Noise):
    def add(
        self, statistic: str, values: Floats, cells: pl.Series, bound: float = 1, hours: range | None = None
    ) -> Noisy:
        return Noisy(values, 0)


class StickyNoise(Noise):
    """Gaussian noise that is a keyed hash of the cell and its period, so that no rerun draws it anew.

    A count of the whole log gets one draw for each block of 2^n days that the log covers. Blocks are aligned to the
    calendar, so a day lies in only a few over all nights, and the difference of two nights keeps the noise of the
    blocks that they do not share. The hash covers a checksum of the period's searches too: with the same noise, two
    versions of one period would show their difference exactly.
    """

    def __init__(self, key: bytes, checksums: pl.DataFrame) -> None:
        """`checksums` has the `checksum` of each `hour` that has searches, in order."""
        self._key, self._hours = key, checksums["hour"].to_numpy()
        self._checksums = checksums["checksum"].to_numpy()
        timed = self._hours[self._hours != NO_TIME]
        days = _dyadic_blocks(int(timed[0]) // 24, int(timed[-1]) // 24 + 1) if len(timed) else []
        blocks = [range(NO_TIME, NO_TIME + 1), *(range(24 * block.start, 24 * block.stop) for block in days)]
        self._blocks = [block for block in blocks if len(self._within(block))]

    def add(
        self, statistic: str, values: Floats, cells: pl.Series, bound: float = 1, hours: range | None = None
    ) -> Noisy:
        names = cells.cast(pl.String).cast(pl.Binary).to_list()
        periods = [hours] if hours else self._blocks
        draws = sum(self._normal(statistic, period, names) for period in periods)
        return Noisy(values + _STICKY_DEVIATION * draws, _STICKY_DEVIATION * math.sqrt(len(periods)))

    def _normal(self, statistic: str, period: range, names: list[bytes]) -> Floats:
        label = f"{statistic} {period.start} {period.stop} {self._within(period).sum()}".encode()
        key = hashlib.blake2b(label, key=self._key, digest_size=32).digest()
        digests = b"".join([hashlib.blake2b(name, key=key, digest_size=8).digest() for name in names])
        return secure.as_gaussian(digests)

    def _within(self, period: range) -> np.ndarray:
        first, last = np.searchsorted(self._hours, [period.start, period.stop])
        return self._checksums[first:last]


class GaussianMechanism(Noise):
    """Fresh noise, with which all the statistics together are (ε, δ)-differentially private for each user.

    They compose to one μ-Gaussian mechanism (Dong, Roth and Su 2019), which takes half of δ. The other half is the
    chance that a query or a day of one user alone passes its threshold (Gopi et al. 2020).
    """

    is_guarantee = True

    def __init__(self, epsilon: float, delta: float) -> None:
        self._delta = delta
        self.mu = _gaussian_mu(epsilon - delta, delta / 2)  # That chance costs up to δ of ε too.

    def add(
        self, statistic: str, values: Floats, cells: pl.Series, bound: float = 1, hours: range | None = None
    ) -> Noisy:
        deviation = bound * self.deviation(statistic)
        return Noisy(values + deviation * secure.gaussian(len(values)), deviation)

    def threshold(self, statistic: str, cells_per_user: int) -> float:
        """`head` and `days` each get a quarter of δ. A user adds at most 1 to each of their cells."""
        return 1 - self.deviation(statistic) * float(ndtri(self._delta / 4 / cells_per_user))

    def deviation(self, statistic: str) -> float:
        return 1 / (self.mu * math.sqrt(BUDGET[statistic]))


def _gaussian_mu(epsilon: float, delta: float) -> float:
    """The greatest ratio of sensitivity to deviation at which Gaussian noise gives (ε, δ) (Balle and Wang 2018)."""

    def excess(mu: float) -> float:
        return float(ndtr(mu / 2 - epsilon / mu) - math.exp(epsilon) * ndtr(-mu / 2 - epsilon / mu) - delta)

    return float(brentq(excess, 1e-9, 100, xtol=1e-15))


def _dyadic_blocks(start: int, stop: int) -> Iterator[range]:
    """The fewest ranges that cover `start` to `stop`, each as long as a power of two that divides its start."""
    while start < stop:
        size = 1
        while start % (2 * size) == 0 and start + 2 * size <= stop:
            size *= 2
        yield range(start, start := start + size)
