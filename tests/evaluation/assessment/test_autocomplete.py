from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phrasemill.core import corpus
from phrasemill.evaluation.assessment import autocomplete, head
from phrasemill.v1.assessment_pb2 import AssessOptions

QUERIES = st.lists(st.lists(st.text("abc", min_size=1, max_size=5), min_size=1, max_size=4).map(" ".join), min_size=1)


def plain_reciprocal_ranks(train, test, tie_break):
    pairs = Counter(pair for text in train for pair in zip([None, *text.split()], text.split(), strict=False))
    words = Counter(word for text in train for word in text.split())
    for text in test:
        for previous, word in zip([None, *text.split()], text.split(), strict=False):
            for size in range(previous is None, min(len(word), 4)):
                fitting = [each for each in words if each.startswith(word[:size]) and len(each) > size]
                best = sorted(fitting, key=lambda each: (pairs[previous, each], words[each], tie_break[each]))[::-1][
                    :10
                ]
                yield 1 / (best.index(word) + 1) if word in best else 0


@settings(max_examples=25)
@given(QUERIES, QUERIES)
def test_ranks_are_those_of_a_plain_completer(split, train, test):
    both = split(train + test)
    tie_break = dict(zip(both.vocabulary, pl.Series(range(len(both.vocabulary))).hash(), strict=True))
    prefixes = autocomplete.Prefixes(both.take(np.arange(len(train), len(both))))
    ranks, counts = prefixes.reciprocal_ranks(both.head(len(train)))
    expected = list(plain_reciprocal_ranks(train, test, tie_break))
    assert (ranks.sum(), counts.sum()) == (pytest.approx(sum(expected)), len(expected))


def test_real_queries_teach_more_than_reversed_ones_or_the_head_alone(samples, made_up):
    reversed_words = [" ".join(text.split()[::-1]) for text in made_up(300, 0)]
    train = made_up(600, 2) + ["cheap red sofas"] * 15 + ["best steel sofas"] * 14
    drawn = samples(reversed_words, made_up(300, 1), train)
    estimate, found = autocomplete.measure(drawn)
    assert set(drawn.head.texts) == {"cheap red sofas"}
    assert 0 < found.head < found.generated == estimate.generated < found.real_sample - 5 * estimate.standard_error
    assert found.real == pytest.approx(found.real_sample, abs=0.02)


@pytest.mark.parametrize(("kind", "expected"), [("person", ["b", "c"]), ("device", ["c"])])
def test_the_head_of_a_corpus_takes_15_people_or_25_devices(tmp_path, kind, expected):
    rows = pl.DataFrame({"text": ["a", "b", "c"], "users": [14, 15, 25]})
    rows.write_parquet(file := tmp_path / corpus.FILE, metadata={corpus.USER_KIND: kind})
    assert list(head.of_corpus(file, AssessOptions())) == expected
    assert list(head.of_corpus(file, AssessOptions(head_users=14))) == ["a", "b", "c"]
