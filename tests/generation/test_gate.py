import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phrasemill.generation.filters import _REPEATED_LETTERS, flaw
from phrasemill.generation.gate import _LengthBalancer


def released(chance_to_pass):
    chance, lengths, kept = random.Random(0), _LengthBalancer(), Counter()
    for words in [1, 2, 3, 4, 5] * 2000:
        kept[words] += lengths.wants(" ".join("a" * words), chance.random() < chance_to_pass(words))
    return [kept[words] / 2000 for words in range(1, 6)]


def test_the_rules_leave_the_lengths_as_they_were_sampled():
    assert released(lambda words: 1 - words / 10) == pytest.approx([0.5] * 5, abs=0.03)
    assert released(lambda words: 1) == [1] * 5


def test_no_more_than_half_goes_for_the_lengths_sake():
    assert released(lambda words: words < 5) == pytest.approx([0.4] * 4 + [0], abs=0.01)


@given(st.text("abAİß", min_size=1, max_size=8), st.integers(1, 7), st.text("abc1", max_size=5))
def test_repeated_letters_are_found_whatever_stands_beside_them(unit, times, beside):
    text = f"x {beside}{unit * times}"
    assert (flaw(text) == "looping") == bool(_REPEATED_LETTERS.search(text))
