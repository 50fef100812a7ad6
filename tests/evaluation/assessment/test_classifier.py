import numpy as np
import pytest
from scipy.stats import norm

from phrasemill.core.errors import Unavailable
from phrasemill.evaluation.assessment import classifier


def test_auc_of_two_gaussians_is_near_its_optimum():
    first, second = np.random.default_rng(0).normal(size=(2, 2_000, 5))
    assert classifier.auc(first + np.eye(5)[0], second) == pytest.approx(norm.cdf(0.5**0.5), abs=0.02)


def test_noise_is_not_learned_even_with_more_dimensions_than_rows():
    first, second = np.random.default_rng(0).normal(size=(2, 150, 384))
    assert classifier.auc(first, second) == pytest.approx(0.5, abs=0.1)


def test_equal_rows_tie():
    assert classifier.auc(np.ones((20, 3)), np.ones((30, 3))) == 0.5


def test_too_few_queries_give_no_figure(samples, made_up):
    assert classifier.two_sample_test(samples(made_up(19, 0), made_up(50, 1), made_up(50, 2)), 100) is None


def test_without_the_model_the_error_says_how_to_go_on(samples, made_up, monkeypatch):
    def fail(texts):
        raise Unavailable("cannot download it")

    monkeypatch.setattr(classifier, "embed", fail)
    with pytest.raises(Unavailable, match="classifier_size=0"):
        classifier.two_sample_test(samples(made_up(20, 0), made_up(20, 1), made_up(20, 2)), 100)
