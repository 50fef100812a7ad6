import numpy as np
import pytest
from scipy.spatial.distance import jensenshannon

from phrasemill.evaluation.assessment import distributions


def test_figures_of_small_sets(samples):
    drawn = samples(["a b", "a b", "a b", "a c"], ["a", "b", "c d", "d d e"], ["a", "b b", "x", "c y"])
    estimates = distributions.measure(drawn, np.random.default_rng(0))
    assert estimates["distinct_query_share"][:2] == (0.5, 1)
    assert estimates["distinct_word_share"][:2] == (3 / 8, 5 / 7)
    assert estimates["distinct_pair_share"][:2] == (0.5, 1)
    assert estimates["mean_words"][:2] == (2, 1.75)
    assert estimates["length_distance"][:2] == (0.5, 0.25)
    expected = jensenshannon([4, 3, 1, 0, 0], [1, 2, 1, 1, 1], base=2) ** 2
    assert estimates["word_distance"].generated == pytest.approx(expected)


def test_diversity_is_compared_at_equal_sizes(samples, made_up):
    drawn = samples(made_up(1_000, 0), made_up(50, 1), made_up(50, 2))
    estimate = distributions.measure(drawn, np.random.default_rng(0))["distinct_word_share"]
    assert estimate.generated == pytest.approx(estimate.held_out, rel=0.1)


def test_the_last_length_takes_all_longer_queries(split):
    shares = distributions.length_shares(split(["a", "a " * 12, "a " * 40, "a b"]))
    assert shares.tolist() == [0.25, 0.25, *[0] * 9, 0.5]
