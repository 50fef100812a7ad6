import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

from phrasemill.training.loss import summed_loss


@settings(max_examples=25)
@given(st.integers(1, 40), st.sampled_from([2, 50, 40_000]), st.sampled_from([0, 0.1]))
def test_the_loss_and_its_gradient_are_torchs(rows, vocabulary, smoothing):
    torch.manual_seed(rows)
    scores, labels = torch.randn(rows, vocabulary, requires_grad=True), torch.randint(vocabulary, (rows,))
    ours = summed_loss(scores, labels, smoothing)
    theirs = F.cross_entropy(scores, labels, label_smoothing=smoothing, reduction="sum")
    torch.testing.assert_close(ours, theirs, rtol=1e-5, atol=1e-5)
    torch.testing.assert_close(*(torch.autograd.grad(0.3 * loss, scores) for loss in (ours, theirs)))


def test_r_drop_adds_the_divergence_between_two_passes():
    torch.manual_seed(0)
    scores, labels = torch.randn(6, 9), torch.tensor([1, 2, 3] * 2)
    first, second = scores.log_softmax(-1).chunk(2)
    both = sum(F.kl_div(p, q, log_target=True, reduction="sum") for p, q in [(first, second), (second, first)])
    expected = F.cross_entropy(scores, labels, reduction="sum") / 2 + 5 * both / 4
    assert summed_loss(scores, labels, r_drop=5).item() == pytest.approx(expected.item())
