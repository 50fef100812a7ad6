"""Dropout that is cheaper on a CPU, where drawing torch's own mask takes a tenth of a small model's update."""

import torch
from torch import Tensor, nn


class Dropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        if input.is_cuda or torch.compiler.is_compiling() or not (self.training and self.p):
            return super().forward(input)
        # One 64-bit draw decides four elements.
        draws = torch.empty((input.numel() + 3) // 4, dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
        kept = draws[: input.numel()].view(input.shape) >= round(self.p * 2**16) - 2**15
        return input * kept.to(input.dtype) / (1 - self.p)
