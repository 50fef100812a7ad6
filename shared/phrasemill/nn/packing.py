"""Attention over unpadded tokens: several short sequences share a row, and a mask keeps them apart."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch.nn.functional as F
from torch import Tensor

from phrasemill.nn.batch import Integers, Sequences

_ROW_TOKENS = 32


def share_rows(*sides: Sequences) -> Integers:
    """The row of each example, the same on every side, so that a target's row holds its source too."""
    sizes = np.maximum.reduce([side.lengths for side in sides])
    rows: Integers = np.unique((np.cumsum(sizes) - sizes) // _ROW_TOKENS, return_inverse=True)[1]
    return rows


@dataclass(frozen=True)
class Packing:
    slots: Tensor
    """[tokens]: where each token lies in the flattened rows."""
    owners: Tensor
    """[rows, width]: the sequence in each slot, or -1."""

    @classmethod
    def of(cls, sequences: Sequences, rows: Integers) -> Self:
        row = rows[sequences.owners]
        filled = np.bincount(row)
        slots = row * filled.max() + np.arange(len(row)) - (np.cumsum(filled) - filled)[row]
        owners = np.full(len(filled) * filled.max(), -1)
        owners[slots] = sequences.owners
        return cls(sequences.tensor(slots), sequences.tensor(owners.reshape(len(filled), -1)))

    def mask(self, keys: Self, *, causal: bool = False) -> Tensor:
        """[rows, 1, queries, keys]. An empty slot may look anywhere: its result is dropped, but must be finite."""
        allowed = (self.owners[:, :, None] == keys.owners[:, None, :]) | (self.owners[:, :, None] < 0)
        return (allowed.tril() if causal else allowed)[:, None]

    def pack(self, flat: Tensor) -> Tensor:
        packed = flat.new_zeros(self.owners.numel(), flat.shape[1])
        return packed.index_copy_(0, self.slots, flat).unflatten(0, self.owners.shape)

    def unpack(self, packed: Tensor) -> Tensor:
        return packed.flatten(0, 1).index_select(0, self.slots)


def attention(queries: Tensor, keys: Tensor, values: Tensor, heads: int, mask: Tensor | None = None) -> Tensor:
    """Multi-head attention over tensors of [rows, tokens, width]."""
    q, k, v = (tensor.unflatten(2, (heads, -1)).transpose(1, 2) for tensor in (queries, keys, values))
    return F.scaled_dot_product_attention(q, k, v, mask).transpose(1, 2).flatten(2)
