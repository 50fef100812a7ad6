"""The training loss: cross-entropy summed over tokens, with label smoothing and R-Drop."""

from typing import Any

import torch
from torch import Tensor

from phrasemill.nn.devices import cache_sized


def summed_loss(scores: Tensor, labels: Tensor, smoothing: float = 0, r_drop: float = 0) -> Tensor:
    """Cross-entropy. With R-Drop, the two halves of `scores` are two passes over the same labels.

    R-Drop's loss is the mean of the passes' losses, plus `r_drop` times half of the mean of their two divergences.
    """
    loss: Tensor = _CrossEntropy.apply(scores, labels, smoothing)
    if not r_drop:
        return loss
    first, second = scores.log_softmax(-1, torch.float32).chunk(2)
    return loss / 2 + r_drop * ((first.exp() - second.exp()) * (first - second)).sum() / 4


class _CrossEntropy(torch.autograd.Function):
    """Cross-entropy that computes its gradient in the forward pass, a few rows at a time, to save memory.

    The usual way keeps three float32 copies of the scores, which with short texts are the largest tensor by far.
    """

    @staticmethod
    def forward(ctx: Any, scores: Tensor, labels: Tensor, smoothing: float) -> Tensor:
        total = scores.new_zeros((), dtype=torch.float32)
        gradient = ctx.gradient = torch.empty_like(scores) if ctx.needs_input_grad[0] else None
        for rows in cache_sized(scores):
            logs, right = scores[rows].log_softmax(-1, torch.float32), labels[rows, None]
            total -= logs.gather(1, right).sum() * (1 - smoothing)
            if smoothing:
                total -= logs.sum() * (smoothing / logs.shape[1])
            if gradient is not None:
                logs.exp_().scatter_add_(1, right, logs.new_full(right.shape, smoothing - 1))
                gradient[rows] = logs.sub_(smoothing / logs.shape[1]) if smoothing else logs
        return total

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None, None]:
        gradient, ctx.gradient = ctx.gradient, None
        return gradient.mul_(upstream), None, None
