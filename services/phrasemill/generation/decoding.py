"""Has a paraphraser write candidates, by beam search or by sampling."""

import hashlib
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, cast

from phrasemill.generation.model_cache import LoadedModel
from phrasemill.nn.hypothesis import Hypothesis
from phrasemill.v1.generation_pb2 import ParaphraseOptions

if TYPE_CHECKING:
    from phrasemill.generation.torch_backend import TorchBackend

_WIDER = 4
"""How many times more candidates a second try writes."""
_MOST_BEAMS = 64


def widths(options: ParaphraseOptions) -> list[int]:
    """How many candidates to write for a source at first, and then if those gave too little."""
    first = max(options.beams, 2 * options.count if options.count > 1 else 1)
    return sorted({first, first * _WIDER if options.sample else min(first * _WIDER, _MOST_BEAMS)})


def decode(
    model: LoadedModel, sources: Sequence[list[int]], width: int, options: ParaphraseOptions, check: Callable[[], None]
) -> list[list[Hypothesis]]:
    """Up to `width` candidates for each of at most `batcher.MAX_ITEMS` sources."""
    prefix = model.tokenizer.prefix()
    most = model.card.shape.max_tokens + 1 - len(prefix)

    def limits(batch: list[list[int]]) -> list[int]:
        return [min(2 * len(each) + 24, most) for each in batch]

    def search(batch: list[list[int]], check_all: Callable[[], None]) -> list[list[Hypothesis]]:
        return model.backend.search(batch, prefix, width, limits(batch), check_all)

    def sample(batch: list[list[int]], check_all: Callable[[], None]) -> list[list[Hypothesis]]:
        from phrasemill.nn.search import Sampling

        seed = int.from_bytes(hashlib.sha256(repr((options.seed, width, batch)).encode()).digest()[:7])
        sampling, rows = Sampling(options.temperature, top_p=options.top_p), [e for e in batch for _ in range(width)]
        drawn = cast("TorchBackend", model.backend).samples(rows, prefix, limits(rows), sampling, seed, check_all)
        # A score that falls by one with each draw keeps reranking from changing the distribution.
        return [
            [Hypothesis(tokens, -order) for order, tokens in enumerate(drawn[first : first + width]) if tokens]
            for first in range(0, len(drawn), width)
        ]

    if options.sample:  # It shares no batch, since another call's sources would change its random numbers.
        return model.batcher(object(), list(sources), sample, check)
    return model.batcher(width, list(sources), search, check)
