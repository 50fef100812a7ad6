"""A catalogue as a search index. A query finds something if one item has all of its words."""

import sqlite3
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phrasemill.text import ngrams

FILE = "catalog.parquet"
"""In a model's folder: a row for each item, with its `text`."""


class Catalog:
    def __init__(self, path: Path) -> None:
        self._index = sqlite3.connect(":memory:", check_same_thread=False)
        self._lock = threading.Lock()
        # The words arrive already cut and in lower case, so FTS5 only splits them at spaces and keeps no positions.
        options = "content='', detail=none, columnsize=0, tokenize=\"ascii tokenchars '_'\""
        self._index.execute(f"CREATE VIRTUAL TABLE items USING fts5(words, {options})")
        items = pl.scan_parquet(path, glob=False).select(ngrams.words_of(pl.col("text")).list.join(" ")).collect()
        self._index.executemany("INSERT INTO items (rowid, words) VALUES (?, ?)", enumerate(items.to_series()))
        self.words = words(path)

    def finds_nothing(self, queries: Sequence[str]) -> NDArray[np.bool_]:
        listed = ngrams.table(list(queries)).select(ngrams.words_of(pl.col("text"))).to_series().to_list()
        with self._lock:
            return np.array([not (terms and self._finds(terms)) for terms in listed], bool)

    def _finds(self, terms: list[str]) -> bool:
        quoted = " ".join(f'"{word}"' for word in terms)  # A word has no quotes, and within them `NOT` is no operator.
        return self._index.execute("SELECT 1 FROM items WHERE items MATCH ? LIMIT 1", [quoted]).fetchone() is not None


def words(path: Path) -> pl.Series:
    """The distinct words of a catalogue, in the form that a log's words take."""
    return ngrams.words(pl.read_parquet(path, columns=["text"], glob=False))["ngram"].drop_nulls().unique()
