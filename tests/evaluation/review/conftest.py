"""A small review, and sheets of ratings for it."""

import pytest


@pytest.fixture
def review(client):
    return client.create_review({name: [f"{name} {number}" for number in range(100)] for name in ("gru", "gpt2")})


@pytest.fixture
def sheet():
    def write(marks, rater="", kind="person"):
        rows = (f"{item},{'good' if good else 'bad'},{rater},{kind}\n" for item, good in marks.items())
        return "item,rating,rater,rater_kind\n" + "".join(rows)

    return write
