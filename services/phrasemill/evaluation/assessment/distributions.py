"""Compares generated and real queries as sets: their diversity, and their distributions of lengths and words."""

from collections.abc import Callable

import numpy as np

from phrasemill.evaluation.assessment.estimates import Estimates, mean, of_sets
from phrasemill.evaluation.assessment.queries import Array, Queries
from phrasemill.evaluation.assessment.samples import Samples

LONGEST = 12
SET_SIZE = 10_000


def length_shares(queries: Queries) -> Array:
    """The share of queries with up to 1, with 2, ... and with LONGEST or more words."""
    return _shares(_length_bins(queries), LONGEST)


def measure(samples: Samples, random: np.random.Generator) -> Estimates:
    """The figures of whole sets. They depend on a set's size, so both sides are cut to the same size."""
    generated, held_out, reference = samples.generated, samples.held_out, samples.reference
    size = min(len(generated), len(held_out), SET_SIZE)
    both = samples.everything.take(np.concatenate([np.arange(size), len(generated) + np.arange(size)]))
    bins, real_lengths = _length_bins(both), length_shares(reference)
    statistics = {
        "distinct_query_share": _distinct(both.texts.rank("dense").to_numpy(), np.arange(2 * size)),
        "distinct_word_share": _distinct(both.ids, both.rows),
        "distinct_pair_share": _distinct(*both.pairs),
        "length_distance": lambda mask: float(np.abs(_shares(bins[mask], LONGEST) - real_lengths).sum() / 2),
        "word_distance": _word_distance(both, reference),
    }
    return {
        "mean_words": mean(generated.lengths, held_out.lengths),
        "mean_characters": mean(generated.texts.str.len_chars().to_numpy(), held_out.texts.str.len_chars().to_numpy()),
        **{name: of_sets(statistic, size, random) for name, statistic in statistics.items()},
    }


def _length_bins(queries: Queries) -> Array:
    return np.asarray(np.clip(queries.lengths, 1, LONGEST) - 1)


def _shares(items: Array, kinds: int) -> Array:
    return np.bincount(items, minlength=kinds) / max(len(items), 1)


def _distinct(items: Array, rows: Array) -> Callable[[Array], float]:
    numbers = np.unique(items, return_inverse=True)[1]

    def share(mask: Array) -> float:
        chosen = numbers[mask[rows]]
        return float(np.count_nonzero(np.bincount(chosen)) / len(chosen)) if len(chosen) else 1.0

    return share


def _word_distance(both: Queries, reference: Queries) -> Callable[[Array], float]:
    """The Jensen-Shannon divergence from the reference's words, in bits."""
    words, numbers = np.unique(both.ids, return_inverse=True)
    real = reference.word_counts[words] / max(len(reference.ids), 1)

    def divergence(mask: Array) -> float:
        ours = _shares(numbers[mask[both.rows]], len(words))
        shared = np.flatnonzero(ours * real)
        p, q = ours[shared], real[shared]
        # Words that only one side has add half their share, so the sum needs only the words that both have.
        return max(0.0, float(1 + (p * np.log2(p / (p + q)) + q * np.log2(q / (p + q))).sum() / 2))

    return divergence
