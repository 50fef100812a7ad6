import pytest

from phrasemill.evaluation.assessment.estimates import Estimate
from phrasemill.evaluation.assessment.verdicts import GROUPS, judge
from phrasemill.v1.assessment_pb2 import AssessResponse


def judged(may_flag=True, **estimates):
    response = AssessResponse()
    judge({name: Estimate(*values) for name, values in estimates.items()}, response, may_flag=may_flag)
    return response


@pytest.mark.parametrize(
    ("estimate", "flagged"),
    [((0.3, 0.01, 0.01), True), ((0.3, 0.01, 0.1), False), ((0.02, 0.01, 0.0001), False), ((0, 0.3, 0.01), False)],
)
def test_a_flag_needs_size_significance_and_the_bad_direction(estimate, flagged):
    response = judged(copy_rate=estimate)
    assert response.figures[0].flagged == bool(response.findings) == flagged


def test_higher_lsa_is_not_better():
    assert "common topics" in judged(lsa_mean_cosine=(0.02, 0.005, 0.001)).findings[0]
    assert "far from" in judged(lsa_mean_cosine=(0.001, 0.005, 0.001)).findings[0]


def test_figures_that_tell_one_story_make_one_finding():
    response = judged(copy_rate=(1, 0, 0.01), same_words_rate=(1, 0, 0.01))
    assert [figure.flagged for figure in response.figures] == [True, True]
    assert response.findings == [
        "Too many queries are copies of real ones: 100.0% of them, against 0.0% for real queries."
    ]


@pytest.mark.parametrize(
    ("shares", "finding"),
    [
        (
            (0.6, 0.3, 0.1),
            "The queries are shorter than real ones: 60.0% have one word, against 30.0% of real queries.",
        ),
        ((0.1, 0.3, 0.6), "The queries are longer than real ones: 60.0% have 3 words or more, against 30.0% of real"),
        ((0.4, 0.6, 0.0), "The queries are shorter than real ones: 100.0% have 2 words or fewer, against 70.0%"),
        ((0.1, 0.8, 0.1), "Lengths are spread unlike those of real queries: 80.0% have 2 words, against 40.0% of real"),
    ],
)
def test_a_distance_of_lengths_is_told_by_its_direction(shares, finding):
    response = AssessResponse()
    for words, (ours, theirs) in enumerate(zip(shares, (0.3, 0.4, 0.3), strict=True), 1):
        response.lengths.add(words=words, generated=ours, held_out=theirs)
    judge({"length_distance": Estimate(0.3, 0.01, 0.01)}, response, may_flag=True)
    assert response.findings[0].startswith(finding)


@pytest.mark.parametrize("rule", [rule for group in GROUPS for rule in group if rule.name != "length_distance"])
def test_no_finding_speaks_in_keys(rule):
    (finding,) = judged(**{rule.name: (0.9, 0.1, 0) if rule.higher else (0.1, 0.9, 0)}).findings
    assert "_" not in finding


def test_tiny_samples_are_shown_but_not_flagged():
    response = judged(may_flag=False, copy_rate=(1, 0, 0))
    assert (response.figures[0].generated, response.findings) == (1, [])
