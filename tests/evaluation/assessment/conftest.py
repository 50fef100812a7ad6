"""Queries for the tests of the query checks."""

import random

import numpy as np
import polars as pl
import pytest

from phrasemill.core.lines import read_lines
from phrasemill.evaluation.assessment.intake import Intake
from phrasemill.evaluation.assessment.queries import Queries
from phrasemill.evaluation.assessment.samples import draw


@pytest.fixture(scope="session")
def trec(data):
    """The test split: the flags' thresholds were chosen on the other two."""
    return list(read_lines(data / "queries/trec_test.txt.gz"))


@pytest.fixture(scope="session")
def split():
    return lambda texts: Queries.split(pl.Series(texts, dtype=pl.String))


@pytest.fixture(scope="session")
def receive():
    def run(texts, size=1_000):
        intake = Intake("test", size, np.random.default_rng(0))
        intake.add(texts)
        return intake.finish()

    return run


@pytest.fixture(scope="session")
def samples(receive):
    return lambda generated, real, train: draw(receive(generated), receive(real), receive(train), 1_000, 15)


@pytest.fixture(scope="session")
def made_up():
    """Queries from a small grammar, for tests that need no public data."""
    slots = [
        ["cheap", "best", "used", "local", "new", "rent", "buy", "repair", "small", "free", "large", "quiet"],
        ["red", "steel", "wooden", "electric", "folding", "garden", "office", "travel", "kitchen", "winter"],
        ["chairs", "bikes", "lamps", "tents", "ovens", "boots", "desks", "kettles", "ladders", "radios", "fans"],
        ["online", "nearby", "today", "reviews", "prices", "london", "delivered", "wholesale", "parts", ""],
    ]

    def make(count, seed):
        chance = random.Random(seed)
        return [" ".join(map(chance.choice, slots)).strip() for _ in range(count)]

    return make
