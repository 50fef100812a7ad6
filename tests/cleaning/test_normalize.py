import re
import unicodedata

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phrasemill.cleaning import normalize
from phrasemill.text.words import INVISIBLE

TEXTS = st.lists(st.text("aB é\t\n\x00\x1f\x85\xa0\u0301\u200b\u2028\ufb01Ａ¨?", max_size=12), min_size=1)


@given(TEXTS, st.sampled_from(["NFC", "NFKC"]))
def test_tidy_text_is_what_the_standard_library_makes(texts, form):
    expected = [" ".join(unicodedata.normalize(form, re.sub(INVISIBLE, "", text)).split()) for text in texts]
    assert normalize.tidy(pl.Series(texts), form).to_list() == expected


@given(TEXTS, st.integers(1, 4), st.integers(1, 12))
def test_the_shortcuts_change_no_answer(texts, words, chars):
    tidy = normalize.tidy(pl.Series(texts), "NFC")
    assert normalize.too_long(tidy, words, chars).to_list() == [len(t.split()) > words or len(t) > chars for t in tidy]
    assert normalize.has_no_information(tidy).to_list() == [not any(map(str.isalnum, text)) for text in tidy]


def test_a_terminals_colours_go_whole():
    assert normalize.tidy(pl.Series(["\x1b[01;31m\x1b[Ktea\x1b[m [2m]"]), "NFC").to_list() == ["tea [2m]"]


@pytest.mark.parametrize(
    ("raw", "tidy"),
    [("3¾ inch bolt", "3 3/4 inch bolt"), ("½ cup", "1/2 cup"), ("10² in m²", "10^2 in m2"), ("zed™ desk", "zed desk")],
)
def test_nfkc_merges_no_numbers_and_no_words(raw, tidy):
    assert normalize.tidy(pl.Series([raw]), "NFKC").to_list() == [tidy]
    assert normalize.tidy(pl.Series([raw]), "NFC").to_list() == [raw]
