"""Makes a query from two others: the start of one, and what follows the same word in the other.

It is how a user rewords a search, by adding, dropping or changing its last words. It is also far quicker than
sampling the query model.
"""

import numpy as np
import polars as pl

from phrasemill.text.words import UNSPACED

_PIECE = rf"\s*(?:[{UNSPACED}]|[^\s{UNSPACED}]+)"
"""A word with the space before it, or one character of a script that has no spaces."""


class Splicer:
    def __init__(self, queries: pl.Series, chance: np.random.Generator) -> None:
        self._queries, self._chance = queries, chance
        pieces = pl.DataFrame({"pieces": queries.str.extract_all(_PIECE)})
        cuts = pieces.with_columns(cut=pl.int_ranges(1, pl.col("pieces").list.len() + 1)).explode(
            "cut", empty_as_null=False
        )
        endings = cuts.select(word=_word_before_cut(), ending=pl.col("pieces").list.slice("cut").list.join(""))
        endings = endings.sort("word", maintain_order=True)
        self._words, self._endings = endings["word"].to_numpy(), endings["ending"]

    def any(self, count: int) -> pl.Series:
        """Random ones of the queries that it draws on."""
        return self._queries.gather(self._chance.integers(len(self._queries), size=count))

    def spliced(self, queries: pl.Series, *, anywhere: bool) -> pl.Series:
        """Each query, cut after a random word and given the ending that another has after that word or `anywhere`."""
        pieces = queries.str.extract_all(_PIECE)
        cuts = pl.DataFrame({"pieces": pieces, "cut": 1 + self._chance.integers(pieces.list.len().to_numpy().clip(1))})
        parts = cuts.select(word=_word_before_cut(), start=pl.col("pieces").list.head(pl.col("cut")).list.join(""))
        first, last = (np.searchsorted(self._words, parts["word"].to_numpy(), side) for side in ("left", "right"))
        is_free = anywhere | (first == last)
        ending = self._chance.integers(np.where(is_free, 0, first), np.where(is_free, len(self._words), last))
        return parts["start"] + self._endings.gather(ending)


def _word_before_cut() -> pl.Expr:
    word = pl.col("pieces").list.get(pl.col("cut") - 1, null_on_oob=True)
    return word.str.strip_chars().str.to_lowercase().hash()
