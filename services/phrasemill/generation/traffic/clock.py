"""Gives visits their start times, at the log's rate by hour and day. After the log's last day, its days come again."""

import numpy as np

from phrasemill.core.traffic_model import HOUR_MS, Floats, Timeline
from phrasemill.generation.traffic.visits import Visits

_IDLE = 0.02
"""An hour is idle if it has under this share of the usual visit's hour. A given rate skips those, or it would burst."""


class Clock:
    def __init__(self, timeline: Timeline, visits: float, seconds: float | None) -> None:
        """With `seconds`, it runs as much faster or slower as makes that many `visits` last so long."""
        usual = np.average(timeline.visits, weights=timeline.visits)
        is_busy = timeline.visits > (_IDLE * usual if seconds else 0)
        self._hours, self._visits = timeline.hours[is_busy], timeline.visits[is_busy]
        self._before = self._visits.cumsum() - self._visits
        self._cycle_hours = timeline.hours[-1] + 1 - timeline.hours[0]
        if seconds:
            self._hours, self._cycle_hours = self._hours[0] + np.arange(len(self._hours)), len(self._hours)
        self._start, end = self._time_of(np.array([0, visits]))
        self._stretch = 1000 * seconds / (end - self._start) if seconds else 1
        self._done = 0

    def times(self, visits: Visits, chance: np.random.Generator) -> Floats:
        """The time of each request of the next visits, in milliseconds from 1970.

        A request that would come after the last of them has started wraps round to their beginning, where it stands for
        a visit that was already under way. So the rate is steady, and no request waits in memory for later ones.
        """
        first, self._done = self._done, self._done + visits.count
        starts = self._time_of(np.sort(chance.uniform(first, self._done, visits.count)))
        begin, end = self._time_of(np.array([first, self._done], float))
        times: Floats = begin + (starts[visits.visit] + visits.delay - begin) % (end - begin)
        stretched: Floats = self._start + (times - self._start) * self._stretch
        return stretched

    def _time_of(self, visits: Floats) -> Floats:
        """When that many visits have started: the inverse of the cumulative rate."""
        cycles, rest = np.divmod(visits, self._visits.sum())
        hour = np.searchsorted(self._before, rest, "right") - 1
        within = ((rest - self._before[hour]) / self._visits[hour]).clip(0, 1)
        times: Floats = (cycles * self._cycle_hours + self._hours[hour] + within) * HOUR_MS
        return times
