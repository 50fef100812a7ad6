"""Texts, and a way to run one program under two imports."""

import pytest
from hypothesis import strategies as st

from phrasemill.dropin import calls

WORDS = ["the", "The", "cat", "cats", "sat", "on", "a", "mat", "mat.", "3.5", "(so)", "café"]


@pytest.fixture(autouse=True)
def new_client():
    """Each test's client reads that test's environment."""
    yield
    calls.client().close()
    calls.client.cache_clear()


@pytest.fixture(scope="session")
def corpora():
    """Hypotheses, and two references for each. Any of them may be blank."""
    text = st.lists(st.sampled_from(WORDS), max_size=9).map(" ".join)
    segments = st.lists(st.tuples(text, st.lists(text, min_size=2, max_size=2)), min_size=1, max_size=4)
    return segments.map(lambda pairs: tuple(map(list, zip(*pairs, strict=True))))


@pytest.fixture
def run():
    """The `results` of a program that starts with the line `imports`."""

    def run(imports, program, **variables):
        exec(f"{imports}\n{program}", variables)
        return variables["results"]

    return run


@pytest.fixture
def texts():
    return {
        "hypotheses": ["The dog bit the man.", "It wasn't surprising.", "The man had just bitten him, they say."],
        "first": ["The dog bit the man.", "It was not unexpected.", "The man bit him first, they say."],
        "second": ["The dog had bit the man.", "No one was surprised.", "The man had bitten the dog."],
    }
