"""Character n-grams as a judge's features. They see spelling and form in any script, and need no model."""

import numpy as np
import polars as pl
from scipy import sparse

_SIZES = (1, 2, 3, 4)
_MAX_CHARACTERS = 200


def features(texts: pl.Series) -> sparse.csr_array:
    """A row of unit length for each text: the IDF of each n-gram that it shares with another text."""
    text = pl.col("text")
    places = (
        pl.DataFrame({"text": "\n" + texts.str.head(_MAX_CHARACTERS) + "\n"})
        .with_row_index("row")
        .with_columns(place=pl.int_ranges(text.str.len_chars()))
        .explode("place", empty_as_null=False)
    )
    ngrams = (
        pl.concat(places.select("row", ngram=text.str.slice(pl.col("place"), size)) for size in _SIZES)
        .unique()
        .with_columns(texts=pl.len().over("ngram"))
        .filter(pl.col("texts") > 1)
        .with_columns(column=pl.col("ngram").rank("dense") - 1, weight=1 + (len(texts) / pl.col("texts")).log())
        .sort("row", "column")
    )
    rows, columns, weights = (ngrams[name].to_numpy() for name in ("row", "column", "weight"))
    lengths = np.sqrt(np.bincount(rows, np.square(weights)))
    return sparse.csr_array((weights / lengths[rows], (rows, columns)))
