"""Shuffles training examples and cuts them into batches. The order depends only on the seed, and memory is bounded."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from phrasemill.nn.batch import Integers
from phrasemill.training.shards import Examples

POOL = 2**17
"""How many examples are drawn, and cut into batches, at a time."""


class Cursor(NamedTuple):
    epoch: int = 0
    pool: int = 0
    batch: int = 0


def batches(
    examples: Examples, tokens: int, by_length: bool, seed: int, start: Cursor
) -> Iterator[tuple[Integers, Cursor]]:
    """Endless batches from `start`, each with the cursor that continues after it."""
    epoch, pool, first = start
    while True:
        places = np.arange(pool * POOL, min((pool + 1) * POOL, len(examples)))
        parts = cut(examples, shuffled(places, len(examples), (seed, epoch)), tokens, by_length)
        order = np.random.default_rng((seed, epoch, pool)).permutation(len(parts))
        for index in range(first, len(parts)):
            yield parts[order[index]], Cursor(epoch, pool, index + 1)
        epoch, pool, first = (epoch, pool + 1, 0) if (pool + 1) * POOL < len(examples) else (epoch + 1, 0, 0)


def cut(examples: Examples, chosen: Integers, tokens: int, by_length: bool) -> list[Integers]:
    """Batches of about `tokens` target tokens each."""
    source, target = examples.lengths(chosen)
    if by_length:
        order = np.lexsort((source, target))
        chosen, target = chosen[order], target[order]
    ends = target.cumsum()
    count = max(1, round(ends[-1] / tokens))
    return [
        part for part in np.split(chosen, np.searchsorted(ends, np.arange(1, count) * ends[-1] / count)) if len(part)
    ]


def shuffled(places: Integers, size: int, seed: tuple[int, ...]) -> Integers:
    """The values at `places` in a seeded permutation of `range(size)`, computed without storing the permutation.

    A Feistel network permutes a range of an even number of bits. A result past `size` is permuted again.
    """
    half = np.uint64(((size - 1).bit_length() + 1) // 2 or 1)
    low = (np.uint64(1) << half) - np.uint64(1)
    keys = np.random.default_rng(seed).integers(2**63, size=6, dtype=np.uint64)
    values, pending = places.astype(np.uint64), np.arange(len(places))
    while len(pending):
        left, right = values[pending] >> half, values[pending] & low
        for key in keys:
            mixed = (right + key) * np.uint64(0x9E3779B97F4A7C15)
            mixed = (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
            left, right = right, left ^ ((mixed >> np.uint64(32)) & low)
        values[pending] = (left << half) | right
        pending = pending[values[pending] >= size]
    return values.astype(np.int64)
