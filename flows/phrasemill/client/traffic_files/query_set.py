"""Draws a query set for relevance work: a stratified sample of the traffic's head, middle and tail."""

import numpy as np
import polars as pl
from xxhash import xxh3_64_intdigest

BANDS = ("head", "middle", "tail")


def draw(ranked: pl.DataFrame, size: int) -> pl.DataFrame:
    """`size` of the rows of `ranked`, which has each `query` and its `requests`, the most frequent first.

    Each `band` holds a third of the requests, but a query that came once is in the tail. A query's `weight` is the
    share of all requests that it stands for. Queries are drawn by a hash of their text, so the next run's set has
    mostly the same ones where its traffic has, and their judgments can be used again.
    """
    requests, band = pl.col("requests"), pl.col("band")
    third = len(BANDS) * (requests.cum_sum() - requests) // requests.sum()
    hashes = np.fromiter((xxh3_64_intdigest(query.encode()) for query in ranked["query"]), np.uint64, len(ranked))
    queries = ranked.with_columns(band=pl.when(requests > 1).then(third).otherwise(len(BANDS) - 1), hash=hashes)
    queries = queries.with_columns(
        turn=pl.col("hash").rank("ordinal").over(band), band_share=requests.sum().over(band) / requests.sum()
    )
    # The bands take turns, so what a small one cannot fill goes to the others.
    drawn = queries.bottom_k(size, by=["turn", "band"]).sort(band, -requests, "query")
    weight = pl.col("band_share") * requests / requests.sum().over(band)
    weight = weight.round_sig_figs(12)  # Or 0.084 would be written as 0.08400000000000002.
    return drawn.select(
        "query", band.replace_strict(dict(enumerate(BANDS)), return_dtype=pl.String), requests, weight=weight
    )
