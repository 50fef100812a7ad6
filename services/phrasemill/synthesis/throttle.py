"""Adapts the number of requests in flight as TCP does (AIMD): it grows on success, and halves on overload."""

import asyncio
import random
import time
from collections import deque

_FIRST_WINDOW = 16
_FIRST_BACKOFF_SECONDS = 0.5
_LONGEST_BACKOFF_SECONDS = 30


def backoff(failures: int) -> float:
    """Seconds to wait after this many failures, with jitter so that requests do not return together."""
    longest: float = min(_FIRST_BACKOFF_SECONDS * 2 ** min(failures - 1, 16), _LONGEST_BACKOFF_SECONDS)
    return longest * random.uniform(0.6, 1)


class Throttle:
    """A concurrency limit. The first request goes alone, so that a wrong key or setting costs one request."""

    def __init__(self, most: int, slow_seconds: float) -> None:
        """Replies slower than `slow_seconds` are taken as a sign that the server queues what it is sent."""
        self.limit, self.in_flight = 1.0, 0
        self.refusals = 0
        """Windows in a row that the server refused."""
        self._most, self._slow_seconds = most, slow_seconds
        self._cut_at = self._resume_at = 0.0
        self._waiting: deque[asyncio.Future[None]] = deque()

    async def enter(self) -> None:
        if self._waiting or self.in_flight >= int(self.limit):
            self._waiting.append(turn := asyncio.get_running_loop().create_future())
            await turn
        else:
            self.in_flight += 1
        while (wait := self._resume_at - time.monotonic()) > 0:
            await asyncio.sleep(wait)

    def leave(self) -> None:
        self.in_flight -= 1
        while self._waiting and self.in_flight < int(self.limit):
            if not (turn := self._waiting.popleft()).cancelled():
                self.in_flight += 1
                turn.set_result(None)

    def succeeded(self, started: float) -> None:
        self.refusals = 0
        if time.monotonic() - started > self._slow_seconds:
            self.limit = max(self.limit - 0.5, min(self.limit + 1, _FIRST_WINDOW))
        elif self._cut_at:
            self.limit += 1 / self.limit
        else:
            self.limit = max(self.limit + 1, _FIRST_WINDOW)
        self.limit = min(self.limit, self._most)

    def overloaded(self, started: float) -> None:
        """Halve the window, once for all the requests that were sent before the last cut."""
        if started >= self._cut_at:
            self.limit = max(1.0, min(self.limit, self.in_flight) / 2)
            self._cut_at = time.monotonic()
            self.refusals += 1

    def pause(self, seconds: float) -> None:
        self._resume_at = max(self._resume_at, time.monotonic() + seconds)
