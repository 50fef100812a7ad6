"""Made-up traffic, with queries that break careless escaping."""

import random
from datetime import datetime, timedelta

import polars as pl
import pytest

AWKWARD = [
    *('12" pizza', "a,b", "fish & chips", "c++ 100%", "50%25 off", "a/b?c=d#e", "back\\slash\\", '"}', "it's", "null"),
    *("=cmd|calc", "-minus", "@home", "'=quoted", "+1", "{user}", "{query}", "${x} `y` $1", "</script>", "007"),
    *("größe", "手机壳", "שלום", "👟 shoes", "line\u2028separator", "^a.*$"),
]


@pytest.fixture
def traffic():
    """A frame of searches in time order. It starts with the awkward queries, and the rest are heavy-tailed."""

    def make(size=0, seed=0):
        draw = random.Random(seed)
        texts = AWKWARD + [f"item {int(draw.paretovariate(0.3))}" for _ in range(size)]
        times = [datetime(2024, 1, 31, 23, 59, 59) + timedelta(milliseconds=20 * i) for i in range(len(texts))]
        users = [draw.randrange(30) for _ in texts]
        return pl.DataFrame({"time": pl.Series(times, dtype=pl.Datetime("ms")), "user": users, "text": texts})

    return make
