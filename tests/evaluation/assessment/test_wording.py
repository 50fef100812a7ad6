import pytest

from phrasemill.core.errors import InvalidInput
from phrasemill.evaluation.assessment import wording


def test_non_words_leave_out_numbers_and_allow_possessives(samples):
    drawn = samples(["plumber's flurbish 1040ez", "Cheap flights!"], ["weather today"], ["any"])
    assert wording.measure(drawn, wording.word_list([]))["non_word_share"][:2] == (0.25, 0)


def test_a_users_list_replaces_the_packaged_one(samples):
    drawn = samples(["flurbish ice cream"], ["weather cream"], ["any"])
    assert wording.measure(drawn, wording.word_list(["Flurbish ", "", "ice-cream"]))["non_word_share"][:2] == (0, 0.5)


def test_a_list_without_words_is_refused():
    with pytest.raises(InvalidInput, match="no words"):
        wording.word_list(["", "--"])


def test_a_repeat_is_within_one_query(samples):
    drawn = samples(["a b a", "a", "a", "b b b"], ["a b", "b a"], ["any"])
    assert wording.measure(drawn, wording.word_list(["a"]))["repeated_word_rate"][:2] == (0.5, 0)


def test_word_order_is_0_backwards_and_1_forwards(samples, made_up):
    backwards = [" ".join(reversed(text.split())) for text in made_up(100, 0)]
    drawn = samples(backwards, made_up(100, 1), made_up(300, 2))
    assert wording.measure(drawn, wording.word_list(["a"]))["word_order"][:2] == (0, 1)
