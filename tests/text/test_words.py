import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from phrasemill.text import ngrams
from phrasemill.text.words import WORD, lower_case, words

TEXTS = st.text("aÉß7_ '’-+.हिन्दी北京のー한ไท😀\u200d")


def test_a_word_keeps_its_marks_and_apostrophes_and_an_unspaced_character_is_one():
    assert words("'Men’s' SIZE-9 हिन्दी 北京iphone") == ["men's", "size", "9", "हिन्दी", "北", "京", "iphone"]


@given(TEXTS)
def test_polars_finds_the_same_words(text):
    assert pl.Series([lower_case(text)]).str.extract_all(WORD).to_list() == [words(text)]


def test_the_words_of_fingerprints_have_no_apostrophes():
    assert ngrams.words(ngrams.table(["Men’s o'neil 北京"]))["ngram"].to_list() == ["mens", "oneil", "北", "京"]
