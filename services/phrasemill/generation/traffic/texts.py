"""Gives the traffic's queries their texts: the real head's, samples of the query model, and splices of those."""

from collections import Counter
from collections.abc import Callable

import numpy as np
import polars as pl

from phrasemill.core.errors import CannotProceed
from phrasemill.generation.traffic.schedule import Segment
from phrasemill.generation.traffic.splicing import Splicer
from phrasemill.text import fingerprints

Screen = Callable[[pl.Series, fingerprints.Hashes], dict[int, str]]
"""Given texts and their fingerprints, the reason to withhold each one that may not be released, by its index."""

_BATCH = 2**17
_AT_THE_SAME_WORD, _OF_THE_ORIGINAL, _ROUNDS = 4, 8, 40
"""A query that is still missing after these rounds is spliced at any word; then from any queries; then not at all."""


class Texts:
    """No two queries get the same text, whatever its case and punctuation. A text is made when it is first needed."""

    def __init__(self, head: list[str], queries: int, screen: Screen, dropped: Counter[str], seed: int) -> None:
        self._texts = pl.Series(head, dtype=pl.String)
        self._place = np.full(queries, -1)
        """For each query, the index of its text in `_texts`."""
        real = (self._texts != "").arg_true().to_numpy()
        self._place[real] = real
        self._taken = np.unique(fingerprints.of_queries(self._texts.gather(real)))
        self._screen, self._dropped, self._chance = screen, dropped, np.random.default_rng([seed, 1])
        self._samples: list[str] = []
        self._keys = set(self._taken.tolist())
        self._splicer: Splicer | None = None
        self.sampled = 0
        """How many samples are in the traffic so far."""

    def add_samples(self, samples: list[str]) -> int:
        """Keep the samples that are new, and return how many there are now. They must have passed the gate."""
        for text, key in zip(samples, fingerprints.of_queries(samples).tolist(), strict=True):
            if key not in self._keys:
                self._keys.add(key)
                self._samples.append(text)
        return len(self._samples)

    def of(self, segment: Segment, check: Callable[[], None]) -> tuple[pl.Series, pl.Series]:
        """The text of each pick, and the texts that have just been made."""
        missing = np.unique(segment.query[self._place[segment.query] < 0])
        # Likely queries are sampled early, and frequent ones have low numbers, so the two meet.
        made = pl.Series(self._samples[self.sampled : self.sampled + len(missing)], dtype=pl.String)
        self.sampled += len(made)
        made.append(self._spliced(pl.repeat(None, len(missing) - len(made), dtype=pl.String, eager=True), check))
        self._place[missing] = len(self._texts) + np.arange(len(missing))
        texts = self._texts.append(made).gather(self._place[segment.query])
        reworded = np.flatnonzero(segment.is_reworded)
        rewordings = self._spliced(texts.gather(reworded), check)
        return texts.scatter(reworded, rewordings), pl.concat([made, rewordings])

    def _spliced(self, originals: pl.Series, check: Callable[[], None]) -> pl.Series:
        """A new query for each original, which rewords it if that can be done. A null has any new query."""
        done = [originals.clear()]
        for first in range(0, len(originals), _BATCH):
            part = originals.slice(first, _BATCH)
            found = part.clear(len(part))
            for attempt in range(_ROUNDS):
                check()
                if len(waiting := found.is_null().arg_true().to_numpy()) == 0:
                    break
                tries = self._tries(part.gather(waiting), attempt)
                passed = self._admitted(tries)
                found.scatter(waiting[passed], tries.gather(passed))
            if found.has_nulls():
                problem = f"the model gave only {len(self._samples):,} distinct queries, too few for that many requests"
                raise CannotProceed(f"{problem}; ask for fewer, or train on more queries", "NOT_ENOUGH_QUERIES")
            done.append(found)
        return pl.concat(done)

    def _tries(self, originals: pl.Series, attempt: int) -> pl.Series:
        if self._splicer is None:
            self._pool = pl.Series(self._samples, dtype=pl.String)
            self._splicer, self._taken = Splicer(self._pool, self._chance), np.sort(np.fromiter(self._keys, np.uint64))
        others = self._pool.gather(self._chance.integers(len(self._pool), size=len(originals)))
        tries = originals.fill_null(others) if attempt < _OF_THE_ORIGINAL else others
        for _ in range(1 + attempt // _OF_THE_ORIGINAL):
            tries = self._splicer.spliced(tries, anywhere=attempt >= _AT_THE_SAME_WORD)
        return tries

    def _admitted(self, tries: pl.Series) -> np.ndarray:
        """The indices of the tries that are new and may be released. They count as taken from now on."""
        keys = fingerprints.of_queries(tries)
        new = np.flatnonzero(pl.Series(keys).is_first_distinct().to_numpy() & ~fingerprints.contains(self._taken, keys))
        withheld = self._screen(tries.gather(new), keys[new])
        self._dropped.update(withheld.values())
        passed = np.delete(new, list(withheld))
        added = np.sort(keys[passed])
        self._taken = np.insert(self._taken, np.searchsorted(self._taken, added), added)
        return passed
