"""Token sequences without padding. Each architecture lays them out in the way that suits it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

Integers = NDArray[np.int64]


def to_device(array: NDArray[np.generic], device: torch.device) -> Tensor:
    """Copy an array to the device. It uses pinned memory, so the host goes on without waiting for a GPU."""
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor


@dataclass(frozen=True)
class Sequences:
    tokens: Tensor
    """Every token, one sequence after another."""
    lengths: Integers

    @classmethod
    def of(cls, sequences: Sequence[Sequence[int]], device: torch.device | str = "cpu") -> Self:
        tokens = torch.tensor([token for sequence in sequences for token in sequence], device=device)
        return cls(tokens, np.array([len(sequence) for sequence in sequences]))

    def __len__(self) -> int:
        return len(self.lengths)

    def tensor(self, array: NDArray[np.generic]) -> Tensor:
        """`array` on the tokens' device. Indices are worked out on the host, so that a GPU is never waited for."""
        return to_device(array, self.tokens.device)

    @cached_property
    def owners(self) -> Integers:
        """The sequence of each token."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @cached_property
    def positions(self) -> Integers:
        """The place of each token in its sequence."""
        return np.arange(len(self.tokens)) - (np.cumsum(self.lengths) - self.lengths)[self.owners]

    @cached_property
    def mask(self) -> Tensor:
        """[sequences, longest]: true at the real tokens."""
        return self.tensor(np.arange(self.lengths.max()) < self.lengths[:, None])

    def pad(self, flat: Tensor) -> Tensor:
        """[tokens, ...] to [sequences, longest, ...], with zeros on the right."""
        padded = flat.new_zeros(self.mask.numel(), *flat.shape[1:])
        return padded.index_copy_(0, self._slots, flat).view(*self.mask.shape, *flat.shape[1:])

    def unpad(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self._slots)

    @cached_property
    def _slots(self) -> Tensor:
        return self.tensor(self.owners * self.lengths.max() + self.positions)


@dataclass(frozen=True)
class Batch:
    source: Sequences | None
    inputs: Sequences
    """What the decoder reads: each target, moved one place to the right behind the start token."""
    labels: Tensor
    """The token that follows each of the inputs."""
    candidates: Tensor | None = None
    """The only tokens to score, for a model that `scores_candidates`."""

    @classmethod
    def of(cls, source: Sequences | None, target: Sequences, start: int) -> Self:
        inputs = target.tokens.roll(1).masked_fill_(target.tensor(target.positions == 0), start)
        return cls(source, Sequences(inputs, target.lengths), target.tokens)
