"""Limits what a server's calls may hold together (threads, bytes), and drops stalled calls when it is full.

A call that waits for its client does not count as working. If another call needs what it still holds, such as a thread
or its last message, it is dropped. There is no idle timeout, so a slow client is safe while there is room.
"""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from phrasemill.core.errors import Exhausted

LIMITS = {"calls": 128, "watchers": 256, "streams": 768, "probes": 256, "bytes": 256 * 2**20, "queries": 100_000_000}
"""The most at once.

`calls` are at work, `watchers` follow a job, and `streams` are both of these and all that wait for their clients.
`probes` are health checks and reflection. `bytes` are those of large messages, and `queries` those that calls to
`Generate` must remember.
"""
STALL_SECONDS = 5
"""How long a call must have waited for its client before it can be dropped."""


def stalled_error() -> Exhausted:
    return Exhausted("the server was full, and dropped this call for its silence; send it again", "STALLED")


class Load:
    def __init__(self) -> None:
        self.used = dict.fromkeys(LIMITS, 0)
        self._claims: set[Claim] = set()
        self._lock = threading.Lock()

    @contextmanager
    def claim(self, caller: str, hang_up: Callable[[], object]) -> Iterator["Claim"]:
        """For the length of one call. `hang_up` ends the call, from any thread and without blocking."""
        claim = Claim(self, caller, hang_up)
        with self._lock:
            self._claims.add(claim)
        try:
            yield claim
        finally:
            with self._lock:
                self._release(claim)

    def set(self, claim: "Claim", what: str, amount: int, *, forced: bool = False) -> None:
        """Let `claim` hold `amount` in place of what it held, or raise. A `forced` amount may pass the limit."""
        with self._lock:
            if claim not in self._claims:
                raise stalled_error()
            more = amount - claim.held[what]
            while more > 0 and not forced and self.used[what] + more > LIMITS[what]:
                if (stalled := self._most_stalled(what, claim)) is None:
                    limit = f"{LIMITS[what]:,} {what}"
                    raise Exhausted(f"the server is at its limit of {limit}; try again soon", "QUEUE_FULL")
                self._release(stalled)
                stalled.hang_up()
            self.used[what] += more
            claim.held[what] = amount

    def _most_stalled(self, what: str, newcomer: "Claim") -> "Claim | None":
        """Of the caller who has the most stalled calls, the one that has been silent longest."""
        now = time.monotonic()
        stalled = [each for each in self._claims if each.held[what] and each.stalls_at <= now and each is not newcomer]
        counts = Counter(each.caller for each in stalled)
        return min(stalled, key=lambda each: (-counts[each.caller], each.stalls_at), default=None)

    def _release(self, claim: "Claim") -> None:
        self._claims.discard(claim)
        for what, amount in claim.held.items():
            self.used[what] -= amount
        claim.held.clear()


@dataclass(eq=False)
class Claim:
    """What one call holds."""

    load: Load
    caller: str
    hang_up: Callable[[], object]
    held: Counter[str] = field(default_factory=Counter)
    stalls_at: float = float("inf")
    """From this moment, by `time.monotonic`, the call may be dropped."""

    def holds(self, what: str, amount: int) -> None:
        self.load.set(self, what, amount)

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Around a wait for the client to send or to read. Raises afterwards if the call was dropped meanwhile."""
        at_work = self.held["calls"]
        self.holds("calls", 0)
        self.stalls_at = time.monotonic() + STALL_SECONDS
        yield
        self.stalls_at = float("inf")
        self.load.set(self, "calls", at_work, forced=True)  # Work that has begun is not refused half way.
