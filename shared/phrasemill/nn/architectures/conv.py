"""The fully convolutional model of Gehring et al. (2017): gated convolutions, and attention in every decoder layer.

A convolution is a linear layer over each real token's neighbours, gathered from a flat list. A neighbour outside the
token's sentence is zero, so that neither padding nor another sentence can reach it.
"""

import math
from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from phrasemill.core.errors import InvalidInput
from phrasemill.nn.batch import Batch, Sequences
from phrasemill.nn.model import Model, State
from phrasemill.nn.packing import Packing, assign_rows, attention
from phrasemill.v1.model_pb2 import Shape

_HALF = math.sqrt(0.5)  # Keeps the variance of a sum of two terms.


def _linear(inputs: int, outputs: int, gain: float = 1) -> nn.Linear:
    linear = nn.Linear(inputs, outputs)
    bound = math.sqrt(3 * gain / inputs)
    nn.init.uniform_(linear.weight, -bound, bound)
    nn.init.zeros_(linear.bias)
    return linear


class Layer(nn.Module):
    def __init__(self, shape: Shape, before: int, channels: int, kernel: int, attends: bool) -> None:
        super().__init__()
        self.skip = nn.Identity() if before == channels else _linear(before, channels)
        self.convolution = _linear(kernel * before, 2 * channels, gain=4 * (1 - shape.dropout))
        if attends:
            self.query, self.context = _linear(channels, shape.width), _linear(shape.width, channels)

    def forward(
        self, x: Tensor, neighbours: Tensor, embedded: Tensor, attend: Callable[[Tensor], Tensor] | None
    ) -> Tensor:
        y = F.glu(self.convolution(neighbours.flatten(1)))
        if attend:
            y = (y + self.context(attend((self.query(y) + embedded) * _HALF))) * _HALF
        output: Tensor = (y + self.skip(x)) * _HALF
        return output


class Stack(nn.Module):
    def __init__(self, shape: Shape, attends: bool) -> None:
        super().__init__()
        channels = list(shape.channels)
        self.positions = nn.Embedding(shape.max_tokens, shape.width)
        self.dropout = nn.Dropout(shape.dropout)
        self.enter, self.leave = _linear(shape.width, channels[0]), _linear(channels[-1], shape.width)
        sizes = zip([channels[0], *channels], channels, shape.kernels, strict=False)
        self.layers = nn.ModuleList(Layer(shape, *size, attends) for size in sizes)

    def forward(
        self,
        tokens: Tensor,
        positions: Tensor,
        gather: Callable[[int, Tensor], Tensor],
        attend: Callable[[Tensor], Tensor] | None = None,
    ) -> tuple[Tensor, Tensor]:
        """The output and the embedded input. `gather` gives a layer the [tokens, kernel, channels] that it reads."""
        embedded = self.dropout(tokens + self.positions(positions))
        x = self.enter(embedded)
        for index, layer in enumerate(self.layers):
            x = layer(x, gather(index, self.dropout(x)), embedded, attend)
        return self.dropout(self.leave(x)), embedded


class Convolutional(Model):
    needs = ("width", "channels", "kernels")
    reads_source = True
    pads = False
    has_fixed_shapes = True

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        if len(shape.kernels) != len(shape.channels) or not all(kernel % 2 for kernel in shape.kernels):
            raise InvalidInput("shape.kernels must hold one odd width for each of shape.channels", "INVALID_OPTION")
        self.scale = math.sqrt(shape.width)
        self.embedding = nn.Embedding(shape.vocabulary, shape.width)
        nn.init.uniform_(self.embedding.weight, -1.7 / self.scale, 1.7 / self.scale)
        self.encoder, self.decoder = Stack(shape, attends=False), Stack(shape, attends=True)

    def forward(self, batch: Batch) -> Tensor:
        assert batch.source is not None
        rows = assign_rows(batch.source, batch.inputs)
        source, target = Packing.of(batch.source, rows), Packing.of(batch.inputs, rows)
        keys, values = map(source.pack, self._encode(batch.source))
        mask = target.mask(source)

        def attend(queries: Tensor) -> Tensor:
            return target.unpack(attention(target.pack(queries), keys, values, 1, mask))

        return F.linear(self._run(self.decoder, batch.inputs, attend)[0], self.embedding.weight)

    def begin(self, state: State, source: Sequences | None, steps: int) -> State:
        assert source is not None
        state.per_source = [*map(source.pad, self._encode(source)), source.mask[:, None, None]]
        sizes = zip(self.shape.kernels, [self.shape.channels[0], *self.shape.channels], strict=False)
        state.per_row = [self.embedding.weight.new_zeros(state.rows, *size) for size in sizes]
        return state

    def advance(self, state: State, tokens: Tensor) -> Tensor:
        keys, values, mask = state.per_source

        def gather(index: int, x: Tensor) -> Tensor:
            state.per_row[index] = torch.cat([state.per_row[index][:, 1:], x[:, None]], 1)
            return state.per_row[index]

        def attend(queries: Tensor) -> Tensor:
            return attention(queries.unflatten(0, (state.sources, -1)), keys, values, 1, mask).flatten(0, 1)

        position = state.positions(1, tokens.device)
        hidden, _ = self.decoder(self.embedding(tokens) * self.scale, position, gather, attend)
        return F.linear(hidden, self.embedding.weight)

    def _encode(self, source: Sequences) -> tuple[Tensor, Tensor]:
        keys, embedded = self._run(self.encoder, source)
        return keys, ((keys + embedded) * _HALF).to(keys.dtype)

    def _run(
        self, stack: Stack, sequences: Sequences, attend: Callable[[Tensor], Tensor] | None = None
    ) -> tuple[Tensor, Tensor]:
        count, neighbours = len(sequences.tokens), {}
        for kernel in set(self.shape.kernels):
            offsets = np.arange(kernel) - (kernel - 1 if attend else kernel // 2)  # The decoder looks only back.
            places = sequences.positions[:, None] + offsets
            inside = (places >= 0) & (places < sequences.lengths[sequences.owners, None])
            neighbours[kernel] = sequences.tensor(np.where(inside, np.arange(count)[:, None] + offsets, count).ravel())

        def gather(index: int, x: Tensor) -> Tensor:
            places = neighbours[self.shape.kernels[index]]
            return F.pad(x, (0, 0, 0, 1)).index_select(0, places).view(count, -1, x.shape[1])

        embedded = self.embedding(sequences.tokens) * self.scale
        outputs: tuple[Tensor, Tensor] = stack(embedded, sequences.tensor(sequences.positions), gather, attend)
        return outputs
