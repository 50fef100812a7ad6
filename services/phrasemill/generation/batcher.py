"""Joins the work of concurrent callers into batches, without a thread of its own and without waiting for more."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, TypeVar

from phrasemill.core.errors import Cancelled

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
    """While one batch runs, calls queue up. One of their threads then runs the oldest with all that are like it."""

    def __init__(self) -> None:
        self._waiting: list[_Share] = []
        self._busy = False
        self._changed = threading.Condition()

    def __call__(
        self,
        key: Hashable,
        items: list[T],
        run: Callable[[list[T], Callable[[], None]], list[R]],
        check: Callable[[], None],
    ) -> list[R]:
        """`run(items, check)`, perhaps together with other items of the same `key`. `check` raises on a cancel."""
        mine = _Share(key, items, run, check)
        with self._changed:
            self._waiting.append(mine)
        while batch := self._take(mine):
            try:
                _run(batch)
            finally:
                with self._changed:
                    self._busy = False
                    self._changed.notify_all()
        return mine.result.result()

    def _take(self, mine: _Share) -> list[_Share]:
        with self._changed:
            self._changed.wait_for(lambda: mine.result.done() or not self._busy)
            if mine.result.done():
                return []
            batch: list[_Share] = []
            size = 0
            for share in self._waiting:
                if not batch or (share.key == batch[0].key and size + len(share.items) <= MAX_ITEMS):
                    batch.append(share)
                    size += len(share.items)
            self._waiting = [share for share in self._waiting if share not in batch]
            self._busy = True
            return batch


def _run(batch: list[_Share]) -> None:
    def check_all() -> None:
        """The batch stops only when nobody is left who wants it."""
        for share in batch:
            try:
                return share.check()
            except Cancelled:
                if share is batch[-1]:
                    raise
        return None

    try:
        results = iter(batch[0].run([item for share in batch for item in share.items], check_all))
        for share in batch:
            share.result.set_result([next(results) for _ in share.items])
    except BaseException as error:
        for share in batch:
            share.result.set_exception(error)
        if not isinstance(error, Exception):
            raise
