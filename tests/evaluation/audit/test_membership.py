import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu

from phrasemill.evaluation.audit import membership

scores = st.lists(st.sampled_from([0, 0.5, 1, 0.25]), min_size=1, max_size=20).map(np.array)


@given(scores, scores)
def test_the_auc_is_mann_and_whitneys(members, others):
    expected = mannwhitneyu(members, others, method="asymptotic").statistic / (len(members) * len(others))
    assert membership.auc(members, others)[0] == pytest.approx(expected)


def test_the_standard_error_is_the_aucs_spread():
    random = np.random.default_rng(0)
    results = np.array([membership.auc(random.random(300).round(), random.random(80).round()) for _ in range(500)])
    assert results[:, 1].mean() == pytest.approx(results[:, 0].std(), rel=0.1)


def test_a_query_is_scored_by_the_share_of_its_pieces_that_were_released():
    overlap = membership.Overlap(["red fox runs", "Old hen", "?", "fox"])
    overlap.add_released(["a RED fox"])
    overlap.add_released(["old, hen", "runs"])
    found = {name: overlap.scores(name).tolist() for name in membership.TESTS}
    assert found == {"whole": [0, 1, 0, 0], "words": [1, 1, 0, 1], "pairs": [0.5, 1, 0, 0], "triples": [0] * 4}
