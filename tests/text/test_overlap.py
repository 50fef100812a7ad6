import polars as pl
from hypothesis import example, given
from hypothesis import strategies as st

from phrasemill.text.overlap import skeleton, skeletons


def test_case_spacing_punctuation_and_tokenisation_make_no_difference():
    forms = [
        "Don’t (ever) go to Straße 5?",
        "do n't -LRB- ever -RRB- go to STRASSE ５ ?",
        "don &apos;t ever goto strasse 5",
    ]
    assert set(map(skeleton, forms)) == {"dontevergotostrasse5"}


def test_marks_that_change_a_word_count():
    assert len(set(map(skeleton, ["काम", "कम", "año", "ano", "👍", "👎"]))) == 6


@given(st.lists(st.text(st.characters(max_codepoint=0x52F)) | st.sampled_from(["-LRB-", "😀", "ＡΣ"])))
@example(["xڀ", ""])
@example([""])
def test_the_bulk_form_is_the_same(texts):
    assert skeletons(pl.Series(texts, dtype=pl.String)).to_list() == list(map(skeleton, texts))
