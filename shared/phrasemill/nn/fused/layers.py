"""The kernels as differentiable functions of a flat list of tokens. The large matrix products stay with torch."""

import threading
from typing import Any

import numba
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from phrasemill.nn.batch import Integers
from phrasemill.nn.fused import kernels
from phrasemill.nn.fused.kernels import ROWS, Floats, Words

_COLUMNS = 64 if torch.backends.cpu.get_cpu_capability() == "AVX512" else 16
_stepping = threading.Lock()  # Without OpenMP, numba ends the process if two threads start parallel loops at once.


class Schedule:
    """Sequences of similar length in blocks, and an equal share of the blocks' steps for each thread."""

    def __init__(self, lengths: Integers) -> None:
        order = np.argsort(-lengths, kind="stable")
        sizes, starts = (
            np.pad(each[order], (0, -len(order) % ROWS)).reshape(-1, 1, ROWS)
            for each in (lengths, lengths.cumsum() - lengths)
        )
        steps = np.arange(lengths.max())[:, None]
        self.rightward = np.where(steps < sizes, starts + steps, -1)
        self.leftward = np.where(steps < sizes, starts + sizes - 1 - steps, -1)
        threads, work = _threads(), sizes[:, 0, 0]
        self.shares = np.searchsorted(work.cumsum() - work / 2, np.linspace(0, work.sum(), threads + 1))


def recur(layer: nn.Module, inputs: Tensor, schedule: Schedule) -> Tensor:
    """[tokens, width]: what a one-layer `nn.LSTM` or `nn.GRU` gives for each sequence alone."""
    assert isinstance(layer, nn.RNNBase)
    outputs = [
        _Recurrence.apply(F.linear(inputs, enter), weight, torch.stack([*biases]), places, schedule.shares)
        for (enter, weight, *biases), places in zip(
            layer.all_weights, (schedule.rightward, schedule.leftward), strict=False
        )
    ]
    return torch.cat(outputs, 1) if layer.bidirectional else outputs[0]


def step(layer: nn.Module, inputs: Tensor, memory: list[Tensor]) -> None:
    """Move a one-way layer's `memory` on by one step, in place and without gradients."""
    assert isinstance(layer, nn.RNNBase)
    ((enter, weight, *biases),), (rows, width) = layer.all_weights, memory[0].shape
    entered, recurrent = F.linear(inputs, enter).view(rows, -1, width), F.linear(memory[0], weight)
    shares, by_gate = np.linspace(0, rows, _threads() + 1, dtype=np.int64), torch.stack([*biases]).view(2, -1, width)
    outputs, cells = _words(memory[0]), _words(memory[-1])
    with _stepping:
        kernels.step(shares, _words(entered), _words(recurrent), _floats(by_gate), outputs, cells)


def running_average(values: Tensor, scores: Tensor, lengths: Integers) -> Tensor:
    """At each token, the average of its sequence's `values` so far, weighted by the softmax of their `scores`."""
    averages: Tensor = _RunningAverage.apply(values, scores, lengths)
    return averages


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, entered: Tensor, weight: Tensor, biases: Tensor, places: Integers, shares: Integers
    ) -> Tensor:
        tokens, width = len(entered), weight.shape[1]
        saved, outputs = torch.empty(tokens, 5, width).numpy(), entered.new_empty(2, tokens, width)
        by_gate = _floats(biases.view(2, -1, width)), _words(entered.view(tokens, -1, width))
        kernels.forward(places, shares, _panels(weight.T), *by_gate, saved, _words(outputs))
        ctx.kept = places, shares, saved
        ctx.save_for_backward(weight, outputs[1])
        return outputs[0]

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, Tensor, Tensor, None, None]:
        (places, shares, saved), (weight, previous) = ctx.kept, ctx.saved_tensors
        lstm = len(weight) == 4 * weight.shape[1]
        gradients = previous.new_empty(1 if lstm else 2, len(previous), len(weight))
        kernels.backward(places, shares, _panels(weight), _words(upstream), saved, _words(gradients))
        return gradients[0], gradients[-1].T @ previous, gradients.sum(1)[[0, -1]], None, None


class _RunningAverage(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, scores: Tensor, lengths: Integers) -> Tensor:
        ctx.kept = lengths, _floats(values), _floats(scores), torch.empty(values.shape).numpy()
        kernels.average(*ctx.kept)
        return torch.from_numpy(ctx.kept[-1])

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, Tensor, None]:
        lengths, values, shares, averages = ctx.kept
        del ctx.kept
        kernels.average_backward(lengths, averages, _floats(upstream), values, shares, np.empty_like(values[0]))
        return torch.from_numpy(values), torch.from_numpy(shares), None


def _threads() -> int:
    threads = torch.get_num_threads()
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
    torch.set_num_threads(threads)  # Starting numba's threads resets OpenMP's count.
    return threads


def _floats(tensor: Tensor) -> Floats:
    """A copy that a kernel may overwrite."""
    return torch.empty(tensor.shape).copy_(tensor.detach()).numpy()


def _words(tensor: Tensor) -> Words:
    return tensor.detach().contiguous().view(torch.uint16).numpy()


def _panels(matrix: Tensor) -> Floats:
    padded = F.pad(matrix, (0, -matrix.shape[1] % _COLUMNS))
    return _floats(padded.unflatten(1, (-1, _COLUMNS)).transpose(0, 1))
