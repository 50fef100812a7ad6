"""Cuts Chinese into the words of a public dictionary, jieba's. What the dictionary lacks stays single characters."""

import polars as pl
import regex

from phrasemill.text import ngrams

LANGUAGE = "zh"
_CHARACTERS = regex.compile(r"\p{Han}(?: \p{Han})+")


def words(queries: pl.DataFrame) -> pl.DataFrame:
    """As `ngrams.words`, but the characters of a dictionary word make one row."""
    import rjieba

    def cut(match: regex.Match) -> str:
        return " ".join(rjieba.cut(match[0].replace(" ", ""), False))  # Its HMM would make words of unknown names.

    spaced = queries.select(ngrams.words_of(pl.col("text")).list.join(" ")).to_series()
    found = pl.Series([_CHARACTERS.sub(cut, text).split() for text in spaced], dtype=pl.List(pl.String))
    return queries.with_row_index("row").with_columns(ngram=found).drop("text").explode("ngram", empty_as_null=False)
