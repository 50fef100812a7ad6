"""Replaces a log's rare words by stand-ins, and records where they are, so that the loss can leave them out.

Dropping their queries would lose a quarter of a log, and with it the contexts in which people type names and typos.
"""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

from phrasemill.text import ngrams
from phrasemill.training.privacy.invented_words import Inventor
from phrasemill.v1.privacy_pb2 import PrivacyResult

COLUMN = "stand_ins"
Spans = list[list[int]]
"""The first character of each stand-in of a query, and the one after its last."""


def write(path: Path, texts: pl.Series, rare: pl.Series, inventor: Inventor, result: PrivacyResult) -> None:
    """Write a corpus of `texts`, with a stand-in for each of the `rare` words, and count them in `result`."""
    chunks = (
        pl.DataFrame({"text": ngrams.chunks_of(texts)}).with_row_index("query").explode("text", empty_as_null=False)
    )
    places = ngrams.words(chunks.select("text")).filter(pl.col("ngram").is_in(rare.implode()))["row"].unique().sort()
    result.words, result.replaced_words = int((chunks["text"] != " ").sum()), len(places)
    invented = pl.Series(map(inventor.stand_in, chunks["text"].gather(places)), dtype=pl.String)
    chunks = chunks.with_columns(chunks["text"].clone().scatter(places, invented)) if len(places) else chunks
    size = pl.col("text").str.len_chars()
    end = size.cum_sum().over("query")
    is_replaced = pl.int_range(pl.len(), dtype=pl.UInt32).is_in(places.implode())
    chunks = chunks.with_columns(span=pl.concat_arr(end - size, end), is_replaced=is_replaced)
    queries = chunks.group_by("query", maintain_order=True).agg(
        pl.col("text").str.join(""), pl.col("span").filter("is_replaced").alias(COLUMN)
    )
    queries.drop("query").write_parquet(path)


def read_spans(path: Path) -> Iterator[Spans] | None:
    """Those of each query in turn, or None if the corpus has no record of stand-ins."""

    def spans() -> Iterator[Spans]:
        with pq.ParquetFile(path) as file:
            for batch in file.iter_batches(columns=[COLUMN]):
                yield from batch.column(0).to_pylist()

    return spans() if COLUMN in pq.read_schema(path).names else None
