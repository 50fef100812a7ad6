"""Latent semantic analysis: how close each query is to an index of real ones.

The figures are those of gensim's Dictionary, TfidfModel, LsiModel and MatrixSimilarity. The stop list and the seeded
decomposition are gensim's own. The cosines are not taken one by one: a query's vector is a sum of word vectors, so
its cosines are the sum of a few rows of a table of words by indexed queries.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from numba import njit
from scipy import sparse

from phrasemill.core.errors import InvalidInput, check_version
from phrasemill.evaluation.assessment.queries import Array, Queries

FORMAT_VERSION = 1
CLOSE = 0.7
ZERO = 1e-6  # A cosine of unrelated queries is 0 but for rounding, which must not count as above 0.

_NEGLIGIBLE = 1e-9  # gensim drops smaller parts of a vector.
_BLOCK = 256  # Indexed queries whose table is in the cache at once.
_CHUNK = 20_000  # Queries whose vectors are in memory at once.


class Closeness(NamedTuple):
    """One value for each query."""

    mean_cosine: Array
    close: Array
    positive: Array
    is_zero: Array


@dataclass(frozen=True)
class Index:
    """`word_vectors` are weighted by IDF. `query_vectors` are the indexed queries, of length 1 or 0."""

    words: pl.Series
    word_vectors: Array
    query_vectors: Array

    @classmethod
    def fit(cls, queries: Queries, topics: int, seed: int) -> Self | None:
        """Index `queries` without stop words and words seen once. None if no word tells them apart."""
        from gensim.matutils import Sparse2Corpus
        from gensim.models.lsimodel import stochastic_svd
        from gensim.parsing.preprocessing import STOPWORDS

        repeated = queries.vocabulary.filter(queries.word_counts > 1)
        # Sorted, so that the fit does not depend on the other queries that share the vocabulary.
        words = repeated.filter(~repeated.is_in(list(STOPWORDS))).sort()
        counts = _bags_of_words(queries, words)
        idf = np.log2(len(queries) / np.bincount(counts.indices, minlength=len(words)))
        if not idf.any():
            return None
        tfidf = counts @ sparse.diags(idf)
        tfidf = sparse.diags(_reciprocal(np.sqrt(tfidf.power(2) @ np.ones(len(words))))) @ tfidf
        # LsiModel's decomposition and settings. Given a list in one chunk, it takes a quicker way to the same axes.
        corpus = list(Sparse2Corpus(tfidf, documents_columns=False))
        axes, _ = stochastic_svd(
            corpus, topics, len(words), chunksize=len(corpus), extra_dims=100, power_iters=2, random_seed=seed
        )
        word_vectors = axes[:, :topics] * idf[:, None]
        word_vectors[np.abs(word_vectors).max(1) < _NEGLIGIBLE] = 0
        vectors = counts @ word_vectors
        return cls(words, word_vectors.astype("f4"), (vectors * _inverse_lengths(vectors)[:, None]).astype("f4"))

    def compare(self, queries: Queries) -> Closeness:
        counts = _bags_of_words(queries, self.words).astype(np.float32)
        chunks = (counts[start : start + _CHUNK] @ self.word_vectors for start in range(0, len(queries), _CHUNK))
        scale = np.concatenate([_inverse_lengths(vectors) for vectors in chunks])
        weights = (sparse.diags(scale) @ counts).tocsr()
        mean_cosine = weights @ (self.word_vectors @ self.query_vectors.mean(0, dtype=np.float64))
        above = self._count_above(weights)
        return Closeness(mean_cosine, above[:, 0], above[:, 1], scale == 0)

    def _count_above(self, weights: Any) -> Array:
        used, columns = np.unique(weights.indices, return_inverse=True)
        words, offsets = self.word_vectors[used], weights.indptr.astype(np.int64)
        indexed = self.query_vectors[self.query_vectors.any(1)]
        above = np.zeros((weights.shape[0], 2), np.int64)
        for start in range(0, len(indexed), _BLOCK):
            _add_counts(words @ indexed[start : start + _BLOCK].T, offsets, columns, weights.data, above)
        return above

    def save(self, folder: Path) -> None:
        from safetensors.numpy import save_file

        (folder / "words.json").write_text(json.dumps(self.words.to_list()), encoding="utf-8")
        vectors = {"words": self.word_vectors, "queries": self.query_vectors}
        vectors = {name: np.ascontiguousarray(each) for name, each in vectors.items()}
        save_file(vectors, folder / "vectors.safetensors", {"format_version": str(FORMAT_VERSION)})

    @classmethod
    def load(cls, folder: Path) -> Self:
        from safetensors import SafetensorError, safe_open

        damaged = InvalidInput("the LSA index is damaged; make it again with save_index", "BAD_INDEX")
        try:
            with safe_open(folder / "vectors.safetensors", "np") as file:
                check_version("the LSA index", int((file.metadata() or {}).get("format_version", 1)), FORMAT_VERSION)
                word_vectors, query_vectors = (file.get_tensor(name).astype("f4") for name in ("words", "queries"))
            words = pl.Series(json.loads((folder / "words.json").read_text(encoding="utf-8")), dtype=pl.String)
            index = cls(words, word_vectors, query_vectors)
            size, topics = index.query_vectors.shape
        except (OSError, ValueError, TypeError, KeyError, SafetensorError):
            raise damaged from None
        if (
            not size
            or index.word_vectors.shape != (words.drop_nulls().n_unique(), topics)
            or not words.is_unique().all()
        ):
            raise damaged
        return index


def _bags_of_words(queries: Queries, words: pl.Series) -> Any:
    """A sparse matrix of how often each query has each of `words`."""
    numbers = queries.vocabulary.cast(pl.Enum(words), strict=False).to_physical().cast(pl.Int64).fill_null(-1)
    columns = numbers.to_numpy()[queries.ids]
    known = columns >= 0
    entries = (np.ones(known.sum()), (queries.rows[known], columns[known]))
    return sparse.csr_matrix(entries, shape=(len(queries), len(words)))


def _inverse_lengths(vectors: Array) -> Array:
    return _reciprocal(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)))


def _reciprocal(values: Array) -> Array:
    return np.asarray(np.divide(1, values, out=np.zeros_like(values), where=values > _NEGLIGIBLE))


@njit(cache=True, nogil=True)
def _add_counts(table: Array, offsets: Array, words: Array, weights: Array, above: Array) -> None:
    """Add to `above[query]` how many of its cosines in this block of the index pass CLOSE, and how many pass ZERO."""
    width = table.shape[1]
    cosines = np.empty(width, np.float32)
    for query in range(len(offsets) - 1):
        start, end = offsets[query], offsets[query + 1]
        if start == end:
            continue
        cosines[:] = 0
        for entry in range(start, end):
            word, weight = words[entry], weights[entry]
            for column in range(width):
                cosines[column] += weight * table[word, column]
        close = positive = np.int32(0)
        for column in range(width):
            close = np.int32(close + (cosines[column] > np.float32(CLOSE)))
            positive = np.int32(positive + (cosines[column] > np.float32(ZERO)))
        above[query, 0] += close
        above[query, 1] += positive
