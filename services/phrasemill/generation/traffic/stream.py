"""Traffic from end to end: choose the traffic model, sample the tail, and stream the requests."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import polars as pl

from phrasemill.core import traffic_model
from phrasemill.core.errors import CannotProceed
from phrasemill.core.options import build
from phrasemill.core.traffic_model import TrafficModel
from phrasemill.generation import queries
from phrasemill.generation.gate import Gate
from phrasemill.generation.model_cache import LoadedModel
from phrasemill.generation.traffic.deniability import Lottery, share_to_keep
from phrasemill.generation.traffic.schedule import Schedule
from phrasemill.generation.traffic.splicing import Splicer
from phrasemill.generation.traffic.texts import Screen, Texts
from phrasemill.text import fingerprints
from phrasemill.v1.generation_pb2 import QueryOptions
from phrasemill.v1.recipes_pb2 import Traffic

DEFAULT_ZIPF = 0.9
_TRIAL_SAMPLES = 2000
_LEAST_SAMPLES = 100
"""Splices need this many queries to draw on."""


class TrafficStream:
    """Run `sample` to its end, and then `requests`."""

    def __init__(self, model: LoadedModel, options: QueryOptions, plan: Traffic, check: Callable[[], None]) -> None:
        self._model, self._options, self._check = model, options, check
        self._traffic = traffic = _traffic_model(model, options, plan)
        self._schedule = Schedule(traffic, plan.requests, plan.rate or None, options.seed)
        self._head = fingerprints.of_queries(list(filter(None, traffic.texts)))
        self._samples: list[str] = []
        self._given = self.sampled = 0
        """How many of the samples were given, and how many are in the traffic so far."""
        self.summary, self.dropped = traffic.summary, Counter[str]()
        is_picked = self._schedule.quotas > 0
        self.distinct = int(is_picked.sum() - is_picked[np.flatnonzero(list(map(bool, traffic.texts)))].sum())
        """How many queries need a generated text, rewordings apart."""
        most = min(max(self.distinct, _LEAST_SAMPLES), plan.max_sampled)
        self.wanted = most if self.summary.fitted else options.count
        """How many of those are to be sampled."""

    def sample(self, given: Iterable[str] = ()) -> Iterator[int]:
        """Sample what is wanted beyond the `given` queries. It yields the number so far after each batch."""
        seen = set(self._head.tolist())

        def add(texts: list[str]) -> int:
            for text, key in zip(texts, fingerprints.of_queries(texts).tolist(), strict=True):
                if key not in seen:
                    seen.add(key)
                    self._samples.append(text)
            return len(self._samples)

        self._given = count = add(list(given))
        if self.summary.fitted:  # The lottery needs some samples, to see how often they copy the log.
            self.wanted = max(self.wanted, count + min(self.distinct // 10, _TRIAL_SAMPLES))
        options = build(QueryOptions, self._options)
        options.distinct = True
        if self.summary.fitted:  # Some samples will be queries of the head, or were given.
            options.count, options.seed = self.wanted + len(seen), options.seed + 1
        batches = queries.generate(self._model, options, self.dropped, self._check)
        try:
            while count < self.wanted and (batch := next(batches, None)) is not None:
                yield (count := add(batch))
        except CannotProceed:  # The model has little more to say, and splices make up the rest.
            if not self.summary.fitted or count < np.clip(self.distinct, 1, _LEAST_SAMPLES):
                raise

    def requests(self) -> Iterator[tuple[pl.DataFrame, pl.Series]]:
        """Frames of `time`, `user` and `text`, each with the generated queries that are new in it."""
        samples, keeps = pl.Series(self._samples, dtype=pl.String), self._lottery().keeps
        splicer = Splicer(samples, np.random.default_rng([self._options.seed, 1]))
        keys = fingerprints.of_queries(samples)
        is_kept = keeps(keys) | (np.arange(len(samples)) < self._given)  # Those are released anyway.
        screen = Screen(np.append(self._head, keys), keeps, Gate(self._model, self._options).objections, self.dropped)
        texts = Texts(self._traffic.texts, len(self._schedule.quotas), samples.filter(is_kept), splicer, screen)
        for segment in self._schedule:
            of_picks, made = texts.of(segment, self._check)
            self.sampled = texts.sampled
            time = pl.Series(segment.time).cast(pl.Datetime("ms"))
            yield pl.DataFrame({"time": time, "user": segment.user, "text": of_picks.gather(segment.pick)}), made

    def _lottery(self) -> Lottery:
        """Only the rules drop samples as copies, and Zipf's law has no long tail."""
        if not (self.dropped["copy"] and self.summary.fitted):
            return Lottery(1, b"")
        copies_per_sample = self.dropped["copy"] / max(1, len(self._samples) - self._given + self.dropped["surplus"])
        in_the_log = self._traffic.popularity.tail[0] + self.summary.stand_ins
        share = share_to_keep(copies_per_sample, self.distinct + self._schedule.rewordings, in_the_log)
        return Lottery(share, self._model.rare.tobytes())


def _traffic_model(model: LoadedModel, options: QueryOptions, plan: Traffic) -> TrafficModel:
    if plan.HasField("zipf"):
        return TrafficModel.zipf(options.count, plan.zipf, "A skew was given")
    if options.prefix:
        return TrafficModel.zipf(options.count, DEFAULT_ZIPF, "A prefix was given")
    if not (model.folder / traffic_model.FILE).exists():
        return TrafficModel.zipf(options.count, DEFAULT_ZIPF, "The model knows no frequencies")
    return TrafficModel.load(model.folder)
