import numpy as np
import pytest
import torch

from phrasemill.training.sampled_softmax import CandidateSampler


def test_the_candidates_hold_the_labels_and_estimate_the_whole_sum_without_bias():
    torch.manual_seed(0)
    scores, labels = torch.randn(500), torch.tensor([499, 3, 3, 250])
    sampler = CandidateSampler(1000 // np.arange(1, 501), 60, torch.device("cpu"))
    draws = [sampler.draw(labels) for _ in range(500)]
    assert all(torch.equal(each.tokens[each.labels], labels) for each in draws)
    assert np.mean([len(each.tokens) for each in draws]) < 65
    estimate = np.mean([(scores[each.tokens] + each.corrections).exp().sum() for each in draws])
    assert estimate == pytest.approx(scores.exp().sum().item(), rel=0.05)
