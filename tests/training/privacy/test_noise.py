"""The source cannot be seeded, so each bound is six standard errors or more."""

import random

import numpy as np
import pytest
import torch

from phrasemill.training.privacy import noise


def test_no_seed_repeats_the_noise():
    def draw():
        torch.manual_seed(0), np.random.seed(0), random.seed(0)
        return noise.gaussian(4).tolist()

    assert draw() != draw()


def test_the_noise_is_a_standard_normal():
    draws = noise.gaussian(10**6)
    assert [draws.mean(), draws.std(), (draws > 2).mean()] == pytest.approx([0, 1, 0.02275], abs=0.007)


def test_a_noisy_count_has_the_spread_of_its_epsilon():
    errors = np.array([noise.noisy_count(1000, 0.1) for _ in range(20_000)]) - 1000
    assert [errors.mean(), np.abs(errors).mean()] == pytest.approx([0, 1 / np.sinh(0.1)], abs=0.7)


def test_each_unit_is_sampled_independently_at_the_rate():
    samples = [noise.poisson_sample(50, 0.2) for _ in range(10_000)]
    assert np.bincount(np.concatenate(samples)) / 10_000 == pytest.approx([0.2] * 50, abs=0.03)
    assert np.var([len(set(each)) for each in samples]) == pytest.approx(50 * 0.2 * 0.8, abs=0.8)
    assert noise.poisson_sample(3, 1).tolist() == [0, 1, 2]
