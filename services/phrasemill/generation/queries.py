"""Sampling queries until there are as many as were asked for."""

from collections import Counter
from collections.abc import Callable, Iterator

from phrasemill.core.errors import CannotProceed
from phrasemill.generation.gate import Gate
from phrasemill.generation.model_cache import LoadedModel
from phrasemill.generation.torch_backend import TorchBackend
from phrasemill.nn.search import Sampling
from phrasemill.v1.generation_pb2 import QueryOptions

_BATCH_SCORES = 2**25
_BATCH_ROWS = 4096
_TRIAL = 2000
"""Samples after which the yield is judged."""
_LEAST_YIELD = 0.01
Draw = Callable[[int], list[str | None]]
"""Gives the next samples, at most so many, with None for one that did not end. No filter has seen them."""


def sampler(model: LoadedModel, options: QueryOptions, seed: int, check: Callable[[], None]) -> Draw:
    """Draws one batch at a time from the model. On a cluster, this is all that the workers run."""
    assert isinstance(model.backend, TorchBackend)
    prefix = model.tokenizer.prefix(options.prefix.strip(), model.card.shape.max_tokens - 1)
    sampling = Sampling(options.temperature, options.top_k, options.top_p)
    sample = model.backend.sampler(prefix, model.card.shape.max_tokens + 1 - len(prefix), sampling, seed, check)
    most = model.backend.batch_rows(min(_BATCH_SCORES // model.card.shape.vocabulary, _BATCH_ROWS))

    def draw(count: int) -> list[str | None]:
        samples = sample(min(most, count))
        texts = iter(model.tokenizer.decode([prefix + tokens for tokens in samples if tokens is not None]))
        return [None if tokens is None else " ".join(filter(None, next(texts).split(" "))) for tokens in samples]

    return draw


def generate(
    model: LoadedModel,
    options: QueryOptions,
    dropped: Counter[str],
    check: Callable[[], None],
    draw: Draw | None = None,
) -> Iterator[list[str]]:
    """Batches of queries, `options.count` in all. Samples that are not released are counted in `dropped`."""
    draw = draw or sampler(model, options, options.seed, check)
    gate = Gate(model, options)
    left, tried, passed = options.count, 0, 0
    while left:
        samples = draw(round(1.2 * left * (tried + 1) / (passed + 1)) + 4)
        dropped.update("too_long" for text in samples if text is None)
        queries = gate.admit([text for text in samples if text is not None], left, dropped)
        left, tried, passed = left - len(queries), tried + len(samples), passed + len(queries)
        yield queries
        if left and tried >= _TRIAL:
            if passed < _LEAST_YIELD * tried:
                reasons = ", ".join(f"{count:,} {reason}" for reason, count in dropped.most_common(3))
                raise CannotProceed(
                    f"the model gave only {options.count - left:,} of {options.count:,} queries (dropped: {reasons}); "
                    "ask for fewer, raise the temperature, or train on more queries",
                    "NOT_ENOUGH_QUERIES",
                )
            tried = passed = 0
