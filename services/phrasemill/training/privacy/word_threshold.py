"""Chooses `min_listed_queries`: how many queries must hold a dictionary word before an n-gram model may learn it.

A listed word is no secret, but a release that repeats the words of a small log shows which queries that log has.
"""

import numpy as np
import polars as pl

_RELEASE = 1000
"""The assumed size of a release, which is the default one. A larger release from a small log may fail its audit."""
_MOST_ADVANTAGE = 0.03
"""The audit allows an AUC of 0.55. This leaves room for its sampling error."""
_MOST_QUERIES = 100


def min_queries(queries: pl.Series, words: int, rows: int) -> int:
    """The lowest threshold that keeps a membership attack's advantage small, in a log of `words` and `rows`.

    `queries` has the number of queries of each listed word. A word in c queries is in c - 1 of them if one is held out
    (Good-Turing), which lowers its chance of being released. Under the threshold, a word has no such chance. The
    advantage is how far that lifts the audit's AUC by words above 0.5, by a normal approximation.
    """
    counts = np.arange(_MOST_QUERIES + 1)
    mass = counts * np.bincount(queries.to_numpy(), minlength=len(counts))[: len(counts)] / max(1, words)
    released = 1 - np.exp(-counts * _RELEASE / max(1, rows))
    auc_for_a_unit_of_chance = np.sqrt(words / max(1, rows) / np.pi)
    for threshold in range(1, _MOST_QUERIES):
        gained_chance = mass @ np.diff(released * (counts >= threshold), prepend=0)
        if gained_chance * auc_for_a_unit_of_chance <= _MOST_ADVANTAGE:
            return threshold
    return _MOST_QUERIES
