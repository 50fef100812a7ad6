"""Working on several frames at once. polars and Arrow leave Python idle, so threads are enough."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import polars as pl

T = TypeVar("T")
R = TypeVar("R")
_MAX_THREADS = 8


def in_order(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map`, with a few items under way at a time. `Executor.map` would take all the items into memory."""
    threads = min(pl.thread_pool_size(), _MAX_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[R]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
