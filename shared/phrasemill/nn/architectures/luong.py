"""An LSTM encoder and decoder with Luong's attention: the "general" score, and input feeding."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from phrasemill.core.errors import InvalidInput
from phrasemill.nn.batch import Batch, Sequences
from phrasemill.nn.devices import run_rnn
from phrasemill.nn.model import Model, State
from phrasemill.v1.model_pb2 import Shape


class Luong(Model):
    needs = ("layers", "encoder_layers", "width")
    reads_source = True
    has_fixed_shapes = True

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        if (width := shape.width) % 2:
            raise InvalidInput("shape.width must be even, since the encoder's two directions share it")
        self.embedding = nn.Embedding(shape.vocabulary, width)
        nn.init.uniform_(self.embedding.weight, -0.1, 0.1)
        self.dropout = nn.Dropout(shape.dropout)
        self.rightward, self.leftward = (
            nn.ModuleList(nn.LSTM(width, width // 2, batch_first=True) for _ in range(shape.encoder_layers))
            for _ in range(2)
        )
        self.bridge = nn.Linear(width, shape.layers * width)
        self.keys = nn.Linear(width, width, bias=False)
        self.cells = nn.ModuleList(nn.LSTMCell(width if index else 2 * width, width) for index in range(shape.layers))
        self.combine = nn.Linear(2 * width, width, bias=False)
        self._lean_to_copying()

    @torch.no_grad()
    def _lean_to_copying(self) -> None:
        """Initialise the weights so that the model starts by copying its source, which an LSTM is slow to learn."""
        width, half = self.shape.width, self.shape.width // 2
        weights = dict(self.named_parameters())
        for index in range(self.shape.encoder_layers):  # A cell's third gate is its new content.
            weights[f"rightward.{index}.weight_ih_l0"][2 * half : 3 * half].diagonal().add_(1.5)
            weights[f"leftward.{index}.weight_ih_l0"][2 * half : 3 * half].diagonal(half).add_(1.5)
        for index in range(self.shape.layers):
            weights[f"cells.{index}.weight_ih"][2 * width : 3 * width].diagonal().add_(1.5)
        self.keys.weight.diagonal().add_(1)
        self.combine.weight.diagonal(width).add_(3)

    def forward(self, batch: Batch) -> Tensor:
        inputs = batch.inputs
        state = self.begin(State(len(inputs), len(inputs)), batch.source, 0)
        outputs = [self._decode(state, embedded) for embedded in inputs.pad(self._embed(inputs.tokens)).unbind(1)]
        return F.linear(inputs.unpad(torch.stack(outputs, 1)), self.embedding.weight)

    def begin(self, state: State, source: Sequences | None, steps: int) -> State:
        assert source is not None
        # Reversing each sentence within its own length keeps the padding behind it in both directions.
        reverse = source.tensor(source.lengths.cumsum()[source.owners] - 1 - source.positions)
        x = self._embed(source.tokens)
        for rightward, leftward in zip(self.rightward, self.leftward, strict=True):
            ahead = source.unpad(run_rnn(rightward, source.pad(x))[0])
            behind = source.unpad(run_rnn(leftward, source.pad(x[reverse]))[0])[reverse]
            x = self.dropout(torch.cat([ahead, behind], -1))
        memory = source.pad(x)
        hidden = self.bridge(memory.sum(1) / source.mask.sum(1, keepdim=True)).tanh().chunk(self.shape.layers, -1)
        zeros = torch.zeros_like(hidden[0])
        state.per_source = [source.pad(self.keys(x)), memory, source.mask[:, None]]
        state.per_row = [zeros, *(part for each in hidden for part in (each, zeros))]
        return state

    def advance(self, state: State, tokens: Tensor) -> Tensor:
        return F.linear(self._decode(state, self._embed(tokens)), self.embedding.weight)

    def _embed(self, tokens: Tensor) -> Tensor:
        embedded: Tensor = self.dropout(self.embedding(tokens) * 10)  # The tied output layer needs them small.
        return embedded

    def _decode(self, state: State, embedded: Tensor) -> Tensor:
        """One step. A row's state is its last output, then each layer's hidden and cell vectors."""
        x, memories = torch.cat([embedded, state.per_row[0]], -1), []
        for index, cell in enumerate(self.cells):
            memories += cell(x, tuple(state.per_row[1 + 2 * index : 3 + 2 * index]))
            x = self.dropout(memories[-2])
        keys, values, mask = state.per_source
        weights = (x.unflatten(0, (state.sources, -1)) @ keys.mT).masked_fill(~mask, -torch.inf).softmax(-1)
        output: Tensor = self.dropout(self.combine(torch.cat([x, (weights @ values).flatten(0, 1)], -1)).tanh())
        state.per_row = [output, *memories]
        return output
