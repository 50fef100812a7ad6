"""Membership inference: tests whether the generated queries let someone tell if a query was in the training log."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phrasemill.text import fingerprints, ngrams

TESTS = {"whole": 0, "words": 1, "pairs": 2, "triples": 3}
"""The n-gram size by which each test scores a query. 0 stands for the whole query."""
Scores = NDArray[np.float64]


class Overlap:
    """Tracks which n-grams of the candidate queries have been released. It keeps nothing of the release itself."""

    def __init__(self, candidates: list[str]) -> None:
        self._count = len(candidates)
        self._rows, self._places, self._known, self._found = {}, {}, {}, {}
        for name, rows, hashes in _hashed(candidates):
            self._known[name], self._places[name] = np.unique(hashes, return_inverse=True)
            self._rows[name], self._found[name] = rows, np.zeros(len(self._known[name]), bool)

    def add_released(self, released: list[str]) -> None:
        for name, _, hashes in _hashed(released):
            known = self._known[name]
            self._found[name][np.searchsorted(known, hashes[fingerprints.contains(known, hashes)])] = True

    def scores(self, name: str) -> Scores:
        """For each candidate, the share of its n-grams that were released."""
        rows, found = self._rows[name], self._found[name][self._places[name]]
        shares: Scores = np.bincount(rows, found, self._count) / np.bincount(rows, minlength=self._count).clip(1)
        return shares


def auc(members: Scores, others: Scores) -> tuple[float, float]:
    """The chance that a member outscores another query, with ties as halves, and DeLong's standard error."""
    wins, losses = _beaten(members, others), _beaten(others, members)
    return float(wins.mean()), float(np.sqrt(wins.var() / len(wins) + losses.var() / len(losses)))


def _beaten(scores: Scores, rivals: Scores) -> Scores:
    """For each score, the share of `rivals` below it. A tie counts as half."""
    ranked = np.sort(rivals)
    shares: Scores = (np.searchsorted(ranked, scores) + np.searchsorted(ranked, scores, "right")) / (2 * len(ranked))
    return shares


def _hashed(texts: list[str]) -> Iterator[tuple[str, NDArray[np.int64], fingerprints.Hashes]]:
    words = ngrams.words(ngrams.table(texts))
    for name, size in TESTS.items():
        if size:
            found = ngrams.phrases(words, size)
            yield name, found["row"].cast(pl.Int64).to_numpy(), found["ngram"].hash().to_numpy()
        else:
            yield name, np.arange(len(texts)), fingerprints.of_queries(texts)
