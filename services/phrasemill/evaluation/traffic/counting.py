"""The loops over every request of a log, as machine code: numbering, LRU caches and sessions."""

import numpy as np

from phrasemill.evaluation.scoring.kernels import Array
from phrasemill.evaluation.scoring.kernels.native import kernel

NOBODY = -1
"""The user of a request that has none."""


def numbered(hashes: Array) -> tuple[Array, Array]:
    """A number for each hash, counting up from 0 in the order of first appearance, and the hash of each number.

    `np.unique` would take five times the time and three times the memory.
    """
    slots = np.zeros(1 << (len(hashes) * 3 // 2).bit_length(), np.int32)
    numbers, distinct = np.empty(len(hashes), np.int32), np.empty(len(hashes), np.int64)
    _number(np.ascontiguousarray(hashes).view(np.int64), slots, numbers, distinct)
    return numbers, distinct[: numbers.max(initial=-1) + 1].view(np.uint64).copy()


@kernel
def _number(hashes: Array, slots: Array, numbers: Array, distinct: Array) -> None:
    """A hash table with linear probing. A slot holds a number plus one, or 0 if it is free."""
    mask, count = len(slots) - 1, 0
    for at in range(len(hashes)):
        slot = hashes[at] & mask
        while slots[slot] and distinct[slots[slot] - 1] != hashes[at]:
            slot = (slot + 1) & mask
        if not slots[slot]:
            distinct[count] = hashes[at]
            count += 1
            slots[slot] = count
        numbers[at] = slots[slot] - 1


def lru_hits(queries: Array, sizes: Array) -> Array:
    """How many of the requests an LRU cache of each size answers. `sizes` ascend, and each cache starts empty."""
    latest = np.full(queries.max(initial=0) + 1, -1, np.int32)
    oldest, misses = np.zeros((2, len(sizes)), np.int64)
    _replay(queries, np.asarray(sizes, np.int64), latest, np.zeros(len(queries), np.uint8), oldest, misses)
    return np.asarray(len(queries) - misses)


@kernel
def _replay(queries: Array, sizes: Array, latest: Array, is_latest: Array, oldest: Array, misses: Array) -> None:
    """A cache holds the queries whose latest request is at or after its `oldest`, so it needs no list of its own.

    A larger cache holds all that a smaller one does, so the first hit ends the search.
    """
    distinct = 0
    for now in range(len(queries)):
        before = latest[queries[now]]
        latest[queries[now]] = now
        is_latest[now] = 1
        if before < 0:
            distinct += 1
        else:
            is_latest[before] = 0
        for cache in range(len(sizes)):
            if before >= oldest[cache]:
                break
            misses[cache] += 1
            if distinct > sizes[cache]:
                evicted = oldest[cache]
                while not is_latest[evicted]:
                    evicted += 1
                oldest[cache] = evicted + 1


def session_lengths(users: Array, times: Array, pause: int) -> Array:
    """The number of requests of each session. The requests are in time order, and a longer `pause` ends a session."""
    session, last = np.full(users.max(initial=0) + 1, -1, np.int32), np.zeros(users.max(initial=0) + 1, np.int64)
    lengths = np.zeros(len(users), np.int32)
    _count_sessions(users, times, pause, session, last, lengths)
    return lengths[: session.max() + 1]


@kernel
def _count_sessions(users: Array, times: Array, pause: int, session: Array, last: Array, lengths: Array) -> None:
    sessions = 0
    for at in range(len(users)):
        user = users[at]
        if user != NOBODY:
            if session[user] < 0 or times[at] - last[user] > pause:
                session[user] = sessions
                sessions += 1
            lengths[session[user]] += 1
            last[user] = times[at]
