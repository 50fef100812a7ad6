import itertools

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

from phrasemill.evaluation.review import statistics

MARKS = st.lists(st.booleans(), min_size=1, max_size=60)


@given(MARKS)
def test_the_interval_is_scipys_wilson_interval(marks):
    expected = stats.binomtest(sum(marks), len(marks)).proportion_ci(method="wilson")
    assert statistics.wilson(sum(marks) / len(marks), len(marks)) == pytest.approx(tuple(expected), abs=1e-9)


@given(MARKS, MARKS)
def test_the_unpaired_test_is_scipys_chi_squared(first, second):
    assume(len({*first, *second}) == 2)
    expected = stats.chi2_contingency([[sum(marks), len(marks) - sum(marks)] for marks in (first, second)]).pvalue
    assert statistics.unpaired_p(first, second) == pytest.approx(expected)


def test_the_paired_test_is_near_the_exact_sign_test():
    first, second = [1] * 25 + [0] * 10 + [1] * 65, [0] * 25 + [1] * 10 + [1] * 65
    assert statistics.paired_p(first, second) == pytest.approx(stats.binomtest(25, 35).pvalue, abs=0.002)
    assert statistics.paired_p(first, first) == statistics.unpaired_p([1, 1], [1]) == 1


def test_holm():
    assert statistics.holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


@given(st.lists(st.lists(st.booleans(), min_size=2, max_size=4), min_size=1, max_size=8))
def test_alpha_follows_its_definition(items):
    marks = [mark for item in items for mark in item]
    within = sum(
        a != b for item in items for a, b in itertools.permutations(item, 2) for _ in range(6 // (len(item) - 1))
    )
    overall = [a != b for a, b in itertools.permutations(marks, 2)]
    observed = within / 6 / len(marks)
    alpha = 1 - observed / (sum(overall) / len(overall)) if any(overall) else None
    assert statistics.agreement(items) == pytest.approx((1 - observed, alpha))
