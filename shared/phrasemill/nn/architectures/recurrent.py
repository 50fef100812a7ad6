"""The character model for queries: stacked LSTM or GRU layers under an attention-weighted average.

With a window, each prediction is a pass of its own over the last characters, as published. Without one, a single pass
predicts every position from a running average. A running average cannot tell which step is the latest, so this causal
mode also gives the output layer the latest step's features. That layer would be two fifths of its work, mostly for
characters that hardly occur, so those are scored from a few shared features.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from phrasemill.core.errors import InvalidInput
from phrasemill.nn.batch import Batch
from phrasemill.nn.devices import run_rnn
from phrasemill.nn.model import Model, State
from phrasemill.v1.model_pb2 import Shape

_SHARED_FEATURES = 12


class Recurrent(Model):
    needs = ("layers", "width", "embedding", "cell")
    has_fixed_shapes = True

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        if shape.bidirectional and not shape.window:
            raise InvalidInput("a bidirectional model needs shape.window, or it would see the character to predict")
        self.pads = not shape.window
        cell = nn.LSTM if shape.cell == "lstm" else nn.GRU
        widths = [shape.embedding] + [shape.width * (1 + shape.bidirectional)] * shape.layers
        self.embedding = nn.Embedding(shape.vocabulary, shape.embedding)
        self.dropout = nn.Dropout(shape.dropout)
        self.layers = nn.ModuleList(
            cell(width, shape.width, batch_first=True, bidirectional=shape.bidirectional) for width in widths[:-1]
        )
        self.attention = nn.Linear(sum(widths), 1, bias=False)
        self.common = shape.common if not shape.window and shape.common < shape.vocabulary else 0
        direct = self.common + _SHARED_FEATURES if self.common else shape.vocabulary
        self.output = nn.Linear(sum(widths) * (1 if shape.window else 2), direct)
        if self.common:
            self.uncommon = nn.Linear(_SHARED_FEATURES, shape.vocabulary - self.common)
            nn.init.constant_(self.uncommon.bias, -4)

    def forward(self, batch: Batch) -> Tensor:
        inputs = batch.inputs
        tokens = inputs.pad(inputs.tokens)
        if window := self.shape.window:
            tokens = torch.cat([tokens[:, :1].expand(-1, window - 1), tokens], 1)  # The start token fills the left.
            return self._after_windows(inputs.unpad(tokens.unfold(1, window, 1)))
        return self._spread(self.output(inputs.unpad(self._running(tokens))))

    def by_example(self, tokens: Tensor) -> Tensor:
        return super().by_example(tokens) if self.shape.window else self._spread(self.output(self._running(tokens)))

    def advance(self, state: State, tokens: Tensor) -> Tensor:
        if window := self.shape.window:
            past = state.per_row[0][:, 1:] if state.position else tokens[:, None].expand(-1, window - 1)
            state.per_row = [torch.cat([past, tokens[:, None]], 1)]
            return self._after_windows(state.per_row[0])
        features, memories = self._features(tokens[:, None], state.per_row[2:])
        average, latest, score = self._projected(features.flatten(1))
        total = score = score.float()
        if state.position:
            total = torch.logaddexp(state.per_row[1], score)
            average = state.per_row[0].lerp(average, (score - total).exp().to(average.dtype))
        state.per_row = [average, total, *memories]
        return self._spread(average + latest + self.output.bias)

    def _projected(self, features: Tensor) -> tuple[Tensor, ...]:
        """What a step adds to the average's outputs, its own outputs, and its attention score.

        The output layer is linear, so it may come before the average, which then has less to carry.
        """
        weights = torch.cat([*self.output.weight.chunk(2, 1), self.attention.weight])
        parts: tuple[Tensor, ...] = F.linear(features, weights).split(self.output.out_features, 1)
        return parts

    def _spread(self, outputs: Tensor) -> Tensor:
        """The output layer's results, as a score for every token."""
        if not self.common:
            return outputs
        uncommon = self.uncommon(outputs[..., self.common :])
        return torch.cat([outputs[..., : self.common].to(uncommon.dtype), uncommon], -1)

    def _running(self, tokens: Tensor) -> Tensor:
        """At each position, the average of the features so far, and the latest ones."""
        features, _ = self._features(tokens)
        future = torch.ones(2 * tokens.shape[1:], dtype=torch.bool, device=tokens.device).triu(1)
        weights = self.attention(features).mT.masked_fill(future, -torch.inf).softmax(-1)
        return torch.cat([weights @ features, features], -1)

    def _after_windows(self, windows: Tensor) -> Tensor:
        features, _ = self._features(windows)
        scores: Tensor = self.output((self.attention(features).mT.softmax(-1) @ features)[:, 0])
        return scores

    def _features(self, tokens: Tensor, memories: list[Tensor] | None = None) -> tuple[Tensor, list[Tensor]]:
        """The embedding and every layer's output side by side, and the layers' memories as [rows, width] each."""
        outputs = [self.dropout(self.embedding(tokens))]
        lstm, before, after = self.shape.cell == "lstm", [memory[None] for memory in memories or []], []
        for index, layer in enumerate(self.layers):
            memory = (tuple(before[2 * index : 2 * index + 2]) if lstm else before[index]) if before else None
            output, memory = run_rnn(layer, outputs[-1], memory)
            outputs.append(output)
            after += [part[0] for part in (memory if lstm else [memory])]
        return torch.cat([output.to(outputs[-1].dtype) for output in outputs], -1), after
