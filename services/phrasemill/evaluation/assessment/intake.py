"""Reads a stream of queries into a random sample of bounded size, and keeps two hashes of every query."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from phrasemill.core.errors import InvalidInput
from phrasemill.evaluation.assessment.queries import normal_form
from phrasemill.text.words import WORD

MAX_CHARACTERS = 10_000
MAX_QUERIES = 100_000_000

_BATCH = 100_000


@dataclass(frozen=True)
class Received:
    """`sample` is in random order, so that its first rows are a random sample too.

    Both tables have `exact`, a hash of the query, and `bag`, a hash of its words in any order. `sample` has `text`.
    """

    sample: pl.DataFrame
    hashes: pl.DataFrame
    blank: int

    def __len__(self) -> int:
        return len(self.hashes)


class Intake:
    """Bottom-k sampling: it keeps the queries with the lowest random draws, however the stream is cut into parts."""

    def __init__(self, name: str, size: int, random: np.random.Generator) -> None:
        self._name, self._size, self._random = name, size, random
        self._pending: list[str] = []
        self._count = 0
        self._sample: list[pl.DataFrame] = []
        self._hashes: list[pl.DataFrame] = []

    def add(self, texts: Sequence[str]) -> None:
        if max(map(len, texts), default=0) > MAX_CHARACTERS:
            number = next(i for i, text in enumerate(texts, self._count + 1) if len(text) > MAX_CHARACTERS)
            raise InvalidInput(
                f"{self._name}, query {number:,}: over {MAX_CHARACTERS:,} characters; remove it", "QUERY_TOO_LONG"
            )
        self._count += len(texts)
        if self._count > MAX_QUERIES:
            raise InvalidInput(f"{self._name} has over {MAX_QUERIES:,} queries; send a sample", "TOO_MANY_QUERIES")
        self._pending += texts
        if len(self._pending) >= _BATCH:
            self._flush()

    def finish(self) -> Received:
        self._flush()
        hashes = pl.concat(self._hashes)
        return Received(self._lowest().sort("draw", maintain_order=True), hashes, self._count - len(hashes))

    def _flush(self) -> None:
        text = pl.col("text")
        batch = (
            pl.DataFrame({"text": normal_form(pl.Series(self._pending, dtype=pl.String))})
            .filter(text != "")
            .with_columns(exact=text.hash(), bag=text.str.extract_all(WORD).list.eval(pl.element().hash()).list.sum())
        )
        self._pending = []
        self._hashes.append(batch.select("exact", "bag"))
        self._sample.append(batch.with_columns(draw=self._random.random(len(batch))))
        if sum(map(len, self._sample)) >= 2 * self._size:
            kept = self._lowest()
            # A copy, since a slice of strings keeps its whole batch in memory.
            self._sample = [kept.with_columns(text + "")]

    def _lowest(self) -> pl.DataFrame:
        return pl.concat(self._sample).bottom_k(self._size, by="draw")
