"""Draws traffic as numbers, a segment at a time: when each request comes, from which user, and for which query."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from phrasemill.core.traffic_model import Integers, TrafficModel
from phrasemill.generation.traffic import counts, visits
from phrasemill.generation.traffic.clock import Clock
from phrasemill.generation.traffic.picks import Picks

_SEGMENT_REQUESTS = 2**20


@dataclass(frozen=True)
class Segment:
    """The requests of whole visits, in time order. No user is in two segments, so memory does not grow with users."""

    time: Integers
    user: Integers
    pick: Integers
    query: Integers
    """For each pick, its query or, if it is a rewording, the query that it rewords."""
    is_reworded: np.ndarray
    """For each pick."""


class Schedule:
    def __init__(self, model: TrafficModel, requests: int, rate: float | None, seed: int) -> None:
        self._model, self._chance = model, np.random.default_rng(seed)
        segments = -(-requests // _SEGMENT_REQUESTS)
        self._sizes = np.diff(np.arange(segments + 1) * requests // segments).tolist()
        self._first = visits.draw(model.sessions, self._sizes[0], self._chance)
        scale = requests / self._sizes[0]  # The first segment tells how many visits and picks all will have.
        picks, rewordings = len(self._first.original), _rewords(self._first).sum()
        self._picks = Picks(model.popularity, round(scale * picks), round(scale * rewordings), self._chance)
        self.rewordings = round(scale * rewordings * self._picks.reworded_share)
        self._clock = Clock(model.timeline, scale * self._first.count, requests / rate if rate else None)

    @property
    def quotas(self) -> Integers:
        """About how many picks each query gets, rewordings apart."""
        return self._picks.quotas

    def __iter__(self) -> Iterator[Segment]:
        chance, sessions, users_so_far = self._chance, self._model.sessions, 0
        for number, size in enumerate(self._sizes):
            drawn = visits.draw(sessions, size, chance) if number else self._first
            candidates = np.flatnonzero(_rewords(drawn))
            is_reworded = np.zeros(len(drawn.original), bool)
            is_reworded[chance.permutation(candidates)[: round(len(candidates) * self._picks.reworded_share)]] = True
            query = np.empty(len(is_reworded), np.int64)
            query[~is_reworded] = self._picks.draw(int((~is_reworded).sum()))
            query[is_reworded] = query[drawn.original[is_reworded]]
            per_user = counts.scaled(sessions.visits, drawn.count, chance)
            owners = chance.permutation(chance.permutation(len(per_user)).repeat(per_user))
            times = self._clock.times(drawn, chance)
            order = np.argsort(times, kind="stable")
            users = 1 + users_so_far + owners[drawn.visit[order]]
            yield Segment(times[order].astype(np.int64), users, drawn.pick[order], query, is_reworded)
            users_so_far += len(per_user)


def _rewords(drawn: visits.Visits) -> np.ndarray:
    is_rewording: np.ndarray = drawn.original != np.arange(len(drawn.original))
    return is_rewording
