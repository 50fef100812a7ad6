"""The loop under sampling and beam search: when the host waits for the device, and when finished rows leave."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import Enum

import torch
from torch import Tensor

from phrasemill.nn import graphs
from phrasemill.nn.devices import round_up
from phrasemill.nn.model import Model, State

_QUEUED_STEPS = 4
_FEW_LINES = 256
"""A GPU's step takes about as long for this many as for fewer, so such a batch is never cut."""
_LEAST_SPAN = 32


class Pace(Enum):
    """How a search is run. Every pace finds the same hypotheses, and samples from the same distribution."""

    WATCHED = "watched"
    """For a CPU: the host looks after every step, and finished rows leave the batch."""
    QUEUED = "queued"
    """For a GPU: the host queues several steps between looks. Finished rows stay until three quarters have ended."""
    GRAPHS = "graphs"
    """As `QUEUED`, and attention reads a fixed span of its cache, so that a step is replayed as one CUDA graph."""

    @classmethod
    def of(cls, device: torch.device) -> "Pace":
        return cls.QUEUED if device.type == "cuda" else cls.WATCHED


class Search(ABC):
    """A search in progress. A line is what ends as one: a sample, or a source with its beams.

    Whatever a step changes is a tensor, and `advance` never reads one on the host, so that it can be a CUDA graph.
    """

    size_bits: int
    """At the `WATCHED` pace, the number of lines is rounded up to this many significant bits."""
    is_finished: Tensor
    """[lines]"""

    @abstractmethod
    def advance(self, model: Model, state: State) -> None:
        """Feed the chosen tokens to the model, and choose the next."""

    @abstractmethod
    def keep(self, lines: Tensor, state: State) -> None:
        """Go on with only these lines."""

    def prepare(self) -> None:  # noqa: B027
        """Do before each step what a graph cannot repeat, such as drawing random numbers."""


def run(search: Search, model: Model, state: State, steps: int, pace: Pace, check: Callable[[], None]) -> None:
    """Advance a search until every line is finished, or for `steps` steps."""
    between_looks = 1 if pace is Pace.WATCHED else _QUEUED_STEPS
    is_replayed = pace is Pace.GRAPHS and model.has_fixed_shapes
    step = graphs.Replayed(lambda: search.advance(model, state), [search, state], model.device)
    first = state.position
    for done in range(0, steps, between_looks):
        check()
        if not (going := int((~search.is_finished).sum())):
            break
        if (size := _size(going, search, pace)) < len(search.is_finished):
            search.keep(search.is_finished.argsort(stable=True)[:size], state)
            step.forget()
        ahead = min(between_looks, steps - done)
        if is_replayed and state.position + ahead > state.span:
            state.fix_span(max(_LEAST_SPAN, round_up(state.position + ahead, bits=1)), model.device)
            step.forget()
        for _ in range(ahead):
            search.prepare()
            if is_replayed:
                step()
            else:
                search.advance(model, state)
        state.position = first + done + ahead  # A replay moves only the position on the device.


def _size(going: int, search: Search, pace: Pace) -> int:
    """How many lines to go on with, of which `going` are unfinished."""
    lines = len(search.is_finished)
    if pace is Pace.WATCHED:
        return round_up(going, search.size_bits)
    return round_up(going, bits=2) if lines > _FEW_LINES and 4 * going <= lines else lines
