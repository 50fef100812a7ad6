"""Finds test-set leakage: rows that hold a pair or a sentence of a held-out set. Sentences are compared by hash."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phrasemill.core.errors import InvalidInput
from phrasemill.text import fingerprints

MAX_GROUP = 1000


def flatten(sentences: pl.Series) -> pl.DataFrame:
    """A frame of `row` and `sentence`, from each row's list of sentences."""
    return sentences.to_frame("sentence").with_row_index("row").explode("sentence").drop_nulls()


class HeldOut:
    def __init__(self, groups: Iterable[pl.Series] = ()) -> None:
        lists = pl.concat([pl.Series(dtype=pl.List(pl.UInt64)), *groups])
        self._size = len(lists)
        self._flat = flatten(lists)
        self._sentences = self._flat["sentence"].unique().sort().to_numpy()
        self._is_trained_on = np.zeros(len(self._sentences), bool)

    def __len__(self) -> int:
        return self._size

    def rows_with_a_sentence(self, flat: pl.DataFrame) -> pl.Series:
        return flat.filter(_among(flat["sentence"], self._sentences))["row"]

    def rows_with_a_pair(self, flat: pl.DataFrame) -> pl.Series:
        """The rows that hold two sentences of one held-out group, in either order."""
        pairs = _pairs(flat.select("row", "sentence").filter(_among(flat["sentence"], self._sentences)))
        return pairs.filter(_among(pairs["pair"], self._pairs))["row"]

    def mark_trained_on(self, sentences: pl.Series) -> None:
        """Record that these sentences are trained on."""
        known = sentences.filter(_among(sentences, self._sentences))
        self._is_trained_on[np.searchsorted(self._sentences, known.to_numpy())] = True

    def groups_trained_on(self) -> int:
        """How many groups have a sentence that is trained on."""
        return self._flat.filter(_among(self._flat["sentence"], self._sentences[self._is_trained_on]))["row"].n_unique()

    @cached_property
    def _pairs(self) -> NDArray[np.uint64]:
        return _pairs(self._flat)["pair"].sort().to_numpy()


def _pairs(flat: pl.DataFrame) -> pl.DataFrame:
    flat = flat.unique()
    if not flat.is_empty() and flat["row"].unique_counts().gt(MAX_GROUP).any():
        raise InvalidInput(f"a held-out group has over {MAX_GROUP:,} texts; check the file's columns", "TOO_LARGE")
    first, second = pl.col("sentence"), pl.col("sentence_right")
    return flat.join(flat, "row").filter(first < second).select("row", pair=first.hash() ^ second)


def _among(values: pl.Series, known: NDArray[np.uint64]) -> pl.Series:
    """Whether each value is in `known`, by binary search. `is_in` would build its table again for each frame."""
    return pl.Series(fingerprints.contains(known, values.to_numpy()))
