"""The search, on matches given as (hypothesis start, reference start, both lengths, kind)."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from phrasemill.evaluation.meteor.alignment import search
from phrasemill.evaluation.meteor.formula import EXACT, STEM


def chosen(matches, length):
    rows = search(np.array(matches, np.int16).reshape(-1, 5), length, length)
    return [matches[row] for row in rows if row >= 0]


def test_fewer_chunks_win():
    matches = [(0, 0, 1, 1, EXACT), (2, 0, 1, 1, EXACT), (3, 1, 1, 1, EXACT)]
    assert chosen(matches, 4) == matches[1:]


def test_a_lone_inexact_match_is_kept_but_rivals_are_not_worth_a_chunk():
    rivals = [(0, 0, 1, 1, STEM), (1, 0, 1, 1, STEM)]
    assert chosen(rivals[:1], 2) == rivals[:1]
    assert chosen(rivals, 2) == []


places, lengths = st.integers(58, 68), st.integers(1, 4)  # astride two words of the bit mask


@given(st.lists(st.tuples(places, places, lengths, lengths, st.integers(0, 3)), max_size=60))
def test_no_word_is_used_twice(matches):
    best = chosen(matches, 72)
    for side in (0, 1):
        used = [match[side] + n for match in best for n in range(match[2 + side])]
        assert len(used) == len(set(used))
