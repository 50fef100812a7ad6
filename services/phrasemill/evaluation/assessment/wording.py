"""Measures how well formed single queries are: words not in a dictionary, repeated words, and word order."""

import functools
from collections.abc import Callable

import numpy as np
import polars as pl

from phrasemill.core.errors import InvalidInput
from phrasemill.evaluation.assessment.estimates import Estimate, Estimates, mean, ratio
from phrasemill.evaluation.assessment.queries import Array, Queries, normal_form
from phrasemill.evaluation.assessment.samples import Samples
from phrasemill.text.word_lists import LANGUAGES, listed_words
from phrasemill.text.words import WORD

MAX_WORDS = 10_000_000


def word_list(entries: list[str], language: str = "en") -> pl.Series | None:
    """The words of `entries`, split as queries are, or else those of the language's packaged list, if it has one."""
    if entries:
        return _split(entries)
    return _packaged(language) if language in LANGUAGES else None


@functools.cache
def _packaged(language: str) -> pl.Series:
    return _split(listed_words(language))


def _split(entries: list[str]) -> pl.Series:
    words = normal_form(pl.Series(entries)).str.extract_all(WORD).explode(empty_as_null=False)
    if words.is_empty():
        raise InvalidInput("the word list has no words; give one word a line", "EMPTY_INPUT")
    return words


def measure(samples: Samples, words: pl.Series | None) -> Estimates:
    forwardness = _order_model(samples.reference)

    def natural(queries: Queries) -> tuple[Array, Array]:
        evidence = np.tanh(np.round(forwardness(queries), 9) / 4)  # Bounded, so that no one query decides.
        return np.maximum(evidence, 0), np.abs(evidence)

    generated, held_out = samples.generated, samples.held_out
    return {
        **({} if words is None else {"non_word_share": _non_words(samples, words)}),
        "repeated_word_rate": mean(_repeats_a_word(generated), _repeats_a_word(held_out)),
        "word_order": ratio(natural(generated), natural(held_out)),
    }


def _non_words(samples: Samples, words: pl.Series) -> Estimate | None:
    vocabulary, listed = samples.everything.vocabulary, words.implode()
    judged = ~vocabulary.str.contains(r"[\d_]").to_numpy()  # No list holds `1040ez`.
    unlisted = judged & ~(vocabulary.is_in(listed) | vocabulary.str.strip_suffix("'s").is_in(listed)).to_numpy()

    def counts(queries: Queries) -> tuple[Array, Array]:
        return queries.total(queries.rows, unlisted[queries.ids]), queries.total(queries.rows, judged[queries.ids])

    return ratio(counts(samples.generated), counts(samples.held_out))


def _repeats_a_word(queries: Queries) -> Array:
    size = max(len(queries.vocabulary), 1)
    codes = np.sort(queries.rows * size + queries.ids)
    return queries.total(codes[1:][codes[1:] == codes[:-1]] // size) > 0


def _order_model(reference: Queries) -> Callable[[Queries], Array]:
    """Scores how much likelier each query is as written than backwards, by the order of neighbours in `reference`.

    A query's two ends count as neighbours too. Words' endings stand in for the words that a small reference lacks.
    Shuffled words score above and below zero equally often.
    """
    vocabulary = reference.vocabulary
    endings = [vocabulary.str.tail(size).rank("dense").to_numpy().astype(np.int64) for size in (1, 3)]
    views = [(np.arange(1, len(vocabulary) + 1), 1.0), *((classes, 0.5) for classes in endings)]
    base = len(vocabulary) + 1

    def neighbours(queries: Queries, classes: Array) -> tuple[Array, Array]:
        """Each pair's number forwards and backwards. Class 0 is the end of a query."""
        symbols = np.insert(classes[queries.ids], queries.offsets, 0)
        return symbols[:-1] * base + symbols[1:], symbols[1:] * base + symbols[:-1]

    tables = [np.unique(neighbours(reference, classes)[0], return_counts=True) for classes, _ in views]

    def score(queries: Queries) -> Array:
        odds = np.zeros(len(queries.ids) + len(queries))
        for (classes, weight), (codes, counts) in zip(views, tables, strict=True):
            forwards, backwards = (_look_up(codes, counts, each) for each in neighbours(queries, classes))
            odds += weight * np.log((forwards + 1) / (backwards + 1))
        return queries.total(np.repeat(np.arange(len(queries)), queries.lengths + 1), odds)

    return score


def _look_up(codes: Array, counts: Array, wanted: Array) -> Array:
    return pl.Series(wanted).replace_strict(pl.Series(codes), pl.Series(counts), default=0).to_numpy()
