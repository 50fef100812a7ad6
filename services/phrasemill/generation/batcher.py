"""Joins the work of concurrent callers into batches, without a thread of its own and without waiting for more."""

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
class _Share:
    key: Hashable
    items: list[Any]
    run: Callable[[list[Any], Callable[[], None]], list[Any]]
    check: Callable[[], None]
    result: Future[list[Any]] = field(default_factory=Future)


class Batcher:
    """While all `lanes` run a batch, calls queue up. The oldest then runs in its thread, with those like it."""

    def __init__(self, lanes: int = 1) -> None:
        self._lanes = lanes
        self._waiting: list[_Share] = []
        self._running: list[list[_Share]] = []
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
            mine = _Share(key, items, run, check)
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

    def _wait(self, mine: _Share) -> list[_Share]:
        """The batch to run, or none if `mine` ran in another's."""
        with self._changed:
            batch: list[_Share] = [mine]
            self._waiting.append(mine)
            try:
                self._changed.wait_for(
                    lambda: mine.result.done() or (self._waiting[:1] == [mine] and len(self._running) < self._lanes)
                )
                if mine.result.done():
                    return []
                # One lane's part of the work in hand, or it would take nearly all and leave the others the crumbs.
                load = sum(len(share.items) for shares in (self._waiting, *self._running) for share in shares)
                room = min(MAX_ITEMS, -(-load // self._lanes)) - len(mine.items)
                for share in self._waiting[1:]:
                    if share.key == mine.key and len(share.items) <= room:
                        batch.append(share)
                        room -= len(share.items)
                self._running.append(batch)
                return batch
            finally:  # Also after an interrupt, or the calls behind this one would wait for ever.
                if mine in self._waiting:
                    self._waiting = [share for share in self._waiting if share not in batch]
                    self._changed.notify_all()


def _run(batch: list[_Share]) -> None:
    def check_all() -> None:
        """The batch stops only when nobody is left who wants it."""
        for share in batch:
            try:
                return share.check()
            except PhrasemillError:
                if share is batch[-1]:
                    raise
        return None

    try:
        results = iter(batch[0].run([item for share in batch for item in share.items], check_all))
        for share in batch:
            share.result.set_result([next(results) for _ in share.items])
    except Exception as error:
        for share in batch:
            share.result.set_exception(error)
    finally:
        for share in batch:
            share.result.cancel()  # Only if this thread was interrupted. The other callers then queue again.
