"""Measures novelty: how many generated queries copy real ones, and how many of their words and bigrams are new."""

import numpy as np
import polars as pl

from phrasemill.evaluation.assessment.estimates import Estimates, mean, ratio
from phrasemill.evaluation.assessment.intake import Received
from phrasemill.evaluation.assessment.queries import Array, Queries
from phrasemill.evaluation.assessment.samples import Samples


def copies(generated: Received, real: Received, train: Received) -> Estimates:
    """The copy rates over all queries, not a sample. A real query counts as a copy if another real one equals it."""

    def copied(column: str) -> tuple[Array, Array]:
        ours, theirs, trained = (each.hashes[column] for each in (generated, real, train))
        return (
            ours.is_in(pl.concat([theirs, trained]).implode()).to_numpy(),
            (theirs.is_duplicated() | theirs.is_in(trained.implode())).to_numpy(),
        )

    return {"copy_rate": mean(*copied("exact")), "same_words_rate": mean(*copied("bag"))}


def new_material(samples: Samples) -> Estimates:
    reference = samples.reference
    known_pairs = pl.Series(reference.pairs[0]).implode()

    def words(queries: Queries) -> tuple[Array, Array]:
        return queries.total(queries.rows, reference.word_counts[queries.ids] == 0), queries.lengths

    def pairs(queries: Queries) -> tuple[Array, Array]:
        codes, rows = queries.pairs
        return queries.total(rows, np.logical_not(pl.Series(codes).is_in(known_pairs).to_numpy())), queries.total(rows)

    return {
        "new_word_share": ratio(words(samples.generated), words(samples.held_out)),
        "new_pair_share": ratio(pairs(samples.generated), pairs(samples.held_out)),
    }
