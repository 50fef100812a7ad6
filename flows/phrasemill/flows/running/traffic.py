"""Draws the requests of a load test: the generated queries, repeated by Zipf's law as users repeat them."""

import itertools
import random
from collections.abc import Iterator, Sequence

from phrasemill.core import options
from phrasemill.v1.recipes_pb2 import Traffic

FILE = "traffic.txt"


def draw(queries: Sequence[str], plan: Traffic, seed: int) -> Iterator[str]:
    """By Zipf's law: the query of rank r comes with a chance in proportion to 1 / r^zipf."""
    plan = options.resolve(options.build(Traffic, plan))
    totals = list(itertools.accumulate(rank**-plan.zipf for rank in range(1, len(queries) + 1)))
    chance = random.Random(seed)
    for first in range(0, plan.requests, 10_000):
        yield from chance.choices(queries, cum_weights=totals, k=min(10_000, plan.requests - first))
