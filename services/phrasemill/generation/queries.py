"""Sampling queries until there are as many as were asked for."""

from collections import Counter
from collections.abc import Callable, Iterator

from phrasemill.core.errors import CannotProceed, InvalidInput
from phrasemill.generation.filters import flaw
from phrasemill.generation.loaded import LoadedModel
from phrasemill.generation.torch_backend import TorchBackend
from phrasemill.nn.search import Sampling
from phrasemill.text import seen
from phrasemill.text.privacy import holds_personal_data
from phrasemill.v1.generation_pb2 import QueryOptions

_BATCH_SCORES = 2**25
_BATCH_ROWS = 4096
_TRIAL = 2000
"""Samples after which the yield is judged."""
_LEAST_YIELD = 0.01


def generate(
    model: LoadedModel, options: QueryOptions, dropped: Counter[str], check: Callable[[], None]
) -> Iterator[list[str]]:
    """Batches of queries, `options.count` in all. Samples that are not released are counted in `dropped`."""
    assert isinstance(model.backend, TorchBackend)
    start = options.prefix.strip()
    try:
        prefix = model.tokenizer.prefix(start, model.card.shape.max_tokens - 1)
    except InvalidInput as error:
        raise InvalidInput(str(error).replace("line 1", "the prefix"), error.reason) from None
    sampling = Sampling(options.temperature, options.top_k, options.top_p)
    draw = model.backend.sampler(prefix, model.card.shape.max_tokens + 1 - len(prefix), sampling, options.seed, check)
    most = model.backend.batch_rows(min(_BATCH_SCORES // model.card.shape.vocabulary, _BATCH_ROWS))
    gate = _Gate(model, options)
    left, tried, passed = options.count, 0, 0
    while left:
        samples = draw(min(most, round(1.2 * left * (tried + 1) / (passed + 1)) + 4))
        dropped.update("too_long" for tokens in samples if tokens is None)
        texts = model.tokenizer.decode([prefix + tokens for tokens in samples if tokens is not None])
        queries = gate.admit([" ".join(filter(None, text.split(" "))) for text in texts], left, dropped)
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


class _Gate:
    def __init__(self, model: LoadedModel, options: QueryOptions) -> None:
        self._options = options
        self._log = seen.load(model.folder)
        self._released: set[int] = set()

    def admit(self, texts: list[str], most: int, dropped: Counter[str]) -> list[str]:
        hashes = seen.fingerprints(texts)
        copies, rare = seen.contains(self._log, hashes), seen.with_rare_pieces(self._log, texts)
        admitted: list[str] = []
        for place, (text, key) in enumerate(zip(texts, hashes.tolist(), strict=True)):
            if len(admitted) == most:
                break
            reason = flaw(text) or self._strays(text) or self._leak(text, copies[place], place in rare)
            if reason or key in self._released:
                dropped[reason or "repeat"] += 1
                continue
            admitted.append(text)
            if self._options.distinct:
                self._released.add(key)
        return admitted

    def _strays(self, text: str) -> str | None:
        """Tokens carry their space in front, so a space at the end of the prefix cannot be forced."""
        prefix = self._options.prefix
        return (
            "not_the_prefix" if prefix.endswith(" ") and not text.startswith(" ".join(prefix.split()) + " ") else None
        )

    def _leak(self, text: str, copied: bool, rare: bool) -> str | None:
        if self._options.public:
            return None
        return "copy" if copied else "personal" if holds_personal_data(text) else "rare" if rare else None
