"""The interface over the two ways to run a model, PyTorch and CTranslate2, and the choice between them."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

from phrasemill.core.errors import InvalidInput
from phrasemill.nn import card as cards
from phrasemill.nn.hypothesis import Hypothesis
from phrasemill.v1.model_pb2 import ModelCard


class Backend(Protocol):
    bytes: int
    """The memory that its weights take."""
    lanes: int
    """How many searches may run at once, each at full speed."""

    def search(
        self, sources: Sequence[list[int]], prefix: list[int], beams: int, limits: list[int], check: Callable[[], None]
    ) -> list[list[Hypothesis]]:
        """As `phrasemill.nn.search.beam_search`."""


def open_backend(
    folder: Path, card: ModelCard, precision: str, scratch: Callable[[], Path], *, samples: bool = False
) -> Backend:
    """Load a model in the fastest back end. On a CPU, that is CTranslate2 in int8 for the paraphrasers it can run.

    Sampling runs on torch, since CTranslate2 takes no seed for one call.
    """
    if precision == "int8" and samples:
        raise InvalidInput("int8 is for beam search; to sample, use another precision", "INVALID_OPTION")
    fits = card.task == cards.PARAPHRASE and cards.is_portable(card) and not samples
    if precision == "int8" and not fits:
        raise InvalidInput("int8 is for Transformer and BART paraphrasers; use another precision", "INVALID_OPTION")
    if fits and precision in ("int8", "auto"):
        from phrasemill.generation import int8_backend

        if precision == "int8" or not int8_backend.has_gpu():
            return int8_backend.Int8Backend(folder, card, scratch())
    from phrasemill.generation.torch_backend import TorchBackend

    return TorchBackend(folder, precision)
