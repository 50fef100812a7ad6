"""Sequence packing for attention: several short sequences go in one row, and a mask keeps them apart."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from phrasemill.nn.batch import Integers, Sequences
from phrasemill.nn.devices import round_up

_ROW_TOKENS = 32


def assign_rows(*sides: Sequences) -> Integers:
    """The row of each example, the same on every side, so that a target's row holds its source too."""
    sizes = np.maximum.reduce([side.lengths for side in sides])
    rows: Integers = np.unique((np.cumsum(sizes) - sizes) // _ROW_TOKENS, return_inverse=True)[1]
    return rows


@dataclass(frozen=True)
class Packing:
    tokens: Tensor
    positions: Tensor
    slots: Tensor
    """[tokens]: where each token lies in the flattened rows."""
    owners: Tensor
    """[rows, width]: the sequence in each slot, or -1."""

    @classmethod
    def of(cls, sequences: Sequences, rows: Integers, *, fixed: bool = False) -> Self:
        """With `fixed`, sizes are rounded up to a few values, for CUDA graphs. Filler tokens share one spare slot."""
        row = rows[sequences.owners]
        filled = np.bincount(row)
        count, height, width = len(row), len(filled), int(filled.max())
        if fixed:
            count, height, width = round_up(count, 5), round_up(height + 1, 4), round_up(width, 2)
        slots = row * width + np.arange(len(row)) - (np.cumsum(filled) - filled)[row]
        owners = np.full(height * width, -1)
        owners[slots] = sequences.owners
        filler = (0, count - len(row))
        return cls(
            F.pad(sequences.tokens, filler),
            sequences.tensor(np.pad(sequences.positions, filler)),
            sequences.tensor(np.pad(slots, filler, constant_values=len(owners) - 1)),
            sequences.tensor(owners.reshape(height, width)),
        )

    def mask(self, keys: Self, *, causal: bool = False) -> Tensor:
        """[rows, 1, queries, keys]. An empty slot may look anywhere: its result is dropped, but must be finite."""
        allowed = (self.owners[:, :, None] == keys.owners[:, None, :]) | (self.owners[:, :, None] < 0)
        return (allowed.tril() if causal else allowed)[:, None]

    def pack(self, flat: Tensor) -> Tensor:
        packed = flat.new_zeros(self.owners.numel(), flat.shape[1])
        return packed.index_copy_(0, self.slots, flat).view(*self.owners.shape, -1)

    def unpack(self, packed: Tensor) -> Tensor:
        return packed.flatten(0, 1).index_select(0, self.slots)


def attention(queries: Tensor, keys: Tensor, values: Tensor, heads: int, mask: Tensor | None = None) -> Tensor:
    """Multi-head attention over tensors of [rows, tokens, width]."""
    q, k, v = (torch.unflatten(tensor, 2, (heads, -1)).transpose(1, 2) for tensor in (queries, keys, values))
    if q.is_cuda or q.dtype == torch.float32:
        return F.scaled_dot_product_attention(q, k, v, mask).transpose(1, 2).flatten(2)
    # On a CPU in bfloat16, the fused kernel takes six times as long as this over such short rows.
    scores = q @ k.mT * q.shape[-1] ** -0.5
    if mask is not None:
        scores = scores + torch.where(mask, 0, -torch.inf).to(scores.dtype)
    return torch.matmul(scores.softmax(-1), v).transpose(1, 2).flatten(2)
