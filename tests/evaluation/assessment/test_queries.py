import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from phrasemill.evaluation.assessment.queries import normal_form

WORD_LISTS = st.lists(st.lists(st.sampled_from(["a", "b", "don't", "7", "हिन्दी"]), max_size=5), min_size=1)


def words(queries):
    return [queries.vocabulary.gather(ids).to_list() for ids in np.split(queries.ids, queries.offsets[1:-1])]


def test_normal_form_ignores_case_width_spacing_and_invisible_characters():
    text = " ＣＨＥＡＰ\u00a0 Cafe\u0301\tdon’t fli\u200bghts\r"
    assert normal_form(pl.Series([text])).item() == "cheap café don't flights"


def test_punctuation_is_not_a_word(split):
    assert words(split(["'men's' shoes, size-9?", "???"])) == [["men's", "shoes", "size", "9"], []]


@given(WORD_LISTS, st.randoms())
def test_any_rows_keep_their_words_and_pairs(split, lists, chance):
    rows = chance.choices(range(len(lists)), k=4)
    taken = split([" ".join(each) for each in lists]).take(np.array(rows))
    assert words(taken) == [lists[row] for row in rows]
    assert taken.total(taken.pairs[1]).tolist() == [max(len(lists[row]) - 1, 0) for row in rows]
