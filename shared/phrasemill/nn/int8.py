"""Runs a model's linear layers in int8 on an x86 CPU, through oneDNN's kernels. They are twice as fast as bfloat16."""

import math
import platform

import torch
from torch import Tensor, nn

_BLOCK = 32
_ZERO_POINT = 128


def is_supported(device: torch.device) -> bool:
    is_x86 = platform.machine().lower() in ("x86_64", "amd64")
    return device.type == "cpu" and is_x86 and torch.backends.mkldnn.is_available()


def quantize(model: nn.Module) -> None:
    """Replace each linear layer, one at a time, so that the model is never in memory twice."""
    names = [name for name, module in model.named_modules() if type(module) is nn.Linear]
    for name in names:
        if isinstance(layer := model.get_submodule(name), nn.Linear) and not layer.in_features % _BLOCK:
            model.set_submodule(name, Int8Linear(layer))


class Int8Linear(nn.Module):
    """Weights have a scale for each output, and inputs one for each token.

    An LLM's activations have a few huge channels, beside which the others would round to zero. So inputs and weights
    are both rotated by a block Hadamard matrix, which spreads those out and leaves the product as it was (QuaRot).
    """

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self._rotation = _hadamard(_BLOCK)
        # Without VNNI, the kernels add two products in 16 bits, which weights of 8 bits could overflow.
        most = 127 if torch.cpu._is_vnni_supported() else 63
        parts = [self._rounded(rows, most) for rows in layer.weight.detach().split(64)]  # Each stays in the cache.
        self._weights = torch.ops.onednn.qlinear_prepack(
            torch.cat([values.to(torch.int8) for values, _ in parts]), None
        )
        self._scales = torch.cat([scales for _, scales in parts]).flatten()
        self._zero_points = torch.zeros(layer.out_features, dtype=torch.long)
        self.bias = layer.bias

    def forward(self, x: Tensor) -> Tensor:
        values, scales = self._rounded(x, 127)
        inputs = values.add_(_ZERO_POINT).to(torch.uint8), 1.0, _ZERO_POINT
        weights = self._weights, self._scales, self._zero_points
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            *inputs, *weights, None, 1.0, 0, torch.float32, "none", [], ""
        )
        product = product.mul_(scales).to(x.dtype)
        return product if self.bias is None else product + self.bias

    def _rounded(self, x: Tensor, most: int) -> tuple[Tensor, Tensor]:
        """The rotated rows as whole numbers from `-most` to `most`, and the scale of each."""
        rotated = (x.float().reshape(-1, _BLOCK) @ self._rotation).view(x.shape)
        scales = rotated.abs().amax(-1, keepdim=True).clamp_(min=1e-20) / most
        return rotated.div_(scales).round_(), scales


def _hadamard(size: int) -> Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    return matrix / math.sqrt(size)
