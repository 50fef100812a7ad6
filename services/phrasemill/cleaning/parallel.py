"""An ordered, bounded `map` over a thread pool. polars releases the GIL, so threads are enough."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import polars as pl

T = TypeVar("T")
R = TypeVar("R")
_THREADS = min(pl.thread_pool_size(), 8)
_POOL = ThreadPoolExecutor(_THREADS, thread_name_prefix="clean")
"""One pool serves all jobs, since polars compiles each regex again in each new thread."""


def in_order(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map`, with a few items under way at a time. `Executor.map` would take all the items into memory."""
    pending: deque[Future[R]] = deque()
    for item in items:
        pending.append(_POOL.submit(work, item))
        if len(pending) > _THREADS:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
