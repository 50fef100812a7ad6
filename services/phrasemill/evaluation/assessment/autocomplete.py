"""Train on synthetic, test on real: how well an autocomplete that learnt from some queries serves held-out real ones.

Held-out queries are not in the log, so a completer of whole queries would score nothing. This one completes the word
being typed. It suggests the words that most often follow the previous one, and then the commonest words.
"""

import numpy as np
import polars as pl

from phrasemill.evaluation.assessment.estimates import Estimate, ratio
from phrasemill.evaluation.assessment.queries import Array, Queries
from phrasemill.evaluation.assessment.samples import Samples
from phrasemill.v1.assessment_pb2 import Autocomplete

MIN_QUERIES = 20
SUGGESTIONS = 10

_TESTED_QUERIES = 2_000
_MOST_TYPED = 3
_START = -1


class Prefixes:
    """The test: each word of each query, after the previous word and none to three of its own characters."""

    def __init__(self, queries: Queries) -> None:
        words = queries.vocabulary.to_frame("text").with_row_index("word").cast({"word": pl.Int64})
        self._spellings = pl.concat(
            words.filter(pl.col("text").str.len_chars() > size).select("word", typed=pl.col("text").str.head(size))
            for size in range(_MOST_TYPED + 1)
        )
        is_empty = (pl.col("previous") == _START) & (pl.col("typed") == "")
        self._cases = _bigrams(queries).join(self._spellings, on="word").filter(~is_empty)
        self._asked = self._cases.select("previous", "typed").unique()
        self._queries = queries

    def __len__(self) -> int:
        return len(self._cases)

    def reciprocal_ranks(self, *training: Queries) -> tuple[Array, Array]:
        """For each query, the sum of its prefixes' reciprocal ranks, and their number."""
        bigrams = pl.concat(map(_bigrams, training))
        words = bigrams.group_by("word").len("alone")
        commonest = _best(words.join(self._spellings, on="word"), ["typed"], ["alone"]).drop("rank")
        pairs = bigrams.join(self._asked, on="previous", how="semi").group_by("previous", "word").len("after")
        candidates = pl.concat(
            [
                pairs.join(self._spellings, on="word")
                .join(self._asked, on=["previous", "typed"])
                .join(words, on="word"),
                self._asked.join(commonest, on="typed"),
            ],
            how="diagonal",
        )
        candidates = candidates.group_by("previous", "typed", "word").agg(pl.sum("after"), pl.max("alone"))
        suggested = _best(candidates, ["previous", "typed"], ["after", "alone"])
        found = self._cases.join(suggested, on=["previous", "typed", "word"]).sort("row", "rank")
        total = self._queries.total
        return total(found["row"].to_numpy(), 1 / found["rank"].to_numpy()), total(self._cases["row"].to_numpy())


def measure(samples: Samples) -> tuple[Estimate, Autocomplete] | None:
    """The MRR from equally many generated and real queries, and the MRR from each source that a team might use."""
    generated, reference, head = samples.generated, samples.reference, samples.head
    if min(len(generated), len(samples.held_out), len(reference)) < MIN_QUERIES:
        return None
    if not (test := Prefixes(samples.held_out.head(_TESTED_QUERIES))):
        return None

    def mrr(*training: Queries) -> float:
        return float(test.reciprocal_ranks(*training)[0].sum() / len(test))

    size = min(len(generated), len(reference))
    estimate = ratio(test.reciprocal_ranks(generated.head(size)), test.reciprocal_ranks(reference.head(size)))
    assert estimate
    result = Autocomplete(
        generated=mrr(generated) if len(generated) > size else estimate.generated,
        real_sample=estimate.held_out,
        real=mrr(reference) if len(reference) > size else estimate.held_out,
        prefixes=len(test),
    )
    if len(head):
        result.head, result.head_and_generated = mrr(head), mrr(head, generated)
    return estimate, result


def _bigrams(queries: Queries) -> pl.DataFrame:
    """A row for each word of each query, with the word before it."""
    is_first = np.diff(queries.rows, prepend=-1) != 0
    previous = np.where(is_first, _START, np.roll(queries.ids, 1))
    return pl.DataFrame({"row": queries.rows, "previous": previous, "word": queries.ids})


def _best(candidates: pl.DataFrame, prefix: list[str], counts: list[str]) -> pl.DataFrame:
    """The best candidates for each prefix, with their `rank` from 1. A word's hash breaks ties, favouring no source."""
    ordered = candidates.sort(*counts, pl.col("word").hash(), descending=True)
    return ordered.with_columns(rank=pl.int_range(1, pl.len() + 1).over(prefix)).filter(pl.col("rank") <= SUGGESTIONS)
