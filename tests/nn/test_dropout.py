import pytest
import torch

from phrasemill.nn.dropout import Dropout


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_it_drops_that_share_at_every_place_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    ones = torch.ones(50_001, 4)
    dropped = Dropout(rate)(ones)
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([rate] * 4, abs=0.01)
    assert dropped.mean().item() == pytest.approx(1, abs=0.01)
    assert torch.equal(Dropout(rate).eval()(ones), ones)
