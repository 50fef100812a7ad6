import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sacrebleu.metrics import CHRF

from phrasemill.core.errors import InvalidInput

OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "char_order": st.integers(1, 8),
        "word_order": st.integers(0, 3),
        "beta": st.integers(0, 3),
        "lowercase": st.booleans(),
        "whitespace": st.booleans(),
        "eps_smoothing": st.booleans(),
    },
)


@settings(max_examples=300)
@given(options=OPTIONS, data=st.data())
def test_equals_sacrebleu(agrees, segments, options, data):
    agrees("chrf", CHRF(**options), data.draw(segments), chrf=options)


def test_chrf_plus_plus_is_word_order_two(agrees):
    agrees("chrf++", CHRF(word_order=2), [("(hi) there, you!", ["hi there , you", "(hi ) !there"])])


def test_the_first_of_equally_good_references_wins(agrees):
    agrees("chrf", CHRF(), [("abc", ["xy", "wxyz"]), ("abc", ["wxyz", "xy"]), ("abcd", ["abc"])])


def test_words_alone(agrees):
    agrees("chrf", CHRF(char_order=0, word_order=2), [("a b c", ["a b d"])], chrf={"char_order": 0, "word_order": 2})


def test_some_order_is_needed(client):
    with pytest.raises(InvalidInput, match="both 0"):
        client.score(["a"], ["a"], chrf={"char_order": 0})
