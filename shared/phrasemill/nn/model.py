"""The interface that every architecture implements (the model contract), which is all that training and search use."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import torch
from torch import Tensor, nn

from phrasemill.core.errors import InvalidInput
from phrasemill.nn.batch import Batch, Sequences
from phrasemill.v1.model_pb2 import Shape


@dataclass
class State:
    """What a model keeps between steps. The rows of one source are adjacent, and every source has equally many."""

    sources: int
    rows: int
    position: int = 0
    capacity: int = 0
    """The most rows that the search will have run."""
    per_source: list[Tensor] = field(default_factory=list)
    """[sources, ...]: shared by the rows of a source, such as its encoding."""
    per_row: list[Tensor] = field(default_factory=list)
    """[rows, ...]"""
    per_step: list[Tensor] = field(default_factory=list)
    """[steps, capacity, ...]: allocated once, and filled up to `position` and `rows`."""
    span: int = 0
    """If it is not 0, every step reads this many places of `per_step`, so that its shapes are fixed."""
    cursor: Tensor | None = None
    """[1]: with a `span`, the position on the device."""

    def select(self, rows: Tensor) -> None:
        """Keep, reorder or repeat rows. `rows` is [new sources, rows of each], and each line stays in one source.

        The sources change their order only if some are dropped.
        """
        if self.per_source and len(rows) < self.sources:
            owners = rows[:, 0] // (self.rows // self.sources)
            self.per_source = [tensor[owners] for tensor in self.per_source]
        flat = rows.flatten()
        self.per_row = [tensor.index_select(0, flat) for tensor in self.per_row]
        steps = self.span or self.position
        for buffer in self.per_step:
            buffer[:steps, : len(flat)] = buffer[:steps].index_select(1, flat)
        self.sources, self.rows = len(rows), len(flat)

    def fix_span(self, span: int, device: torch.device) -> None:
        """Give the steps up to position `span` the same shapes."""
        for buffer in self.per_step:
            buffer[self.position : span].zero_()  # A mask does not hide a NaN.
        self.span, self.cursor = span, torch.full((1,), self.position, device=device)

    def positions(self, count: int, device: torch.device) -> Tensor:
        """[count]: the positions of the tokens that are being read."""
        return torch.arange(self.position, self.position + count, device=device) if self.cursor is None else self.cursor


class Model(nn.Module, ABC):
    """A sequence-to-sequence model. A language model is one without a source."""

    needs: ClassVar[tuple[str, ...]] = ()
    """The fields of `Shape` that must be set."""
    reads_source = False
    gains_from_bfloat16 = True
    """Whether its steps are large matrix products, so that decoding is faster in bfloat16."""
    pads = True
    """Whether a batch costs as much as its longest sequence, so that similar lengths should go together."""
    scores_candidates = False
    """Whether `forward` scores only `Batch.candidates`, if there are any."""
    has_fixed_shapes = False
    """Whether `advance` reads no tensor on the host, and takes its position from `State.positions`."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        given = {field.name for field, _ in shape.ListFields()}
        if missing := [name for name in ("vocabulary", "max_tokens", *self.needs) if name not in given]:
            raise InvalidInput(f"the {shape.architecture} architecture needs shape.{missing[0]}", "INVALID_OPTION")
        self.shape = shape

    @abstractmethod
    def forward(self, batch: Batch) -> Tensor:
        """[labels, vocabulary]: the scores at every target position."""

    def begin(self, state: State, source: Sequences | None, steps: int) -> State:
        """Fill in a state with one row for each source, and room for `state.capacity` rows and `steps` steps."""
        return state

    @abstractmethod
    def advance(self, state: State, tokens: Tensor) -> Tensor:
        """[rows, vocabulary]: the scores that follow `tokens`, which stand at `state.position`."""

    def read_prefix(self, state: State, tokens: Tensor) -> Tensor:
        """As `step`, for the first tokens, [rows, length]. An architecture that can reads them in one pass."""
        for column in tokens.unbind(1):
            scores = self.step(state, column)
        return scores

    def embeddings(self) -> nn.Module:
        """The token embeddings, which fine-tuning may leave as they are."""
        return self.get_submodule("embedding")

    def observe(self, batches: Iterable[Batch]) -> None:
        """See the whole training corpus before the first update. Only a model that counts reads `batches`."""

    def by_example(self, tokens: Tensor) -> Tensor:
        """[examples, length, vocabulary] for inputs that are padded on the right, for differential privacy.

        Every module must see the examples as its first dimension, so that each one's gradient can be told apart.
        """
        raise InvalidInput("epsilon needs a GPT-2 model, `lstm` or `gru`; choose one of them", "INVALID_OPTION")

    def compile_training(self, mode: str) -> None:
        """Make `forward` faster in training with `torch.compile`, if the architecture can."""
        raise InvalidInput("only a Transformer can be compiled; set compile=false", "INVALID_OPTION")

    def compile_steps(self) -> None:
        """Fuse the many small operations of a step, whose launches are most of its time on a GPU."""
        self.advance = torch.compile(self.advance, dynamic=True)  # type: ignore[method-assign]

    def start(self, source: Sequences | None, prefix: Sequence[int], capacity: int, steps: int) -> tuple[Tensor, State]:
        """Read the sources and a prefix that all targets share. `steps` more tokens may follow, in `capacity` rows."""
        rows = 1 if source is None else len(source)
        state = self.begin(State(rows, rows, capacity=capacity), source, len(prefix) + steps)
        return self.read_prefix(state, torch.tensor([prefix], device=self.device).expand(rows, -1)), state

    def step(self, state: State, tokens: Tensor) -> Tensor:
        scores = self.advance(state, tokens)
        state.position += 1
        if state.cursor is not None:
            state.cursor += 1
        return scores

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device
