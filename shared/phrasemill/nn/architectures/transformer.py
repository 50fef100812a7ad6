"""The Transformer: an encoder and a decoder, or a decoder alone. It also runs GPT-2's and BART's weights.

Every layer but attention works on a flat list of real tokens, so padding costs almost nothing.
"""

from collections.abc import Callable
from functools import partial
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from phrasemill.core.errors import InvalidInput
from phrasemill.nn.batch import Batch, Sequences
from phrasemill.nn.model import Model, State
from phrasemill.nn.packing import Packing, assign_rows, attention
from phrasemill.v1.model_pb2 import Shape

Attend = Callable[[Tensor], Tensor]


class Layer(nn.Module):
    """One Transformer layer. The caller supplies the attention, as only it differs between training and decoding."""

    def __init__(self, shape: Shape, cross: bool) -> None:
        super().__init__()
        width = shape.width
        self.norm_first = shape.family != "bart"
        self.activation = nn.GELU("tanh" if shape.family == "gpt2" else "none")
        self.dropout = nn.Dropout(shape.dropout)
        self.self_norm, self.feed_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.self_qkv, self.self_out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.feed_in, self.feed_out = nn.Linear(width, shape.feed_forward), nn.Linear(shape.feed_forward, width)
        if cross:
            self.cross_norm, self.cross_kv = nn.LayerNorm(width), nn.Linear(width, 2 * width)
            self.cross_q, self.cross_out = nn.Linear(width, width), nn.Linear(width, width)

    def forward(self, x: Tensor, to_self: Attend, to_source: Attend | None = None) -> Tensor:
        x = self._block(x, self.self_norm, self.self_qkv, to_self, self.self_out)
        if to_source:
            x = self._block(x, self.cross_norm, self.cross_q, to_source, self.cross_out)
        return self._block(x, self.feed_norm, self.feed_in, self.activation, self.feed_out)

    def _block(self, x: Tensor, norm: Attend, enter: Attend, mix: Attend, leave: Attend) -> Tensor:
        x = x + self.dropout(leave(mix(enter(norm(x) if self.norm_first else x))))
        return x if self.norm_first else norm(x)


class Stack(nn.Module):
    def __init__(self, shape: Shape, depth: int, cross: bool) -> None:
        super().__init__()
        self.positions = nn.Embedding(shape.max_tokens, shape.width)
        self.input_norm = nn.Identity() if shape.family == "gpt2" else nn.LayerNorm(shape.width)
        self.dropout = nn.Dropout(shape.dropout)
        self.layers = nn.ModuleList(Layer(shape, cross) for _ in range(depth))
        self.output_norm = nn.Identity() if shape.family == "bart" else nn.LayerNorm(shape.width)

    def forward(
        self,
        embedded: Tensor,
        positions: Tensor,
        to_self: Callable[[int, Tensor], Tensor],
        to_source: Callable[[int, Tensor], Tensor] | None = None,
    ) -> Tensor:
        x = self.dropout(self.input_norm(embedded + self.positions(positions)))
        for index, layer in enumerate(self.layers):
            x = layer(x, partial(to_self, index), to_source and partial(to_source, index))
        output: Tensor = self.output_norm(x)
        return output


class Transformer(Model):
    needs = ("layers", "width", "heads", "feed_forward", "family")
    pads = False
    scores_candidates = True
    has_fixed_shapes = True
    _compiled: Callable[..., Tensor] | None = None

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        if shape.width % shape.heads:
            raise InvalidInput(f"shape.heads ({shape.heads}) must divide shape.width ({shape.width})", "INVALID_OPTION")
        self.heads, self.reads_source = shape.heads, shape.encoder_layers > 0
        self.embedding = nn.Embedding(shape.vocabulary, shape.width)
        if shape.encoder_layers:
            self.encoder = Stack(shape, shape.encoder_layers, cross=False)
        self.decoder = Stack(shape, shape.layers, cross=shape.encoder_layers > 0)
        self._draw_weights()

    @torch.no_grad()
    def _draw_weights(self) -> None:
        """Initialise the weights. Cross-attention starts by passing words on, as paraphrasing is mostly copying."""
        width = self.shape.width
        for module in self.modules():
            if isinstance(module, nn.Linear):
                nn.init.normal_(module.weight, std=(2 * module.in_features) ** -0.5)
                nn.init.zeros_(module.bias)
        nn.init.normal_(self.embedding.weight, std=width**-0.5)
        rates = 1000 ** -(torch.arange(0, width, 2) / width)
        angles = torch.arange(self.shape.max_tokens)[:, None] * rates
        waves = torch.cat([angles.sin(), angles.cos()], 1)[:, :width] * width**-0.5
        for stack in [self.encoder, self.decoder] if self.reads_source else [self.decoder]:
            stack.positions.weight.copy_(waves)
            for layer in cast(list[Layer], stack.layers):
                for leave in (layer.self_out, layer.feed_out):
                    leave.weight.mul_((6 * len(stack.layers)) ** -0.5)
                if self.reads_source and stack is self.decoder:
                    nn.init.eye_(layer.cross_kv.weight[width:])
                    nn.init.eye_(layer.cross_out.weight)

    def forward(self, batch: Batch) -> Tensor:
        sides = [batch.inputs] if batch.source is None else [batch.inputs, batch.source]
        rows, compiled = assign_rows(*sides), self._compiled if self.training else None
        packings = [Packing.of(side, rows, fixed=compiled is not None) for side in sides]
        if compiled:
            return compiled(*packings)[: len(batch.labels)]
        return self._scores(*packings, candidates=batch.candidates)

    def by_example(self, tokens: Tensor) -> Tensor:
        positions = torch.arange(tokens.shape[1], device=tokens.device)
        mask = positions[:, None] >= positions

        def to_self(_: int, qkv: Tensor) -> Tensor:
            queries, keys, values = qkv.chunk(3, -1)
            return attention(queries, keys, values, self.heads, mask)

        hidden = self.decoder(self.embedding(tokens), positions.expand_as(tokens), to_self)
        return F.linear(hidden, self.embedding.weight)

    def compile_training(self, mode: str) -> None:
        self._compiled = torch.compile(self._scores, mode=mode, dynamic=True, fullgraph=True)

    def begin(self, state: State, source: Sequences | None, steps: int) -> State:
        if source is not None:
            memories = self._encode(Packing.of(source, assign_rows(source)))
            state.per_source = [*map(source.pad, memories), source.mask[:, None, None]]
        size = (steps, state.capacity, 2 * self.shape.width)
        state.per_step = [self.embedding.weight.new_empty(size) for _ in self.decoder.layers]
        return state

    def read_prefix(self, state: State, tokens: Tensor) -> Tensor:
        scores = self._extend(state, tokens)
        state.position += tokens.shape[1]
        return scores

    def advance(self, state: State, tokens: Tensor) -> Tensor:
        return self._extend(state, tokens[:, None])

    def _extend(self, state: State, tokens: Tensor) -> Tensor:
        """Add [rows, length] tokens to the cache of keys and values, and score what follows the last."""
        width, length = self.shape.width, tokens.shape[1]
        positions = state.positions(length, tokens.device)
        span = min(state.span or state.position + length, len(state.per_step[0]))
        mask = positions[:, None] >= torch.arange(span, device=tokens.device) if state.span or length > 1 else None

        def to_self(index: int, qkv: Tensor) -> Tensor:
            past = state.per_step[index][:span, : state.rows]
            past.index_copy_(0, positions, qkv[..., width:].transpose(0, 1))
            keys, values = past.transpose(0, 1).chunk(2, -1)
            return attention(qkv[..., :width], keys, values, self.heads, mask)

        def to_source(index: int, queries: Tensor) -> Tensor:
            keys, values = state.per_source[index].chunk(2, -1)
            by_source = queries.view(state.sources, -1, width)
            return attention(by_source, keys, values, self.heads, state.per_source[-1]).reshape_as(queries)

        hidden = self.decoder(self.embedding(tokens), positions, to_self, to_source if state.per_source else None)
        return F.linear(hidden[:, -1], self.embedding.weight)

    def _scores(self, inputs: Packing, source: Packing | None = None, *, candidates: Tensor | None = None) -> Tensor:
        to_source = None
        if source is not None:
            memories, mask = self._encode(source), inputs.mask(source)

            def to_source(index: int, queries: Tensor) -> Tensor:
                keys, values = source.pack(memories[index]).chunk(2, -1)
                return inputs.unpack(attention(inputs.pack(queries), keys, values, self.heads, mask))

        output = self.embedding.weight if candidates is None else self.embedding(candidates)
        return F.linear(self._run(self.decoder, inputs, True, to_source), output)

    def _encode(self, source: Packing) -> list[Tensor]:
        """The source's keys and values for each decoder layer."""
        memory = self._run(self.encoder, source, False)
        return [cast(Layer, layer).cross_kv(memory) for layer in self.decoder.layers]

    def _run(
        self, stack: Stack, packing: Packing, causal: bool, to_source: Callable[[int, Tensor], Tensor] | None = None
    ) -> Tensor:
        mask = packing.mask(packing, causal=causal)

        def to_self(_: int, qkv: Tensor) -> Tensor:
            queries, keys, values = packing.pack(qkv).chunk(3, -1)
            return packing.unpack(attention(queries, keys, values, self.heads, mask))

        output: Tensor = stack(self.embedding(packing.tokens), packing.positions, to_self, to_source)
        return output
