"""Normalises queries and stores them as arrays of word ids, so that figures can be computed with NumPy."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phrasemill.text.tidying import fold
from phrasemill.text.words import WORD

Array = NDArray[Any]


def normal_form(texts: pl.Series) -> pl.Series:
    """Folded texts, with one kind of apostrophe."""
    return fold(texts).str.replace_all("’", "'", literal=True)


@dataclass(frozen=True)
class Queries:
    """Query `i` is `texts[i]`, and its words are `vocabulary[ids[offsets[i] : offsets[i + 1]]]`."""

    texts: pl.Series
    vocabulary: pl.Series
    ids: Array
    offsets: Array

    @classmethod
    def split(cls, texts: pl.Series) -> Self:
        """Number the words of texts that are in normal form."""
        words = texts.str.extract_all(WORD)
        flat = words.explode(empty_as_null=False)
        vocabulary = flat.unique(maintain_order=True)
        ids = flat.cast(pl.Enum(vocabulary)).to_physical().to_numpy().astype(np.int64)
        return cls(texts, vocabulary, ids, _offsets(words.list.len().to_numpy()))

    def __len__(self) -> int:
        return len(self.texts)

    def take(self, rows: Array) -> Self:
        """Some of the queries, with the same vocabulary."""
        lengths = self.lengths[rows]
        offsets = _offsets(lengths)
        places = np.arange(offsets[-1]) + np.repeat(self.offsets[rows] - offsets[:-1], lengths)
        return type(self)(self.texts.gather(rows), self.vocabulary, self.ids[places], offsets)

    def head(self, count: int) -> Self:
        return self if count >= len(self) else self.take(np.arange(count))

    @cached_property
    def lengths(self) -> Array:
        return np.diff(self.offsets)

    @cached_property
    def rows(self) -> Array:
        """The query that each word belongs to."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @cached_property
    def word_counts(self) -> Array:
        """How often each word of the vocabulary occurs."""
        return np.bincount(self.ids, minlength=len(self.vocabulary))

    @cached_property
    def pairs(self) -> tuple[Array, Array]:
        """A number for each pair of neighbouring words, and the query that it belongs to."""
        within = self.rows[:-1] == self.rows[1:]
        return (self.ids[:-1] * len(self.vocabulary) + self.ids[1:])[within], self.rows[1:][within]

    def total(self, rows: Array, values: Array | None = None) -> Array:
        """For each query, the sum of the `values` that `rows` gives to it, or else their count."""
        return np.bincount(rows, values, minlength=len(self))


def _offsets(lengths: Array) -> Array:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
