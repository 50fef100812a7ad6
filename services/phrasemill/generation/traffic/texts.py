"""Gives the traffic's queries their texts: the real head's, samples of the query model, and splices of those."""

from collections import Counter
from collections.abc import Callable

import numpy as np
import polars as pl

from phrasemill.core.errors import CannotProceed
from phrasemill.generation.traffic.schedule import Segment
from phrasemill.generation.traffic.splicing import Splicer
from phrasemill.text import fingerprints
from phrasemill.text.fingerprints import Hashes

_BATCH = 2**17
_AT_THE_SAME_WORD, _OF_THE_ORIGINAL, _ONCE = 8, 40, 56
"""A query that is still missing after these tries is spliced at any word; then from any queries; then twice."""
_FUTILE_TRIES = 2000


class Screen:
    """Admits each text once, whatever its case and punctuation, if the lottery and the gate let it through."""

    def __init__(
        self,
        taken: Hashes,
        keeps: Callable[[Hashes], np.ndarray],
        objections: Callable[[pl.Series, Hashes], dict[int, str]],
        dropped: Counter[str],
    ) -> None:
        self._taken, self._keeps, self._objections, self._dropped = np.unique(taken), keeps, objections, dropped

    def admitted(self, texts: pl.Series) -> np.ndarray:
        """The indices of the texts that may be released. They are taken from now on."""
        keys = fingerprints.of_queries(texts)
        new = np.flatnonzero(pl.Series(keys).is_first_distinct().to_numpy() & ~fingerprints.contains(self._taken, keys))
        new = new[self._keeps(keys[new])]
        withheld = self._objections(texts.gather(new), keys[new])
        self._dropped.update(withheld.values())
        passed = np.delete(new, list(withheld))
        added = np.sort(keys[passed])
        self._taken = np.insert(self._taken, np.searchsorted(self._taken, added), added)
        return passed


class Texts:
    """A query's text is made when it is first needed: it is the next of `samples` or, after the last, a splice."""

    def __init__(self, head: list[str], queries: int, samples: pl.Series, splicer: Splicer, screen: Screen) -> None:
        self._texts = pl.Series(head, dtype=pl.String)
        self._place = np.full(queries, -1)
        """For each query, the index of its text in `_texts`."""
        real = (self._texts != "").arg_true().to_numpy()
        self._place[real] = real
        self._samples, self._splicer, self._screen = samples, splicer, screen
        self.sampled = 0
        """How many samples are in the traffic so far."""

    def of(self, segment: Segment, check: Callable[[], None]) -> tuple[pl.Series, pl.Series]:
        """The text of each pick, and the texts that have just been made."""
        missing = np.unique(segment.query[self._place[segment.query] < 0])
        # Likely queries are sampled early, and frequent ones have low numbers, so the two meet.
        made = self._samples.slice(self.sampled, len(missing))
        self.sampled += len(made)
        made = pl.concat([made, self._spliced(made.clear(len(missing) - len(made)), check)])
        self._place[missing] = len(self._texts) + np.arange(len(missing))
        texts = self._texts.append(made).gather(self._place[segment.query])
        reworded = np.flatnonzero(segment.is_reworded)
        rewordings = self._spliced(texts.gather(reworded), check)
        return texts.scatter(reworded, rewordings), pl.concat([made, rewordings])

    def _spliced(self, originals: pl.Series, check: Callable[[], None]) -> pl.Series:
        """A new query for each original, which rewords it if that can be done. A null gets any new query."""
        starts = range(0, len(originals), _BATCH)
        return pl.concat([originals.clear(), *(self._batch(originals.slice(at, _BATCH), check) for at in starts)])

    def _batch(self, originals: pl.Series, check: Callable[[], None]) -> pl.Series:
        found, attempt, futile = originals.clear(len(originals)), 0, 0
        while len(waiting := found.is_null().arg_true().to_numpy()):
            check()
            others = self._splicer.any(len(waiting))
            tries = originals.gather(waiting).fill_null(others) if attempt < _OF_THE_ORIGINAL else others
            for _ in range(1 if attempt < _ONCE else 2):
                tries = self._splicer.spliced(tries, anywhere=attempt >= _AT_THE_SAME_WORD)
            passed = self._screen.admitted(tries)
            found.scatter(waiting[passed], tries.gather(passed))
            attempt, futile = attempt + 1, 0 if len(passed) or attempt < _ONCE else futile + len(waiting)
            if futile > _FUTILE_TRIES:
                problem = "the model gives too few distinct queries for that many requests"
                raise CannotProceed(f"{problem}; ask for fewer, or train on more queries", "NOT_ENOUGH_QUERIES")
        return found
