"""Dynamic batching: joins concurrent callers' items into batches, with no thread of its own and no added wait."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, TypeVar

from phrasemill.core.errors import PhrasemillError

T = TypeVar("T")
R = TypeVar("R")
MAX_ITEMS = 256


@dataclass(eq=False)
class _Call:
    key: Hashable
    items: list[Any]
    run: Callable[[list[Any], Callable[[], None]], list[Any]]
    check: Callable[[], None]
    result: Future[list[Any]] = field(default_factory=Future)


class Batcher:
    """Runs up to `lanes` batches at once. Other calls queue, and the oldest runs those with its key in its thread."""

    def __init__(self, lanes: int = 1) -> None:
        self._lanes = lanes
        self._waiting: list[_Call] = []
        self._running: list[list[_Call]] = []
        self._changed = threading.Condition()

    def __call__(
        self,
        key: Hashable,
        items: list[T],
        run: Callable[[list[T], Callable[[], None]], list[R]],
        check: Callable[[], None],
    ) -> list[R]:
        """`run(items, check)`, perhaps with other items of the same `key`. `check` raises on a cancel or deadline."""
        while True:
            mine = _Call(key, items, run, check)
            if batch := self._wait(mine):
                try:
                    _run(batch)
                finally:
                    with self._changed:
                        self._running.remove(batch)
                        self._changed.notify_all()
            check()  # Each caller gets its own cancel or deadline, and never another's.
            if not mine.result.cancelled():
                return mine.result.result()

    def _wait(self, mine: _Call) -> list[_Call]:
        """The batch to run, or none if `mine` ran in another's."""
        with self._changed:
            batch: list[_Call] = [mine]
            self._waiting.append(mine)
            try:
                self._changed.wait_for(
                    lambda: mine.result.done() or (self._waiting[:1] == [mine] and len(self._running) < self._lanes)
                )
                if mine.result.done():
                    return []
                # Take only one lane's part of the pending work, so that the other lanes have some too.
                load = sum(len(call.items) for calls in (self._waiting, *self._running) for call in calls)
                room = min(MAX_ITEMS, -(-load // self._lanes)) - len(mine.items)
                for call in self._waiting[1:]:
                    if call.key == mine.key and len(call.items) <= room:
                        batch.append(call)
                        room -= len(call.items)
                self._running.append(batch)
                return batch
            finally:  # Also after an interrupt, or the calls behind this one would wait for ever.
                if mine in self._waiting:
                    self._waiting = [call for call in self._waiting if call not in batch]
                    self._changed.notify_all()


def _run(batch: list[_Call]) -> None:
    def check_all() -> None:
        """Raise only if every call in the batch has been cancelled or has run out of time."""
        for call in batch:
            try:
                return call.check()
            except PhrasemillError:
                if call is batch[-1]:
                    raise
        return None

    try:
        results = iter(batch[0].run([item for call in batch for item in call.items], check_all))
        for call in batch:
            call.result.set_result([next(results) for _ in call.items])
    except Exception as error:
        for call in batch:
            call.result.set_exception(error)
    finally:
        for call in batch:
            call.result.cancel()  # Only if this thread was interrupted. The other callers then queue again.
