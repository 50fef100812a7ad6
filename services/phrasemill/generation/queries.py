"""Sampling queries until there are as many as were asked for."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator

import torch

from phrasemill.core.errors import CannotProceed
from phrasemill.generation.gate import Gate
from phrasemill.generation.model_cache import LoadedModel
from phrasemill.generation.torch_backend import TorchBackend
from phrasemill.nn import case_folding
from phrasemill.nn.search import Sampling
from phrasemill.v1.generation_pb2 import QueryOptions

_BATCH_SCORES = 2**25
_BATCH_ROWS = 4096
_TRIAL = 2000
"""Samples after which the yield is judged."""
_LEAST_YIELD = 0.01
_LEAST_COUNT, _LEAST_PROFILED = 100, 100
_MOST_EXTRA, _LEAST_SURPLUS = 20_000, 1.1
_POOL = 10_000
"""The most samples that one selection chooses among."""
_DRAWS_FOR_A_SPARE = 4
_SURPLUS_FOR_LENGTHS = 2
"""With less, selection cannot make up for the long samples that the rules hold back."""
_GUIDANCE, _BULK_GUIDANCE, _BULK = 0.6, 0.25, 20_000
"""The stronger guidance reads better, but more of its samples are dropped, so a large count gets the weaker."""
_UNGUIDED = Sampling(temperature=0.9, top_p=0.95)
Draw = Callable[[int], list[str | None]]
"""Gives the next samples, at most so many, with None for one that did not end. No filter has seen them."""


def sampler(model: LoadedModel, options: QueryOptions, seed: int, check: Callable[[], None]) -> Draw:
    """Draws one batch at a time from the model. On a cluster, this is all that the workers run."""
    assert isinstance(model.backend, TorchBackend)
    typed = options.prefix.strip()
    read = case_folding.lower(typed) if case_folding.is_folded(model.tokenizer) else typed
    prefix = model.tokenizer.prefix(read, model.card.shape.max_tokens - 1)
    sampling = _sampling(model, options, model.backend.device)
    sample = model.backend.sampler(prefix, model.card.shape.max_tokens + 1 - len(prefix), sampling, seed, check)
    most = model.backend.batch_rows(min(_BATCH_SCORES // model.card.shape.vocabulary, _BATCH_ROWS))

    def draw(count: int) -> list[str | None]:
        samples = sample(min(most, count))
        decoded = model.tokenizer.decode([prefix + tokens for tokens in samples if tokens is not None])
        texts = (text if read == typed else typed + text.removeprefix(read) for text in decoded)
        return [None if tokens is None else " ".join(filter(None, next(texts).split(" "))) for tokens in samples]

    return draw


def _sampling(model: LoadedModel, options: QueryOptions, device: torch.device) -> Sampling:
    """Classifier-free guidance, with the model's token frequencies as its unconditional prediction.

    A token's chance goes as p(token | context)^(1 + g) / p(token)^g, which is a bias and a lower temperature.
    """
    guidance, usual, bias = 0.0, _UNGUIDED, None
    default = _BULK_GUIDANCE if options.count > _BULK else _GUIDANCE
    if model.profile and (wanted := options.guidance if options.HasField("guidance") else default):
        guidance, usual = wanted, Sampling()
        bias = -guidance / (1 + guidance) * torch.tensor(model.profile.token_frequencies, device=device).log()
    temperature = options.temperature or usual.temperature
    return Sampling(temperature / (1 + guidance), options.top_k, options.top_p or usual.top_p, bias)


def surplus_for(model: LoadedModel, options: QueryOptions) -> float:
    """The samples to choose from, for each query. It shrinks as the count grows, and 1 means no selection.

    The profile is that of the whole log, so it says nothing of the queries that have a given prefix.
    """
    if (
        model.profile is None
        or model.profile.queries < _LEAST_PROFILED
        or options.prefix
        or options.count < _LEAST_COUNT
    ):
        return 1
    wanted = min(options.surplus, 1 + _MOST_EXTRA / options.count)
    return wanted if wanted >= _LEAST_SURPLUS else 1


def generate(
    model: LoadedModel,
    options: QueryOptions,
    dropped: Counter[str],
    check: Callable[[], None],
    draw: Draw | None = None,
) -> Iterator[list[str]]:
    """Batches of queries, `options.count` in all. Samples that are not released are counted in `dropped`."""
    draw = draw or sampler(model, options, options.seed, check)
    surplus = surplus_for(model, options)
    supply = _Supply(
        draw, Gate(model, options, balances_lengths=surplus < _SURPLUS_FOR_LENGTHS), dropped, options.count
    )
    if surplus == 1:
        yield from supply.exactly(options.count)
        return
    from phrasemill.generation.selection import Selector  # It loads SciPy.

    selector, rounds = Selector(model, options.seed), math.ceil(surplus * options.count / _POOL)
    for number in range(rounds):
        count, pool = (options.count + number) // rounds, []
        for batch in itertools.chain(supply.exactly(count), supply.spare(round((surplus - 1) * count))):
            pool += batch
            yield []  # A server's other calls get their turns.
        chosen = selector.choose(pool, count)
        supply.gate.forget(list(itertools.compress(pool, ~chosen)))
        dropped.update("surplus" for is_chosen in chosen if not is_chosen)
        yield list(itertools.compress(pool, chosen))


class _Supply:
    """The samples that pass the gate, in batches."""

    def __init__(self, draw: Draw, gate: Gate, dropped: Counter[str], total: int) -> None:
        self._draw, self.gate, self._dropped, self._total = draw, gate, dropped, total
        self._given = self._tried = self._passed = 0

    def exactly(self, count: int) -> Iterator[list[str]]:
        while count:
            queries = self._batch(count)
            count, self._given = count - len(queries), self._given + len(queries)
            yield queries
            if count and self._tried >= _TRIAL:
                if self._passed < _LEAST_YIELD * self._tried:
                    reasons = ", ".join(f"{number:,} {reason}" for reason, number in self._dropped.most_common(3))
                    raise CannotProceed(
                        f"the model gave only {self._given:,} of {self._total:,} queries (dropped: {reasons}); "
                        "ask for fewer, raise the temperature, or train on more queries",
                        "NOT_ENOUGH_QUERIES",
                    )
                self._tried = self._passed = 0

    def spare(self, count: int) -> Iterator[list[str]]:
        """Up to `count` more, for a bounded number of samples, so that a low yield costs choice and never the run."""
        last = self._tried + _DRAWS_FOR_A_SPARE * count
        while count and self._tried < last:
            count -= len(queries := self._batch(count))
            yield queries

    def _batch(self, most: int) -> list[str]:
        samples = self._draw(round(1.2 * most * (self._tried + 1) / (self._passed + 1)) + 4)
        self._dropped.update("too_long" for text in samples if text is None)
        queries = self.gate.admit([text for text in samples if text is not None], most, self._dropped)
        self._tried, self._passed = self._tried + len(samples), self._passed + len(queries)
        return queries
