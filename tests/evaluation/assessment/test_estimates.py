import numpy as np
import pytest

from phrasemill.evaluation.assessment.estimates import mean, of_sets, ratio


def test_the_error_of_a_ratio_is_its_spread_when_words_of_one_query_go_together():
    random = np.random.default_rng(0)

    def side(size):
        words = random.integers(1, 8, size)
        return words * (random.random(size) < 0.3), words

    estimates = np.array([ratio(side(400), side(100)) for _ in range(1_000)])
    assert np.std(estimates[:, 0] - estimates[:, 1]) == pytest.approx(estimates[:, 2].mean(), rel=0.1)


def test_two_rare_events_in_a_small_sample_are_within_chance():
    estimate = mean(np.arange(50) < 2, np.arange(10_000) < 10)
    assert estimate[:2] == (0.04, 0.001)
    assert estimate.generated - estimate.held_out < 2 * estimate.standard_error


def test_nothing_to_divide_by_gives_no_estimate():
    assert ratio((np.zeros(3), np.zeros(3)), (np.ones(3), np.ones(3))) is None


def test_dealing_at_random_agrees_with_the_formula_for_a_mean():
    values = np.random.default_rng(1).normal(size=1_000)
    dealt = of_sets(lambda mask: values[mask].mean(), 500, np.random.default_rng(0))
    assert dealt == pytest.approx(mean(values[:500], values[500:]), rel=0.2)
