"""Linear layers in int8."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from phrasemill.nn import int8

pytestmark = pytest.mark.skipif(not int8.is_supported(torch.device("cpu")), reason="int8 is for x86")


@settings(max_examples=15)
@given(st.integers(0, 1000), st.sampled_from([32, 96, 256]), st.integers(1, 130), st.booleans())
@torch.inference_mode()
def test_it_gives_nearly_the_product_whatever_the_size_of_each_token(seed, width, outputs, bias):
    torch.manual_seed(seed)
    layer, sizes = torch.nn.Linear(width, outputs, bias), torch.tensor([0, 1e-4, 1, 1e4])[:, None]
    x = torch.randn(2, 4, width) * sizes
    assert ((int8.Int8Linear(layer)(x) - layer(x)).abs() <= 0.06 * sizes + 1e-6).all()


@torch.inference_mode()
def test_one_huge_channel_does_not_round_the_others_away():
    torch.manual_seed(0)
    layer, x = torch.nn.Linear(256, 64, bias=False), torch.randn(8, 256)
    x[:, 3], layer.weight[:, 3] = 100, 0
    assert (int8.Int8Linear(layer)(x) - layer(x)).norm() < 0.12 * layer(x).norm()  # Without the rotation, 0.23.


def test_a_layer_that_the_blocks_do_not_fit_stays_as_it_is():
    int8.quantize(model := torch.nn.Sequential(torch.nn.Linear(32, 48), torch.nn.Linear(48, 8)))
    assert [type(layer) for layer in model] == [int8.Int8Linear, torch.nn.Linear]
