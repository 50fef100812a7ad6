"""Chooses, among a source's faithful rewrites, those that differ from it and from each other."""

from collections.abc import Sequence

from rapidfuzz.distance import Indel

MAX_OVERLAP = 0.8
"""Two texts are near copies from this overlap on, as when they differ in one word of five."""

Words = Sequence[str]


def overlap(first: Words, second: Words) -> float:
    """The share of both texts' words that lie in their longest common subsequence."""
    return Indel.normalized_similarity(first, second)


def varied(source: Words, rewrites: Sequence[Words]) -> list[int]:
    """The rewrites that are no near copy of the source or of one taken before.

    They keep their order. Taking the most different first would favour those whose meaning has drifted.
    """
    taken: list[int] = []
    for index, rewrite in enumerate(rewrites):
        if all(overlap(rewrite, other) < MAX_OVERLAP for other in (source, *(rewrites[at] for at in taken))):
            taken.append(index)
    return taken


def choose(source: Words, rewrites: Sequence[Words], count: int) -> list[int]:
    """Up to `count` rewrites: the varied ones and, if those are too few, the near copies that overlap least."""
    taken = varied(source, rewrites)
    rest = sorted(set(range(len(rewrites))).difference(taken), key=lambda at: (overlap(rewrites[at], source), at))
    return (taken + rest)[:count]
