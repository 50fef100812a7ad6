import pytest

from phrasemill.evaluation.assessment import novelty


def test_copies_of_either_file_count_even_outside_the_sample(receive):
    train = receive([f"query {number}" for number in range(1_000)], size=5)
    real = receive(["held out", "twice", "twice", "query 3"])
    estimates = novelty.copies(receive(["QUERY  999", "held out", "7 query!", "new", "newer"]), real, train)
    assert estimates["copy_rate"][:2] == (0.4, 0.75)
    assert estimates["same_words_rate"][:2] == (0.6, 0.75)


def test_new_words_and_pairs_are_those_that_the_reference_lacks(samples):
    estimates = novelty.new_material(samples(["red shoes sale", "shoes red"], ["blue hats"], ["red shoes", "hats"]))
    assert estimates["new_word_share"][:2] == (0.2, 0.5)
    assert estimates["new_pair_share"][:2] == pytest.approx((2 / 3, 1))
