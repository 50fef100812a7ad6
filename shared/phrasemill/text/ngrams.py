"""Splits queries into words and word n-grams, in one form whatever their case and punctuation."""

import polars as pl

from phrasemill.text.words import UNSPACED, WORD

SIZES = (1, 2, 3, 4)
"""The lengths of the n-grams, in words."""


def words_of(text: pl.Expr) -> pl.Expr:
    """The words of each text. Apostrophes are dropped, since people search for a name with and without them."""
    plain = text.str.normalize("NFKC").str.to_lowercase().str.replace_all("['’]", "")
    return plain.str.extract_all(WORD)


def chunks_of(texts: pl.Series) -> pl.Series:
    """Each text as it was typed, cut into its spaces, its unspaced characters and what lies between them."""
    return texts.str.extract_all(rf"[ {UNSPACED}]|[^ {UNSPACED}]+")


def words(queries: pl.DataFrame) -> pl.DataFrame:
    """One row for each word of each `text`: the word as `ngram`, the query's `row`, and the query's other columns."""
    listed = queries.with_row_index("row").with_columns(ngram=words_of(pl.col("text"))).drop("text")
    return listed.explode("ngram", empty_as_null=False)


def phrases(words: pl.DataFrame, size: int) -> pl.DataFrame:
    """One row for each n-gram of `size` words, from the rows that `words` gives."""
    row, ngram = pl.col("row"), pl.col("ngram")
    run = pl.concat_str((ngram.shift(-ahead) for ahead in range(size)), separator=" ")
    return words.with_columns(ngram=run).filter(row == row.shift(1 - size))


def table(texts: list[str]) -> pl.DataFrame:
    return pl.DataFrame({"text": texts}, {"text": pl.String})
