import functools
import operator
from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from phrasemill.evaluation.scoring.kernels import ngrams
from phrasemill.evaluation.scoring.kernels.symbols import code_points

LENGTHS = st.sampled_from([0, 1, 5, 59, 63, 64, 65, 66, 123, 124, 128, 129, 300])  # around the ends of windows
TEXTS = LENGTHS.flatmap(lambda size: st.text("ab", min_size=size, max_size=size))


def count(text, n):
    return Counter(text[at : at + n] for at in range(len(text) - n + 1))


@given(TEXTS, st.lists(TEXTS, min_size=1, max_size=3), st.sampled_from([1, 4, 6, 32]))
def test_matches_are_clipped_counts(hypothesis, references, order):
    def clipped(among):
        pooled = [functools.reduce(operator.or_, (count(text, n + 1) for text in among)) for n in range(order)]
        return [(count(hypothesis, n + 1) & pooled[n]).total() for n in range(order)]

    # The segment comes twice, to show that nothing of the first leaks into the second.
    text, groups = code_points([hypothesis] * 2 + references * 2), np.arange(3) * len(references)
    assert ngrams.matches(text, groups, order, pooled=True).tolist() == [clipped(references)] * 2
    assert ngrams.matches(text, groups, order, pooled=False).tolist() == [clipped([each]) for each in references] * 2
