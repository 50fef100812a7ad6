from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU

from phrasemill.core.errors import InvalidInput

OUTPUT = st.lists(st.sampled_from(["a", "b", "c", "d,"]), min_size=1, max_size=7).map(" ".join)
GROUPS = st.lists(st.lists(OUTPUT, min_size=2, max_size=4), min_size=1, max_size=4)


def score(client, groups, name, **options):
    return client.score(list(map("\t".join, groups)), ["unused"] * len(groups), [name], **options)[name]


@given(GROUPS)
def test_diversity_is_100_less_the_bleu_of_all_ordered_pairs(client, groups):
    ours, theirs = zip(*(pair for group in groups for pair in permutations(group, 2)), strict=True)
    expected = 100 - BLEU(effective_order=True).corpus_score(ours, [theirs]).score
    assert score(client, groups, "diversity").score == pytest.approx(expected, abs=1e-9)


@given(GROUPS, st.integers(1, 2))
def test_distinct_counts_repeats_within_a_segment(client, groups, order):
    def ngrams(text):
        words = text.replace(",", " ,").split()
        return [tuple(words[at : at + order]) for at in range(len(words) - order + 1)]

    found = [[ngram for text in group for ngram in ngrams(text)] for group in groups]
    result = score(client, groups, f"distinct{order}", segments=True)
    assert list(result.segments) == pytest.approx([100 * len(set(each)) / max(len(each), 1) for each in found])
    assert result.score == pytest.approx(100 * sum(len(set(each)) for each in found) / max(sum(map(len, found)), 1))


@pytest.mark.parametrize("outputs", [["play jazz", "play jazz"], ["play jazz"], ["play jazz", " "], [""]])
def test_copies_and_lone_outputs_have_no_diversity(client, outputs):
    result = score(client, [outputs], "diversity")
    assert result.score == 0 and "tabs" in result.note


def test_other_metrics_score_the_first_output(client):
    scores = client.score(["play some jazz\tput on music"], ["play some jazz"], ["chrf", "diversity"])
    assert (scores["chrf"].score, scores["diversity"].score) == (100, 100)


def test_systems_are_compared_by_diversity(client):
    systems = {"beam": ["play jazz now\tplay jazz please"] * 40, "sampling": ["play jazz now\tput on jazz"] * 40}
    rival = client.compare(systems, ["unused"] * 40, ["diversity"])["sampling"]["diversity"]
    assert rival.difference.low > 0 and rival.p_value < 0.01


def test_too_many_outputs_are_refused(client):
    with pytest.raises(InvalidInput, match="segment 1 has 257 outputs, over the limit of 256"):
        score(client, [["a"] * 257], "diversity")
