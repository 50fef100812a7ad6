"""Cuts Chinese into the words of a public dictionary, jieba's.

What it lacks stays single characters. So do the names of people that it has, so that a full name is a phrase.
"""

import polars as pl
import regex

from phrasemill.text import ngrams

LANGUAGE = "zh"
_PERSON = "nr"
_CHARACTERS = regex.compile(r"\p{Han}(?: \p{Han})+")


def words(queries: pl.DataFrame) -> pl.DataFrame:
    """As `ngrams.words`, but the characters of a dictionary word make one row."""
    import rjieba

    def cut(match: regex.Match) -> str:
        tagged = rjieba.tag(match[0].replace(" ", ""), False)  # Its HMM would make words of unknown names.
        return " ".join(" ".join(word) if tag.startswith(_PERSON) else word for word, tag in tagged)

    spaced = queries.select(ngrams.words_of(pl.col("text")).list.join(" ")).to_series()
    found = pl.Series([_CHARACTERS.sub(cut, text).split() for text in spaced], dtype=pl.List(pl.String))
    return queries.with_row_index("row").with_columns(ngram=found).drop("text").explode("ngram", empty_as_null=False)
