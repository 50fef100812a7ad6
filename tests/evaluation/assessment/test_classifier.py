import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.stats import norm

from phrasemill.evaluation.assessment import classifier


def test_auc_of_two_gaussians_is_near_its_optimum():
    first, second = np.random.default_rng(0).normal(size=(2, 2_000, 5))
    assert classifier.auc(first + np.eye(5)[0], second) == pytest.approx(norm.cdf(0.5**0.5), abs=0.02)


def test_noise_is_not_learned_even_with_more_dimensions_than_rows():
    first, second = np.random.default_rng(0).normal(size=(2, 150, 384))
    assert classifier.auc(first, second) == pytest.approx(0.5, abs=0.1)


def test_equal_rows_tie():
    assert classifier.auc(np.ones((20, 3)), np.ones((30, 3))) == 0.5


def test_sparse_rows_give_the_same_as_dense_ones():
    first, second = np.random.default_rng(0).poisson([[[0.2]], [[0.1]]], size=(2, 200, 30)).astype(float)
    assert classifier.auc(csr_array(first), csr_array(second)) == pytest.approx(classifier.auc(first, second), abs=1e-3)
