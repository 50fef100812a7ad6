"""Traffic from end to end: choose the traffic model, sample the tail, and stream the requests."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

import polars as pl

from phrasemill.core import traffic_model
from phrasemill.core.errors import CannotProceed
from phrasemill.core.options import build
from phrasemill.core.traffic_model import TrafficModel
from phrasemill.generation import queries
from phrasemill.generation.gate import Gate
from phrasemill.generation.model_cache import LoadedModel
from phrasemill.generation.traffic.schedule import Schedule
from phrasemill.generation.traffic.texts import Texts
from phrasemill.v1.generation_pb2 import QueryOptions
from phrasemill.v1.traffic_pb2 import Traffic

DEFAULT_ZIPF = 0.9
_LEAST_SAMPLES = 100
"""Splices need this many queries to draw on."""


class TrafficStream:
    """Run `sample` to its end, and then `requests`."""

    def __init__(self, model: LoadedModel, options: QueryOptions, plan: Traffic, check: Callable[[], None]) -> None:
        self._model, self._options, self._check = model, options, check
        traffic = _traffic_model(model, options, plan)
        self.summary, self.dropped = traffic.summary, Counter[str]()
        self._schedule = Schedule(traffic, plan.requests, plan.rate or None, options.seed)
        quotas = self._schedule.quotas
        self.distinct = int((quotas > 0).sum()) - sum(
            bool(text and quota) for text, quota in zip(traffic.texts, quotas, strict=False)
        )
        """How many queries need a generated text, rewordings apart."""
        self.wanted = (
            min(max(self.distinct, _LEAST_SAMPLES), plan.max_sampled) if self.summary.fitted else options.count
        )
        """How many of those are to be sampled."""
        self._texts = Texts(traffic.texts, len(quotas), Gate(model, options).objections, self.dropped, options.seed)

    @property
    def sampled(self) -> int:
        return self._texts.sampled

    def sample(self, given: Iterable[str] = ()) -> Iterator[int]:
        """Sample what is wanted beyond the `given` queries. It yields the number so far after each batch."""
        count = self._texts.add_samples(list(given))
        options = build(QueryOptions, self._options)
        if self.summary.fitted:  # Some samples will be queries of the head, or were given.
            options.count, options.seed = 2 * self.wanted, options.seed + 1
        options.distinct = True
        batches = queries.generate(self._model, options, self.dropped, self._check)
        try:
            while count < self.wanted and (batch := next(batches, None)) is not None:
                yield (count := self._texts.add_samples(batch))
        except CannotProceed:  # The model has little more to say, and splices make up the rest.
            if not self.summary.fitted or count < min(self.distinct, _LEAST_SAMPLES) or not count:
                raise

    def requests(self) -> Iterator[tuple[pl.DataFrame, pl.Series]]:
        """Frames of `time`, `user` and `text`, each with the generated queries that are new in it."""
        for segment in self._schedule:
            texts, made = self._texts.of(segment, self._check)
            time = pl.Series(segment.time).cast(pl.Datetime("ms"))
            yield pl.DataFrame({"time": time, "user": segment.user, "text": texts.gather(segment.pick)}), made


def _traffic_model(model: LoadedModel, options: QueryOptions, plan: Traffic) -> TrafficModel:
    if plan.HasField("zipf"):
        return TrafficModel.zipf(options.count, plan.zipf, "A skew was given")
    if options.prefix:
        return TrafficModel.zipf(options.count, DEFAULT_ZIPF, "A prefix was given")
    if not (model.folder / traffic_model.FILE).exists():
        return TrafficModel.zipf(options.count, DEFAULT_ZIPF, "The model knows no frequencies")
    return TrafficModel.load(model.folder)
